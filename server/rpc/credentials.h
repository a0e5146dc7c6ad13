#pragma once

#include <memory>

#include "server/security/keyring.h"

namespace grpc {
class ServerCredentials;
}  // namespace grpc

namespace halfpixel::rpc {

// For one listening address: TLS as the keyring has it at each handshake, if it has any. The
// keyring must outlive the server. Tokens are checked by RawService.
std::shared_ptr<grpc::ServerCredentials> NewCredentials(const security::Keyring& keyring);

}  // namespace halfpixel::rpc
