#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "server/job/report.h"
#include "server/security/keyring.h"

namespace grpc {
class ServerCredentials;
}  // namespace grpc

namespace halfpixel::rpc {

// `authorization` is that header's value.
Status CheckToken(const security::Keyring& keyring, std::string_view authorization);

using Methods = std::set<std::string, std::less<>>;  // By path.

// For one listening address: TLS as the keyring has it at each handshake, and its tokens, checked
// before any handler sees the call. The keyring must outlive the server. Refusals are reported.
//
// gRPC lets no trailer go with such a refusal, so the `self_checking` methods are let through.
std::shared_ptr<grpc::ServerCredentials> NewCredentials(
    const security::Keyring& keyring, Methods self_checking,
    std::function<void(const job::Report&)> report);

}  // namespace halfpixel::rpc
