#pragma once

#include <set>
#include <string>

#include "server/rpc/service.h"

namespace halfpixel::rpc {

// gRPC's standard reflection service. The library's own implementation parses a request of any
// size and copies it into the response, which can take sixty times the request's size.
class ReflectionService final : public RawService {
 public:
  // Lists itself and `services`, and describes every proto file that is linked into the program.
  ReflectionService(ServerState& server, const security::Keyring& keyring,
                    std::set<std::string> services);

 private:
  std::set<std::string> services_;
};

}  // namespace halfpixel::rpc
