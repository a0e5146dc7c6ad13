#pragma once

#include <grpcpp/impl/service_type.h>

#include <functional>
#include <memory>

#include "server/rpc/call.h"
#include "server/rpc/credentials.h"

namespace halfpixel::rpc {

// A service whose methods are Calls. Each is registered as a raw bidirectional stream, which looks
// the same on the wire, because only such a handler chooses when a request is read.
class RawService : public grpc::Service {
 public:
  // These check a call's token before they make its Call.
  const Methods& methods() const { return methods_; }

 protected:
  using CallFactory = std::function<std::shared_ptr<Call>(Backend&, grpc::CallbackServerContext&)>;

  RawService(Backend& backend, const security::Keyring& keyring)
      : backend_(backend), keyring_(keyring) {}

  void Add(const char* method, CallFactory factory);

 private:
  Status Authenticate(grpc::CallbackServerContext& context) const;

  Backend& backend_;
  const security::Keyring& keyring_;
  Methods methods_;
};

// halfpixel.v1.Resizer.
class ResizerService final : public RawService {
 public:
  ResizerService(Backend& backend, const security::Keyring& keyring);

 private:
  const grpc::ByteBuffer server_info_;
};

}  // namespace halfpixel::rpc
