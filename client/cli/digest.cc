#include "client/cli/digest.h"

#include <absl/strings/escaping.h>
#include <openssl/sha.h>

#include <array>

namespace halfpixel::cli {

// The newer functions load OpenSSL's configuration and providers, which would slow every start.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

std::string Digest(std::initializer_list<std::string_view> fields) {
  SHA256_CTX state;
  SHA256_Init(&state);
  for (const std::string_view field : fields) {
    SHA256_Update(&state, field.data(), field.size());
    SHA256_Update(&state, "", 1);
  }
  std::array<char, SHA256_DIGEST_LENGTH> hash{};
  SHA256_Final(reinterpret_cast<unsigned char*>(hash.data()), &state);
  return absl::BytesToHexString({hash.data(), kDigestLength / 2});
}

}  // namespace halfpixel::cli
