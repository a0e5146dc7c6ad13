// Reading and checking credentials, for the server and the client. An error starts with `name`,
// the option at fault, and never quotes a secret.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "halfpixel/status.h"

namespace halfpixel::security {

StatusOr<std::string> ReadSecretFile(const char* name, const std::string& path);

// One token on each line, apart from blank lines and those that start with #. At least one.
StatusOr<std::vector<std::string>> ParseTokens(const char* name, std::string_view text);

// Fails unless `pem` holds one or more whole certificates.
Status CheckAuthorities(const char* name, const std::string& pem);

// Fails unless TLS would take the key as that of the chain's first certificate. gRPC takes any
// bytes, and then fails every handshake.
Status CheckKeyPair(const char* chain_name, const std::string& chain, const char* key_name,
                    const std::string& key);

// In seconds since 1970, for the first certificate in a chain that CheckKeyPair has passed.
int64_t ExpiryOf(const std::string& chain);

using Digest = std::array<unsigned char, 32>;

// Digests all have one length, so comparing them does not give away a token's.
Digest DigestOf(std::string_view token);

// Takes the same time whichever matches, and however nearly.
bool IsAmong(const Digest& digest, const std::vector<Digest>& known);

}  // namespace halfpixel::security
