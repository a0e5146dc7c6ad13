#pragma once

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_context.h>

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "server/rpc/call.h"
#include "server/rpc/unary_call.h"
#include "server/security/keyring.h"

namespace halfpixel::rpc {

// A service whose methods are Calls. Each is registered as a raw bidirectional stream, which looks
// the same on the wire, because only such a handler chooses when a request is read.
// A call's token is checked before its Call is made.
class RawService : public grpc::Service {
 protected:
  using CallFactory =
      std::function<std::shared_ptr<Call>(ServerState&, grpc::CallbackServerContext&)>;

  RawService(ServerState& server, const security::Keyring& keyring)
      : server_(server), keyring_(keyring) {}

  enum class Access { kByToken, kOpen };

  void Add(std::string method, CallFactory factory, Access access = Access::kByToken);

  static CallFactory AnsweredBy(Query query);
  // `last_reply` is given once the server is stopping.
  static CallFactory Constant(const google::protobuf::MessageLite& reply,
                              const google::protobuf::MessageLite& last_reply);

 private:
  Status Authenticate(grpc::CallbackServerContext& context) const;

  ServerState& server_;
  const security::Keyring& keyring_;
  std::set<std::string> methods_;
};

// halfpixel.v1.Resizer.
class ResizerService final : public RawService {
 public:
  ResizerService(ServerState& server, const security::Keyring& keyring);
};

}  // namespace halfpixel::rpc
