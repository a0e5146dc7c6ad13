#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "halfpixel/status.h"
#include "proto/transport/secrets.h"
#include "server/security/options.h"

namespace halfpixel::security {

// The server's certificates and tokens. It reads their files every second, and takes what has
// changed only once it is checked, so a bad rotation leaves the old ones in force. Thread-safe.
class Keyring {
 public:
  struct Tls {
    std::string chain;
    std::string key;
    std::string client_authorities;  // Empty unless clients need certificates.

    bool operator==(const Tls&) const = default;
  };

  struct Stats {
    bool tls_failed = false;  // The files cannot be used as they now are.
    bool tokens_failed = false;
    int64_t certificate_expiry = 0;  // Seconds since 1970; 0 without TLS.
  };

  // Fails, naming the option, on anything that a reload would refuse.
  static StatusOr<std::unique_ptr<Keyring>> Open(const Options& options, OnReload on_reload);
  ~Keyring();

  // Null without TLS. After a reload, it returns a new object.
  std::shared_ptr<const Tls> tls() const;

  bool requires_token() const { return !options_.token_file.empty(); }
  // Takes the value of an `authorization` header.
  bool Accepts(std::string_view authorization) const;

  Stats stats() const;

 private:
  Keyring(Options options, OnReload on_reload);

  // Each says whether anything changed.
  StatusOr<bool> LoadTls();
  StatusOr<bool> LoadTokens();
  void Reload(const char* kind, const StatusOr<bool>& changed, Status& last);

  const Options options_;
  const OnReload on_reload_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Tls> tls_;
  int64_t expiry_ = 0;
  std::vector<Digest> tokens_;
  Status tls_status_;
  Status tokens_status_;
  std::promise<void> closing_;
  std::thread watcher_;
};

}  // namespace halfpixel::security
