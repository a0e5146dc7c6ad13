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

class InferCall final : public rpc::JobCall {
 public:
  using JobCall::JobCall;

 private:
  std::shared_ptr<job::Job> StartJob(const rpc::Slices& request,
                                     std::unique_ptr<admission::Reservation> reservation) override {
    exchange_.emplace(request);
    std::shared_ptr<job::Job> job = NewJob(exchange_->id(), std::move(reservation), time_unread());
    exchange_->Start(*job, server_);
    return job;
  }

  grpc::ByteBuffer BuildReply(const job::Job& job) override {
    const rpc::Slices response = exchange_->Response(job, /*in_stream=*/false);
    return {response.data(), response.size()};
  }

  std::optional<Exchange> exchange_;
};

class StreamAnswer final : public rpc::Answer {
 public:
  StreamAnswer(std::shared_ptr<job::Job> job, Exchange exchange)
      : Answer(std::move(job)), exchange_(std::move(exchange)) {}

  grpc::ByteBuffer NextMessage() override {
    is_complete_ = true;
    return exchange_.StreamResponse(job());
  }

 private:
  const Exchange exchange_;
};

// With this header, Triton too ends a stream at its first error.
bool EndsOnError(const Context& context) {
  const auto [header, end] = context.client_metadata().equal_range("triton_grpc_error");
  return header != end && header->second == "true";
}

class StreamInferCall final : public rpc::StreamCall {
 public:
  StreamInferCall(rpc::ServerState& server, const Context& context)
      : StreamCall(server, {.in_order = true, .ends_on_error = EndsOnError(context)}) {}

 private:
  void Take(const rpc::Slices& message) override {
    Exchange exchange(message);
    const std::shared_ptr<job::Job> job = BeginItem(exchange.id());
    if (!job) return;
    exchange.Start(*job, server_);
    Await(std::make_unique<StreamAnswer>(job, std::move(exchange)));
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

}  // namespace

Service::Service(rpc::ServerState& server, const security::Keyring& keyring)
    : RawService(server, keyring) {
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
  Add(path("ModelInfer"), [](rpc::ServerState& server, Context& /*context*/) {
    return std::make_shared<InferCall>(server);
  });
  Add(path("ModelStreamInfer"), [](rpc::ServerState& server, Context& context) {
    return std::make_shared<StreamInferCall>(server, context);
  });
  for (const char* kind : {"System", "Cuda"}) {
    for (const char* verb : {"Status", "Register", "Unregister"}) {
      Add(Concat(path(kind), "SharedMemory", verb), AnsweredBy(RefuseSharedMemory));
    }
  }
}

}  // namespace halfpixel::inference
