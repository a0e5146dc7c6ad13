#pragma once

#include <functional>
#include <memory>

#include "server/job/report.h"
#include "server/security/keyring.h"

namespace grpc {
class ServerCredentials;
}  // namespace grpc

namespace halfpixel::rpc {

// For one listening address: TLS as the keyring has it at each handshake, and its tokens, checked
// before any handler sees the call. The keyring must outlive the server. Refusals are reported.
std::shared_ptr<grpc::ServerCredentials> NewCredentials(
    const security::Keyring& keyring, std::function<void(const job::Report&)> report);

}  // namespace halfpixel::rpc
