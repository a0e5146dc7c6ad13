#pragma once

#include <grpcpp/impl/service_type.h>

#include <functional>
#include <memory>

#include "server/rpc/call.h"

namespace halfpixel::rpc {

// halfpixel.v1.Resizer. Every method is registered as a raw bidirectional stream, which looks the
// same on the wire, because only such a handler chooses when a request is read.
class ResizerService : public grpc::Service {
 public:
  explicit ResizerService(Backend& backend);

 private:
  using CallFactory = std::function<std::shared_ptr<Call>(Backend&, grpc::CallbackServerContext&)>;

  void Add(const char* method, CallFactory factory);

  Backend& backend_;
  const grpc::ByteBuffer server_info_;
  int method_count_ = 0;
};

}  // namespace halfpixel::rpc
