#include "server/inference/service.h"

#include <memory>
#include <optional>
#include <utility>

#include "core/base/errors.h"
#include "server/inference/exchange.h"
#include "server/rpc/stream_call.h"
#include "server/rpc/unary_call.h"

namespace halfpixel::inference {
namespace {

using Context = grpc::CallbackServerContext;

class InferCall final : public rpc::ErrandCall {
 public:
  using ErrandCall::ErrandCall;

 private:
  std::shared_ptr<job::Errand> Start(const rpc::Slices& request) override {
    return exchange_.emplace(request, backend_, job_context(), time_unread()).batch();
  }

  grpc::ByteBuffer BuildReply() override {
    const rpc::Slices response = exchange_->Response(/*in_stream=*/false);
    return {response.data(), response.size()};
  }

  void Abandon(const Status& why) override {
    exchange_.reset();
    ErrandCall::Abandon(why);
  }

  std::optional<Exchange> exchange_;
};

class StreamAnswer final : public rpc::Answer {
 public:
  explicit StreamAnswer(Exchange exchange) : exchange_(std::move(exchange)) {}

  job::Errand& errand() const override { return *exchange_.batch(); }

  grpc::ByteBuffer NextMessage() override {
    sent_ = true;
    return exchange_.StreamResponse();
  }

 private:
  const Exchange exchange_;
};

// As Triton does when a client asks for it.
bool EndsOnError(const Context& context) {
  const auto [header, end] = context.client_metadata().equal_range("triton_grpc_error");
  return header != end && header->second == "true";
}

class StreamInferCall final : public rpc::StreamCall {
 public:
  StreamInferCall(rpc::Backend& backend, Context& context)
      : StreamCall(backend, context, {.in_order = true, .ends_on_error = EndsOnError(context)}) {}

 private:
  void Take(const rpc::Slices& message) override {
    if (!MayBegin()) return;
    Await(std::make_unique<StreamAnswer>(Exchange(message, backend_, job_context())));
  }
};

StatusOr<grpc::ByteBuffer> ModelReady(pipeline::Runner& runner, const rpc::Slices& message) {
  oip::ModelReadyRequest request;
  HP_RETURN_IF_ERROR(rpc::Parse(message, request, rpc::kMaxParsedBytes));
  oip::ModelReadyResponse response;
  response.set_ready(FindModel(runner.catalog(), request.name(), request.version()).ok());
  return rpc::MessageBuilder(response).Build();
}

template <typename Request, auto Describe>
StatusOr<grpc::ByteBuffer> AboutModel(pipeline::Runner& runner, const rpc::Slices& message) {
  Request request;
  HP_RETURN_IF_ERROR(rpc::Parse(message, request, rpc::kMaxParsedBytes));
  HP_ASSIGN_OR_RETURN(const v1::Recipe recipe,
                      FindModel(runner.catalog(), request.name(), request.version()));
  return rpc::MessageBuilder(Describe(request.name(), recipe)).Build();
}

// gRPC's own answer to an unknown method has no text.
StatusOr<grpc::ByteBuffer> RefuseSharedMemory(pipeline::Runner& /*runner*/,
                                              const rpc::Slices& /*message*/) {
  return Status(StatusCode::kUnimplemented, "UNIMPLEMENTED",
                "shared memory is not supported; send the data in the request");
}

oip::ServerMetadataResponse DescribeServer() {
  oip::ServerMetadataResponse server;
  server.set_name(kServerName);
  server.set_version(HALFPIXEL_VERSION);
  server.add_extensions("model_configuration");
  server.add_extensions("parameters");
  return server;
}

template <typename CallType>
std::shared_ptr<rpc::Call> New(rpc::Backend& backend, Context& context) {
  return std::make_shared<CallType>(backend, context);
}

}  // namespace

Service::Service(rpc::Backend& backend, const security::Keyring& keyring)
    : RawService(backend, keyring) {
  const auto path = [](const char* method) { return Concat("/", kServiceName, "/", method); };
  oip::ServerLiveResponse live;
  live.set_live(true);
  oip::ServerReadyResponse ready;
  ready.set_ready(true);
  Add(path("ServerLive"), Constant(live, live), Access::kOpen);
  Add(path("ServerReady"), Constant(ready, oip::ServerReadyResponse()), Access::kOpen);
  Add(path("ServerMetadata"), Constant(DescribeServer(), DescribeServer()));
  Add(path("ModelReady"), AnsweredBy(ModelReady));
  Add(path("ModelMetadata"), AnsweredBy(AboutModel<oip::ModelMetadataRequest, DescribeModel>));
  Add(path("ModelConfig"), AnsweredBy(AboutModel<oip::ModelConfigRequest, ConfigureModel>));
  Add(path("ModelInfer"), New<InferCall>);
  Add(path("ModelStreamInfer"), New<StreamInferCall>);
  for (const char* kind : {"System", "Cuda"}) {
    for (const char* verb : {"Status", "Register", "Unregister"}) {
      Add(Concat(path(kind), "SharedMemory", verb), AnsweredBy(RefuseSharedMemory));
    }
  }
}

}  // namespace halfpixel::inference
