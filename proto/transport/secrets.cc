#include "proto/transport/secrets.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <ctime>
#include <memory>
#include <stdexcept>
#include <system_error>

#include "core/base/errors.h"

namespace halfpixel::security {
namespace {

constexpr size_t kMaxFileBytes = size_t{4} << 20;
constexpr size_t kMaxTokenBytes = 4096;  // gRPC caps a call's metadata at 8 KiB.

template <auto Free>
struct Deleter {
  void operator()(auto* object) const { Free(object); }
};
template <typename T, auto Free>
using Owned = std::unique_ptr<T, Deleter<Free>>;
using Certificate = Owned<X509, X509_free>;

Owned<BIO, BIO_free> Open(const std::string& pem) {
  ERR_clear_error();
  return Owned<BIO, BIO_free>(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

// OpenSSL's default would prompt on the terminal.
int NoPassword(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

// Leaves this thread's error queue empty, as gRPC expects to find it.
std::string TakeCause() {
  const char* cause = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return cause ? cause : "unknown error";
}

StatusOr<std::vector<Certificate>> ParseCertificates(const char* name, const std::string& pem) {
  const auto input = Open(pem);
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509(input.get(), nullptr, NoPassword, nullptr)) {
    certificates.emplace_back(next);
  }
  const bool at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  const std::string cause = TakeCause();
  if (!at_end) return InvalidOption(name, ": a certificate is damaged: ", cause);
  if (certificates.empty()) return InvalidOption(name, ": the file holds no PEM certificate");
  return certificates;
}

std::string_view Trim(std::string_view text) {
  constexpr char kSpace[] = " \t\r";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

}  // namespace

StatusOr<std::string> ReadSecretFile(const char* name, const std::string& path) {
  const Owned<std::FILE, std::fclose> file(std::fopen(path.c_str(), "rbe"));
  std::string text;
  char block[4096];
  while (file && text.size() <= kMaxFileBytes) {
    const size_t size = std::fread(block, 1, sizeof block, file.get());
    if (std::ferror(file.get())) break;
    if (size == 0) return text;
    text.append(block, size);
  }
  const int error = text.size() > kMaxFileBytes ? EFBIG : errno;
  return InvalidOption(name, ": cannot read \"", path,
                       "\": ", std::generic_category().message(error));
}

StatusOr<std::vector<std::string>> ParseTokens(const char* name, std::string_view text) {
  std::vector<std::string> tokens;
  for (int number = 1; !text.empty(); ++number) {
    const size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    const std::string_view line = Trim(text.substr(0, text.find('\n')));
    text.remove_prefix(end);
    if (line.empty() || line.starts_with('#')) continue;
    const auto is_visible = [](char letter) { return letter > ' ' && letter <= '~'; };
    if (line.size() > kMaxTokenBytes || !std::all_of(line.begin(), line.end(), is_visible)) {
      return InvalidOption(name, ": line ", number, " is not a token of up to ", kMaxTokenBytes,
                           " ASCII characters with no spaces");
    }
    tokens.emplace_back(line);
  }
  if (tokens.empty()) return InvalidOption(name, ": holds no token");
  return tokens;
}

Status CheckAuthorities(const char* name, const std::string& pem) {
  return ParseCertificates(name, pem).status();
}

Status CheckKeyPair(const char* chain_name, const std::string& chain, const char* key_name,
                    const std::string& key) {
  HP_ASSIGN_OR_RETURN(const std::vector<Certificate> certificates,
                      ParseCertificates(chain_name, chain));
  const Owned<EVP_PKEY, EVP_PKEY_free> parsed(
      PEM_read_bio_PrivateKey(Open(key).get(), nullptr, NoPassword, nullptr));
  if (!parsed) {
    return InvalidOption(key_name, ": the file holds no unencrypted PEM key: ", TakeCause());
  }
  const Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_method()));
  for (const Certificate& certificate : certificates) {
    const bool taken = certificate == certificates.front()
                           ? SSL_CTX_use_certificate(context.get(), certificate.get())
                           : SSL_CTX_add1_chain_cert(context.get(), certificate.get());
    if (!taken) return InvalidOption(chain_name, ": TLS refuses a certificate: ", TakeCause());
  }
  if (!SSL_CTX_use_PrivateKey(context.get(), parsed.get()) ||
      !SSL_CTX_check_private_key(context.get())) {
    return InvalidOption(key_name, ": is not the key of ", chain_name, ": ", TakeCause());
  }
  return {};
}

int64_t ExpiryOf(const std::string& chain) {
  const Certificate first(PEM_read_bio_X509(Open(chain).get(), nullptr, NoPassword, nullptr));
  std::tm parts{};
  return ASN1_TIME_to_tm(X509_get0_notAfter(first.get()), &parts) == 1 ? timegm(&parts) : 0;
}

Digest DigestOf(std::string_view token) {
  Digest digest{};
  if (!SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data())) {
    throw std::runtime_error("SHA-256 failed: " + TakeCause());
  }
  return digest;
}

bool IsAmong(const Digest& digest, const std::vector<Digest>& known) {
  int matches = 0;
  for (const Digest& other : known) {
    matches += CRYPTO_memcmp(digest.data(), other.data(), digest.size()) == 0;
  }
  return matches > 0;
}

}  // namespace halfpixel::security
