// Built on gRPC's C API. Its C++ one reloads certificates only from files, unchecked, and checks
// metadata only under TLS.
#include "server/rpc/credentials.h"

#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

#include <exception>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>

#include "server/rpc/traceparent.h"

namespace halfpixel::rpc {
namespace {

using security::Keyring;

std::string_view Header(std::span<const grpc_metadata> headers, std::string_view name) {
  const auto text = [](const grpc_slice& slice) {
    return std::string_view(reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)),
                            GRPC_SLICE_LENGTH(slice));
  };
  for (const grpc_metadata& header : headers) {
    if (text(header.key) == name) return text(header.value);
  }
  return {};
}

// Probes and balancers have no token.
bool IsOpenToAll(std::string_view method) {
  return method == "/grpc.health.v1.Health/Check" || method == "/grpc.health.v1.Health/Watch";
}

// What gRPC's callbacks use. The C credentials own it.
struct Doorman {
  static grpc_ssl_certificate_config_reload_status FetchCertificates(
      void* state, grpc_ssl_server_certificate_config** config) {
    Doorman& self = *static_cast<Doorman*>(state);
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

  static void CheckCall(void* state, grpc_auth_context* /*context*/, const grpc_metadata* metadata,
                        size_t count, grpc_process_auth_metadata_done_cb done, void* call) {
    const Status status = static_cast<Doorman*>(state)->Check({metadata, count});
    done(call, nullptr, 0, nullptr, 0, static_cast<grpc_status_code>(status.code()),
         status.message().c_str());
  }

  static void Destroy(void* state) { delete static_cast<Doorman*>(state); }

  Status Check(std::span<const grpc_metadata> headers) const try {
    const std::string_view method = Header(headers, ":path");
    if (IsOpenToAll(method) || self_checking.contains(method)) return {};
    Status refusal = CheckToken(keyring, Header(headers, "authorization"));
    if (refusal.ok()) return {};
    const job::Caller caller{.traceparent =
                                 std::string(ValidTraceparent(Header(headers, "traceparent")))};
    report({.caller = caller, .status = refusal, .is_item = false});
    return refusal;
  } catch (const std::exception& error) {
    return {StatusCode::kInternal, "INTERNAL", error.what()};
  }

  const Keyring& keyring;
  const Methods self_checking;
  const std::function<void(const job::Report&)> report;
  std::mutex mutex;
  std::shared_ptr<const Keyring::Tls> served;
};

class Credentials final : public grpc::ServerCredentials {
 public:
  explicit Credentials(grpc_server_credentials* core) : core_(core) {}
  ~Credentials() override { grpc_server_credentials_release(core_); }

 private:
  // The Doorman has this place.
  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {
    std::terminate();
  }

  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), core_);
  }

  grpc_server_credentials* const core_;
};

grpc_server_credentials* NewTls(const Keyring::Tls& tls, Doorman* doorman) {
  const auto clients = tls.client_authorities.empty()
                           ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                           : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  return grpc_ssl_server_credentials_create_with_options(
      grpc_ssl_server_credentials_create_options_using_config_fetcher(
          clients, Doorman::FetchCertificates, doorman));
}

}  // namespace

Status CheckToken(const Keyring& keyring, std::string_view authorization) {
  if (keyring.Accepts(authorization)) return {};
  return {StatusCode::kUnauthenticated, "UNAUTHENTICATED",
          authorization.empty() ? "authorization: this server needs a bearer token"
                                : "authorization: not a bearer token of this server"};
}

std::shared_ptr<grpc::ServerCredentials> NewCredentials(
    const Keyring& keyring, Methods self_checking, std::function<void(const job::Report&)> report) {
  const std::shared_ptr<const Keyring::Tls> tls = keyring.tls();
  if (!tls && !keyring.requires_token()) return grpc::InsecureServerCredentials();
  auto* doorman = new Doorman{keyring, std::move(self_checking), std::move(report)};
  grpc_server_credentials* core =
      tls ? NewTls(*tls, doorman) : grpc_insecure_server_credentials_create();
  grpc_server_credentials_set_auth_metadata_processor(
      core, {keyring.requires_token() ? Doorman::CheckCall : nullptr, Doorman::Destroy, doorman});
  return std::make_shared<Credentials>(core);
}

}  // namespace halfpixel::rpc
