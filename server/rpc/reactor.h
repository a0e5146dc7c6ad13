// The link between gRPC and a Call.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include <memory>

#include "server/rpc/call.h"

namespace halfpixel::rpc {

using Reactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;

job::Caller Identify(grpc::CallbackServerContext& context);

// Each returns the reactor for a handler to give to gRPC.
Reactor* BeginCall(const std::shared_ptr<Call>& call, grpc::CallbackServerContext& context);
Reactor* RefuseUnread(const Status& error, grpc::CallbackServerContext& context);

}  // namespace halfpixel::rpc
