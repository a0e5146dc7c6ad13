#pragma once

#include <memory>

#include "server/rpc/call.h"

namespace halfpixel::rpc {

std::shared_ptr<Call> NewResizeStreamCall(Backend& backend, grpc::CallbackServerContext& context);

}  // namespace halfpixel::rpc
