#include "server/rpc/health.h"

#include <memory>
#include <optional>
#include <utility>

#include "core/base/errors.h"
#include "grpc/health/v1/health.pb.h"

namespace halfpixel::rpc {
namespace {

using Request = grpc::health::v1::HealthCheckRequest;
using Response = grpc::health::v1::HealthCheckResponse;

class HealthCall final : public Call {
 public:
  HealthCall(ServerState& server, const std::set<std::string>& services, bool watches)
      : Call(server), services_(services), watches_(watches) {}

 private:
  void Advance() override {
    if (message_) {
      Request request;
      const Status parsed = Parse(*std::exchange(message_, std::nullopt), request, kMaxNameBytes);
      if (!parsed.ok()) return Refuse(parsed);
      is_known_ = services_.contains(request.service());
    }
    if (is_known_) return watches_ ? Watch() : Check();
    if (input_closed_) return Refuse(Malformed());
    if (!reading()) Read();
  }

  void OnTick() override {
    if (is_known_ || (!draining() && idle_time() <= server_.options.stall_timeout)) return;
    End(MoveOn("the request did not arrive"));
  }

  Response Current() const {
    Response response;
    response.set_status(!*is_known_  ? Response::SERVICE_UNKNOWN
                        : draining() ? Response::NOT_SERVING
                                     : Response::SERVING);
    return response;
  }

  void Check() {
    if (*is_known_) return EndWith(MessageBuilder(Current()).Build());
    End({StatusCode::kNotFound, "UNKNOWN_SERVICE", "service: the server has none of that name"});
  }

  void Watch() {
    if (writing()) return;
    const Response now = Current();
    if (std::exchange(sent_, now.status()) != now.status()) {
      return Write(MessageBuilder(now).Build());
    }
    if (draining()) End(MoveOn("the server is stopping"));
  }

  const std::set<std::string>& services_;
  const bool watches_;
  std::optional<bool> is_known_;  // Set once the request has been read.
  Response::ServingStatus sent_ = Response::UNKNOWN;
};

}  // namespace

HealthService::HealthService(ServerState& server, const security::Keyring& keyring,
                             std::set<std::string> services)
    : RawService(server, keyring), services_(std::move(services)) {
  services_.insert("");
  const auto calls = [this](bool watches) {
    return [this, watches](ServerState& server, grpc::CallbackServerContext& /*context*/) {
      return std::make_shared<HealthCall>(server, services_, watches);
    };
  };
  Add(kHealthCheckMethod, calls(/*watches=*/false), Access::kOpen);
  Add(Concat("/", kHealthServiceName, "/Watch"), calls(/*watches=*/true), Access::kOpen);
}

}  // namespace halfpixel::rpc
