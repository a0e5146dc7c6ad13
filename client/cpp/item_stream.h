#pragma once

#include <memory>

#include "client/cpp/retry.h"
#include "halfpixel/client.h"

namespace halfpixel::client {

// Client::ResizeStream.
Status StreamItems(const std::shared_ptr<grpc::Channel>& channel, const Client::Source& source,
                   const Client::Sink& sink, const StreamOptions& options, Retries retries);

}  // namespace halfpixel::client
