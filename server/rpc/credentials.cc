// Built on gRPC's C API, as its C++ one reloads certificates only from files, unchecked.
#include "server/rpc/credentials.h"

#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

#include <exception>
#include <mutex>
#include <string>
#include <utility>

#if __has_include(<grpc/credentials.h>)  // Split from grpc_security.h in later releases.
#include <grpc/credentials.h>
#endif

namespace halfpixel::rpc {
namespace {

using security::Keyring;

// Gives gRPC the keyring's certificate whenever that has changed.
struct CertificateFetcher {
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* state, grpc_ssl_server_certificate_config** config) {
    CertificateFetcher& self = *static_cast<CertificateFetcher*>(state);
    const std::lock_guard lock(self.mutex);
    const std::shared_ptr<const Keyring::Tls> tls = self.keyring.tls();
    if (std::exchange(self.served, tls) == tls) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair{tls->key.c_str(), tls->chain.c_str()};
    // gRPC aborts without authorities, even when it asks no client for a certificate.
    const std::string& authorities =
        tls->client_authorities.empty() ? tls->chain : tls->client_authorities;
    *config = grpc_ssl_server_certificate_config_create(authorities.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  static void Destroy(void* state) { delete static_cast<CertificateFetcher*>(state); }

  const Keyring& keyring;
  std::mutex mutex;
  std::shared_ptr<const Keyring::Tls> served;
};

// Owns credentials of the C API. In later releases the base class does that itself.
class Credentials final : public grpc::ServerCredentials {
 public:
#if __has_include(<grpc/credentials.h>)
  explicit Credentials(grpc_server_credentials* core) : ServerCredentials(core) {}
#else
  explicit Credentials(grpc_server_credentials* core) : core_(core) {}
  ~Credentials() override { grpc_server_credentials_release(core_); }

 private:
  // Never called.
  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {
    std::terminate();
  }

  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), core_);
  }

  grpc_server_credentials* const core_;
#endif
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> NewCredentials(const Keyring& keyring) {
  const std::shared_ptr<const Keyring::Tls> tls = keyring.tls();
  if (!tls) return grpc::InsecureServerCredentials();
  const auto clients = tls->client_authorities.empty()
                           ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                           : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  auto* fetcher = new CertificateFetcher{keyring};
  grpc_server_credentials* core = grpc_ssl_server_credentials_create_with_options(
      grpc_ssl_server_credentials_create_options_using_config_fetcher(
          clients, CertificateFetcher::Fetch, fetcher));
  // This processor checks nothing. Setting one is the only way to make the credentials own the
  // fetcher.
  grpc_server_credentials_set_auth_metadata_processor(
      core, {nullptr, CertificateFetcher::Destroy, fetcher});
  return std::make_shared<Credentials>(core);
}

}  // namespace halfpixel::rpc
