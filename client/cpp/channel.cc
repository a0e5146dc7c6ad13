#include "halfpixel/channel.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/support/client_interceptor.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>
#include <vector>

#include "core/base/errors.h"
#include "proto/transport/runtime.h"
#include "proto/transport/secrets.h"

namespace halfpixel {
namespace {

namespace hooks = grpc::experimental;
using Interceptors = std::vector<std::unique_ptr<hooks::ClientInterceptorFactoryInterface>>;

constexpr auto kShortestSilence = std::chrono::seconds(2);

// gRPC's call credentials refuse a channel without TLS, as behind a mesh that adds its own.
class AddAuthorization : public hooks::ClientInterceptorFactoryInterface {
 public:
  explicit AddAuthorization(const std::string& token) : value_("Bearer " + token) {}

  hooks::Interceptor* CreateClientInterceptor(hooks::ClientRpcInfo* /*info*/) override {
    return new ToCall(value_);
  }

 private:
  struct ToCall : hooks::Interceptor {
    explicit ToCall(std::string value) : value(std::move(value)) {}

    void Intercept(hooks::InterceptorBatchMethods* batch) override {
      constexpr auto kPoint = hooks::InterceptionHookPoints::PRE_SEND_INITIAL_METADATA;
      if (batch->QueryInterceptionHookPoint(kPoint)) {
        batch->GetSendInitialMetadata()->emplace("authorization", value);
      }
      batch->Proceed();
    }

    const std::string value;
  };

  const std::string value_;
};

StatusOr<Interceptors> MakeInterceptors(const ConnectOptions& options) {
  Interceptors interceptors;
  std::string text = options.token;
  if (!options.token_file.empty()) {
    if (!text.empty()) return InvalidOption("token: give either it or a token file");
    HP_ASSIGN_OR_RETURN(text, security::ReadSecretFile("token file", options.token_file));
  } else if (text.empty()) {
    return interceptors;
  }
  HP_ASSIGN_OR_RETURN(const std::vector<std::string> tokens,
                      security::ParseTokens(options.token.empty() ? "token file" : "token", text));
  interceptors.push_back(std::make_unique<AddAuthorization>(tokens.front()));
  return interceptors;
}

bool UsesTls(const ConnectOptions& options) {
  return options.tls || !options.tls_ca_file.empty() || !options.tls_cert_file.empty() ||
         !options.tls_key_file.empty() || !options.tls_server_name.empty();
}

StatusOr<std::shared_ptr<grpc::ChannelCredentials>> MakeCredentials(const ConnectOptions& options) {
  if (!UsesTls(options)) return grpc::InsecureChannelCredentials();
  constexpr char kCa[] = "TLS authorities", kCert[] = "TLS certificate", kKey[] = "TLS key";
  grpc::SslCredentialsOptions pem;
  if (!options.tls_ca_file.empty()) {
    HP_ASSIGN_OR_RETURN(pem.pem_root_certs, security::ReadSecretFile(kCa, options.tls_ca_file));
    HP_RETURN_IF_ERROR(security::CheckAuthorities(kCa, pem.pem_root_certs));
  }
  if (options.tls_cert_file.empty() != options.tls_key_file.empty()) {
    return InvalidOption("mutual TLS needs both a certificate and its key");
  }
  if (!options.tls_cert_file.empty()) {
    HP_ASSIGN_OR_RETURN(pem.pem_cert_chain, security::ReadSecretFile(kCert, options.tls_cert_file));
    HP_ASSIGN_OR_RETURN(pem.pem_private_key, security::ReadSecretFile(kKey, options.tls_key_file));
    HP_RETURN_IF_ERROR(
        security::CheckKeyPair(kCert, pem.pem_cert_chain, kKey, pem.pem_private_key));
  }
  return grpc::SslCredentials(pem);
}

StatusOr<grpc::ChannelArguments> MakeArguments(const ConnectOptions& options) {
  grpc::ChannelArguments arguments;
  arguments.SetLoadBalancingPolicyName("round_robin");
  // gRPC's defaults would outlast our retries: from 1 s to 2 minutes, and 30 s between look-ups.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetMaxReceiveMessageSize(-1);  // The server's limit holds for its replies too.
  if (!options.tls_server_name.empty()) arguments.SetSslTargetNameOverride(options.tls_server_name);
  if (options.silence_timeout.count() == 0) return arguments;
  if (options.silence_timeout < kShortestSilence) {
    return InvalidOption("silence_timeout: ", options.silence_timeout.count(), " ms is under 2 s");
  }
  const int half = static_cast<int>(
      std::min<int64_t>(options.silence_timeout.count() / 2, std::numeric_limits<int>::max()));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, half);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, half);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // This also bounds a handshake, which is where a retry meets a frozen server.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, std::min(half, 20'000));
  return arguments;
}

// gRPC would connect to the port modulo 65536.
Status CheckPort(const std::string& address) {
  const size_t colon = address.rfind(':');
  if (address.starts_with("unix:") || address.starts_with("unix-abstract:")) return {};
  if (colon == std::string::npos) return {};
  uint16_t port = 0;
  const char* end = address.data() + address.size();
  const auto [stop, error] = std::from_chars(&address[colon + 1], end, port);
  if (stop != end || error != std::errc::result_out_of_range) return {};
  return InvalidOption("address: the port of \"", address, "\" is over 65535");
}

// What kept the channel from connecting, or nothing.
std::string AwaitConnection(grpc::Channel& channel, const ConnectOptions& options) {
  const auto deadline = std::chrono::system_clock::now() + options.connect_timeout;
  for (auto state = channel.GetState(true); state != GRPC_CHANNEL_READY;
       state = channel.GetState(true)) {
    if (state == GRPC_CHANNEL_TRANSIENT_FAILURE || state == GRPC_CHANNEL_SHUTDOWN) {
      return UsesTls(options) ? "the connection failed; is halfpixel-server running there with "
                                "TLS, and does each side trust the other's certificate?"
                              : "the connection failed; is halfpixel-server running there, "
                                "without TLS?";
    }
    if (!channel.WaitForStateChange(state, deadline)) {
      return Concat("no answer in ", options.connect_timeout.count(), " ms");
    }
  }
  return "";
}

}  // namespace

StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(const std::string& address,
                                                     const ConnectOptions& options) {
  HP_RETURN_IF_ERROR(CheckPort(address));
  rpc::PinGrpcRuntime();
  HP_ASSIGN_OR_RETURN(const auto credentials, MakeCredentials(options));
  HP_ASSIGN_OR_RETURN(const grpc::ChannelArguments arguments, MakeArguments(options));
  HP_ASSIGN_OR_RETURN(Interceptors interceptors, MakeInterceptors(options));
  std::shared_ptr<grpc::Channel> channel = hooks::CreateCustomChannelWithInterceptors(
      address, credentials, arguments, std::move(interceptors));
  const std::string problem = AwaitConnection(*channel, options);
  if (problem.empty()) return channel;
  return Status(StatusCode::kUnavailable, "UNREACHABLE",
                Concat("cannot reach a server at ", address, ": ", problem));
}

}  // namespace halfpixel
