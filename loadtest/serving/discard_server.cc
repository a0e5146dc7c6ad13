// The yardstick for halfpixel-server's transport: it reads each item, drops it and answers with no
// outputs. It uses the same gRPC interface, and the same settings for gRPC and malloc.
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/grpcpp.h>

#include <iostream>

#include "core/pipeline/resources.h"
#include "halfpixel/v1/resizer.pb.h"
#include "proto/transport/parse.h"
#include "proto/transport/wire.h"
#include "server/job/heap.h"
#include "server/rpc/tuning.h"

namespace halfpixel {
namespace {

class DiscardCall : public grpc::ServerGenericBidiReactor {
 public:
  explicit DiscardCall(bool is_stream) : is_stream_(is_stream) { StartRead(&incoming_); }

 private:
  void OnReadDone(bool ok) override {
    if (!ok) return Finish(grpc::Status::OK);
    if (is_stream_) return TakeChunk();
    incoming_.Clear();
    outgoing_ = rpc::MessageBuilder(v1::ResizeResponse()).Build();
    StartWriteAndFinish(&outgoing_, {}, grpc::Status::OK);
  }

  void TakeChunk() {
    v1::ResizeStreamRequest request;
    const StatusOr<rpc::Slices> data =
        rpc::ParseExcept(v1::ResizeStreamRequest::kDataFieldNumber, rpc::TakeSlices(incoming_),
                         request, rpc::kMaxParsedBytes);
    if (!data.ok()) return Finish({grpc::StatusCode::INVALID_ARGUMENT, data.status().message()});
    if (request.has_start()) {
      answer_.set_id(request.start().id());
      missing_bytes_ = request.start().total_bytes();
    }
    missing_bytes_ -= rpc::TotalSize(*data);
    if (missing_bytes_ > 0) return StartRead(&incoming_);
    answer_.set_last(true);
    outgoing_ = rpc::MessageBuilder(answer_).Build();
    StartWrite(&outgoing_);
  }

  void OnWriteDone(bool /*ok*/) override { StartRead(&incoming_); }
  void OnDone() override { delete this; }

  const bool is_stream_;
  grpc::ByteBuffer incoming_;
  grpc::ByteBuffer outgoing_;
  v1::ResizeStreamResponse answer_;
  int64_t missing_bytes_ = 0;
};

class DiscardService : public grpc::CallbackGenericService {
  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    return new DiscardCall(context->method() == rpc::kResizeStreamMethod);
  }
};

}  // namespace
}  // namespace halfpixel

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: discard-server HOST:PORT\n";
    return 2;
  }
  halfpixel::ServerOptions options;
  halfpixel::pipeline::FillInDefaults(options.job);
  halfpixel::job::TuneMalloc(options.job.limits.memory_budget_bytes, options.job.threads);
  halfpixel::DiscardService service;
  grpc::ServerBuilder builder;
  halfpixel::rpc::TuneTransport(options, builder);
  builder.RegisterCallbackGenericService(&service);
  builder.AddListeningPort(argv[1], grpc::InsecureServerCredentials());
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server) return 1;
  server->Wait();
}
