#include "server/security/keyring.h"

#include <strings.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <utility>

#include "core/base/errors.h"

namespace halfpixel::security {
namespace {

constexpr char kCert[] = "--tls-cert";
constexpr char kKey[] = "--tls-key";
constexpr char kClientCa[] = "--tls-client-ca";
constexpr char kTokens[] = "--token-file";
constexpr auto kPollInterval = std::chrono::seconds(1);

}  // namespace

StatusOr<std::unique_ptr<Keyring>> Keyring::Open(const Options& options, OnReload on_reload) {
  if (options.cert_file.empty() != options.key_file.empty()) {
    return InvalidOption(kCert, " and ", kKey, ": give both or neither");
  }
  if (options.cert_file.empty() && !options.client_ca_file.empty()) {
    return InvalidOption(kClientCa, ": needs ", kCert, " and ", kKey);
  }
  std::unique_ptr<Keyring> keyring(new Keyring(options, std::move(on_reload)));
  HP_RETURN_IF_ERROR(keyring->LoadTls().status());
  HP_RETURN_IF_ERROR(keyring->LoadTokens().status());
  if (!keyring->tls() && !keyring->requires_token()) return keyring;

  keyring->watcher_ = std::thread([&self = *keyring, closing = keyring->closing_.get_future()] {
    while (closing.wait_for(kPollInterval) == std::future_status::timeout) {
      self.Reload("tls", self.LoadTls(), self.tls_status_);
      self.Reload("tokens", self.LoadTokens(), self.tokens_status_);
    }
  });
  return keyring;
}

Keyring::Keyring(Options options, OnReload on_reload)
    : options_(std::move(options)), on_reload_(std::move(on_reload)) {}

Keyring::~Keyring() {
  closing_.set_value();
  if (watcher_.joinable()) watcher_.join();
}

std::shared_ptr<const Keyring::Tls> Keyring::tls() const {
  const std::lock_guard lock(mutex_);
  return tls_;
}

bool Keyring::Accepts(std::string_view authorization) const {
  constexpr std::string_view kScheme = "Bearer ";
  if (authorization.size() < kScheme.size() ||
      strncasecmp(authorization.data(), kScheme.data(), kScheme.size()) != 0) {
    return false;
  }
  const size_t start = authorization.find_first_not_of(' ', kScheme.size());
  const Digest digest = DigestOf(authorization.substr(std::min(start, authorization.size())));
  const std::lock_guard lock(mutex_);
  return IsAmong(digest, tokens_);
}

Keyring::Stats Keyring::stats() const {
  const std::lock_guard lock(mutex_);
  return {!tls_status_.ok(), !tokens_status_.ok(), expiry_};
}

StatusOr<bool> Keyring::LoadTls() {
  if (options_.cert_file.empty()) return false;
  const bool mutual = !options_.client_ca_file.empty();
  Tls files;
  HP_ASSIGN_OR_RETURN(files.chain, ReadSecretFile(kCert, options_.cert_file));
  HP_ASSIGN_OR_RETURN(files.key, ReadSecretFile(kKey, options_.key_file));
  if (mutual) {
    HP_ASSIGN_OR_RETURN(files.client_authorities,
                        ReadSecretFile(kClientCa, options_.client_ca_file));
  }
  if (const std::shared_ptr<const Tls> current = tls(); current && *current == files) return false;

  HP_RETURN_IF_ERROR(CheckKeyPair(kCert, files.chain, kKey, files.key));
  if (mutual) HP_RETURN_IF_ERROR(CheckAuthorities(kClientCa, files.client_authorities));
  const int64_t expiry = ExpiryOf(files.chain);
  if (expiry < std::time(nullptr)) return InvalidOption(kCert, ": the certificate has expired");
  const std::lock_guard lock(mutex_);
  tls_ = std::make_shared<const Tls>(std::move(files));
  expiry_ = expiry;
  return true;
}

StatusOr<bool> Keyring::LoadTokens() {
  if (!requires_token()) return false;
  HP_ASSIGN_OR_RETURN(const std::string text, ReadSecretFile(kTokens, options_.token_file));
  HP_ASSIGN_OR_RETURN(const std::vector<std::string> tokens, ParseTokens(kTokens, text));
  std::vector<Digest> digests(tokens.size());
  std::transform(tokens.begin(), tokens.end(), digests.begin(), DigestOf);
  const std::lock_guard lock(mutex_);
  return std::exchange(tokens_, digests) != digests;
}

// The same failure is reported only once.
void Keyring::Reload(const char* kind, const StatusOr<bool>& changed, Status& last) {
  const Status& outcome = changed.status();
  if (outcome.message() == last.message() && !(changed.ok() && *changed)) return;
  on_reload_(kind, outcome);
  const std::lock_guard lock(mutex_);
  last = outcome;
}

}  // namespace halfpixel::security
