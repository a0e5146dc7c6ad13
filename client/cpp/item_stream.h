#pragma once

#include <memory>

#include "halfpixel/client.h"

namespace halfpixel::client {

// Client::ResizeStream.
Status StreamItems(const std::shared_ptr<grpc::Channel>& channel, const Client::Source& source,
                   const Client::Sink& sink, const StreamOptions& options);

}  // namespace halfpixel::client
