#include "server/server.h"

#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <algorithm>
#include <future>
#include <limits>
#include <mutex>
#include <thread>
#include <utility>

#include "core/base/errors.h"
#include "grpc/health/v1/health.pb.h"
#include "server/address.h"
#include "server/metrics.h"
#include "server/rpc/runtime.h"
#include "server/rpc/service.h"

namespace halfpixel {
namespace {

constexpr auto kTick = std::chrono::milliseconds(250);
// A connection that ends before its first call arrives would starve the client.
constexpr std::chrono::milliseconds kShortestConnectionAge = std::chrono::seconds(10);

int ClampToInt(int64_t value) {
  return static_cast<int>(std::min<int64_t>(value, std::numeric_limits<int>::max()));
}

void EnableStandardServices() {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  // gRPC's health service has no descriptor of its own. Using ours links it in for reflection.
  grpc::health::v1::HealthCheckRequest::descriptor();
}

void ConfigureTransport(const rpc::Backend& backend, grpc::ServerBuilder& builder) {
  const ServerOptions& options = backend.options;
  builder.SetMaxReceiveMessageSize(ClampToInt(options.max_message_bytes));
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Probing widens every stream's window, and calls that wait unread would then fill memory.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, options.bdp_probe ? 1 : 0);
  // With no grace time this ends no call. It only sends new calls to a new connection.
  const auto connection_age = std::max(options.stream_age, kShortestConnectionAge);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, ClampToInt(connection_age.count()));
  // gRPC buffers an oversized message before it refuses it. This is far above normal use.
  grpc::ResourceQuota backstop;
  backstop.Resize(backend.workshop.runner.limits().memory_budget_bytes +
                  2 * backend.max_items_in_flight * options.max_message_bytes);
  builder.SetResourceQuota(backstop);
}

Levels ReadLevels(const rpc::Backend& backend) {
  job::Runner& runner = backend.workshop.runner;
  const job::Admission::Stats memory = backend.workshop.memory.stats();
  return {.threads = runner.executor().threads(),
          .open_calls = backend.calls.size(),
          .queued_calls = backend.turns.stats().waiting,
          .items_in_flight = backend.workshop.jobs,
          .items_awaiting_memory = memory.waiting,
          .memory_held_bytes = memory.held,
          .memory_budget_bytes = runner.limits().memory_budget_bytes,
          .idle_buffer_bytes = runner.buffers().idle_bytes(),
          .plan_cache = runner.plans().stats()};
}

// After a second without events, gRPC 1.51's callback threads sleep for 100 ms at a time, and a
// request that arrives then waits (grpc/grpc#25169). Any callback method's call keeps them awake.
void KeepPollersAwake(grpc::GenericStub& stub) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kTick);
  const grpc::Slice empty;
  const grpc::ByteBuffer request(&empty, 1);
  grpc::ByteBuffer reply;
  grpc::CompletionQueue queue;
  grpc::Status status;
  const auto call = stub.PrepareUnaryCall(&context, rpc::kGetServerInfoMethod, request, &queue);
  call->StartCall();
  call->Finish(&reply, &status, nullptr);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
}

}  // namespace

struct Server::Impl {
  Impl(const ServerOptions& options, std::unique_ptr<job::Runner> job_runner)
      : runner(std::move(job_runner)), backend(options, *runner), service(backend) {}

  Status ServeMetrics() {
    if (backend.options.metrics_listen.empty()) return {};
    HP_ASSIGN_OR_RETURN(metrics,
                        Metrics::Serve(backend.options.metrics_listen, runner->executor().backend(),
                                       [this] { return ReadLevels(backend); }));
    metrics_address = metrics->address();
    backend.workshop.report = [this](const job::Report& report) { metrics->Record(report); };
    return {};
  }

