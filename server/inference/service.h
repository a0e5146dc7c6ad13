#pragma once

#include "server/rpc/service.h"

namespace halfpixel::inference {

inline constexpr char kServiceName[] = "inference.GRPCInferenceService";

// The Open Inference Protocol.
class Service final : public rpc::RawService {
 public:
  Service(rpc::ServerState& server, const security::Keyring& keyring);
};

}  // namespace halfpixel::inference
