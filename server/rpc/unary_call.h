// The methods with one request and one reply.
#pragma once

#include <memory>

#include "server/rpc/call.h"

namespace halfpixel::rpc {

std::shared_ptr<Call> NewResizeCall(Backend& backend, grpc::CallbackServerContext& context);

// Turns a request into a reply, on the thread pool.
using Query = StatusOr<grpc::ByteBuffer> (*)(job::Runner& runner, const Slices& request);

// For methods that read a document but allocate little.
std::shared_ptr<Call> NewQueryCall(Backend& backend, grpc::CallbackServerContext& context,
                                   Query query);

// Gives `reply` whatever the request, and never waits.
std::shared_ptr<Call> NewConstantCall(Backend& backend, grpc::CallbackServerContext& context,
                                      const grpc::ByteBuffer& reply);

}  // namespace halfpixel::rpc