  Status ServeGrpc() {
    addresses = backend.options.listen;
    if (!addresses.empty()) EnableStandardServices();
    grpc::ServerBuilder builder;
    ConfigureTransport(backend, builder);
    builder.RegisterService(&service);
    std::vector<int> ports(addresses.size());
    for (size_t i = 0; i < addresses.size(); ++i) {
      builder.AddListeningPort(addresses[i], grpc::InsecureServerCredentials(), &ports[i]);
    }
    server = builder.BuildAndStart();
    if (!server) return InvalidOption("--listen: an address is taken, or is given twice");
    for (size_t i = 0; i < addresses.size(); ++i) addresses[i] = WithPort(addresses[i], ports[i]);
    if (grpc::HealthCheckServiceInterface* health = server->GetHealthCheckService()) {
      health->SetServingStatus(rpc::kServiceName, true);
    }
    ticker = std::thread([this, channel = server->InProcessChannel({})] { Tick(channel); });
    return {};
  }

  void Tick(const std::shared_ptr<grpc::Channel>& channel) {
    grpc::GenericStub stub(channel);
    const std::future<void> until = stopped.get_future();
    bool drained = false;
    while (until.wait_for(kTick) == std::future_status::timeout) {
      backend.calls.Tick();
      if (const std::lock_guard lock(draining_mutex); !draining) {
        KeepPollersAwake(stub);
        continue;
      }
      // Health watchers and idle connections would hold the drain to its end. They are cut one
      // tick after the last of our own calls, whose final bytes have then left.
      if (drained) grpc_server_cancel_all_calls(server->c_server());
      drained = backend.calls.size() == 0;
    }
  }

  void Shutdown() {
    if (const std::lock_guard lock(draining_mutex); std::exchange(draining, true)) return;
    if (grpc::HealthCheckServiceInterface* health = server->GetHealthCheckService()) {
      health->Shutdown();
    }
    backend.calls.Drain();
    server->Shutdown(std::chrono::system_clock::now() + backend.options.drain_timeout);
    stopped.set_value();
    ticker.join();
    backend.workshop.Close();
  }

  const std::unique_ptr<job::Runner> runner;
  rpc::Backend backend;
  rpc::ResizerService service;
  std::unique_ptr<Metrics> metrics;
  std::unique_ptr<grpc::Server> server;
  std::vector<std::string> addresses;
  std::string metrics_address;
  std::mutex draining_mutex;  // Keeps the ticker's in-process call apart from shutting down.
  bool draining = false;
  std::promise<void> stopped;
  std::thread ticker;
};

StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  HP_ASSIGN_OR_RETURN(std::unique_ptr<job::Runner> runner, job::Runner::Create(options.job));
  for (const std::string& address : options.listen) {
    HP_RETURN_IF_ERROR(CheckCanListen("--listen", address));
  }
  rpc::PinGrpcRuntime();
  auto impl = std::make_unique<Impl>(options, std::move(runner));
  HP_RETURN_IF_ERROR(impl->ServeMetrics());
  HP_RETURN_IF_ERROR(impl->ServeGrpc());
  return std::unique_ptr<Server>(new Server(std::move(impl)));
}

Server::Server(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Server::~Server() { Shutdown(); }

void Server::Shutdown() { impl_->Shutdown(); }

std::shared_ptr<grpc::Channel> Server::InProcessChannel() {
  return impl_->server->InProcessChannel({});
}

const std::vector<std::string>& Server::addresses() const { return impl_->addresses; }

const std::string& Server::metrics_address() const { return impl_->metrics_address; }

const std::vector<std::string>& Server::warnings() const {
  return impl_->runner->catalog().warnings();
}

std::string Server::Summary() const {
  job::Runner& runner = *impl_->runner;
  return Concat("halfpixel ", HALFPIXEL_VERSION, ": ", runner.executor().backend(), ", ",
                runner.executor().threads(), " threads, memory budget ",
                runner.limits().memory_budget_bytes / job::kMiB, " MiB");
}

}  // namespace halfpixel
