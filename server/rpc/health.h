#pragma once

#include <set>
#include <string>

#include "server/rpc/service.h"

namespace halfpixel::rpc {

inline constexpr char kHealthServiceName[] = "grpc.health.v1.Health";
inline constexpr char kHealthCheckMethod[] = "/grpc.health.v1.Health/Check";

// gRPC's standard health service, open to callers without a token and never queued. The library's
// own implementation parses a request of any size.
class HealthService final : public RawService {
 public:
  // The server, named "", and each of `services` are serving until the server stops.
  HealthService(ServerState& server, const security::Keyring& keyring,
                std::set<std::string> services);

 private:
  std::set<std::string> services_;
};

}  // namespace halfpixel::rpc
