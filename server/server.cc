#include "server/server.h"

#include <grpc/grpc.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <limits>
#include <mutex>
#include <thread>
#include <utility>

#include "core/base/errors.h"
#include "proto/transport/runtime.h"
#include "server/address.h"
#include "server/admission/thread_pool.h"
#include "server/http.h"
#include "server/inference/service.h"
#include "server/metrics.h"
#include "server/rpc/credentials.h"
#include "server/rpc/health.h"
#include "server/rpc/memory_monitor.h"
#include "server/rpc/reflection.h"
#include "server/rpc/service.h"
#include "server/rpc/tuning.h"

namespace halfpixel {
namespace {

constexpr auto kTick = std::chrono::milliseconds(250);
// A connection that ends before its first call arrives would starve the client.
constexpr std::chrono::milliseconds kShortestConnectionAge = std::chrono::seconds(10);
// Our client pings a silent server up to once a second, and by default gRPC disconnects for that.
constexpr int kShortestPingIntervalMs = 500;

int ClampToInt(int64_t value) {
  return static_cast<int>(std::min<int64_t>(value, std::numeric_limits<int>::max()));
}

void ConfigureTransport(const rpc::ServerState& state, grpc::ServerBuilder& builder) {
  const ServerOptions& options = state.options;
  rpc::TuneTransport(options, builder);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kShortestPingIntervalMs);
  // No grace time is set, so open calls go on. Only new calls move to a new connection.
  const auto connection_age = std::max(options.stream_age, kShortestConnectionAge);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, ClampToInt(connection_age.count()));
  // A last resort, since gRPC buffers even an oversized message before it refuses it.
  grpc::ResourceQuota backstop;
  backstop.Resize(state.resources.runner.limits().memory_budget_bytes +
                  std::max(4 * options.max_message_bytes, 256 * kMiB));
  builder.SetResourceQuota(backstop);
}

Levels ReadLevels(rpc::ServerState& state, const security::Keyring& keyring, bool ready) {
  pipeline::Runner& runner = state.resources.runner;
  const admission::MemoryBudget::Stats memory = state.resources.memory.stats();
  return {
      .ready = ready,
      .threads = runner.executor().threads(),
      .open_calls = state.calls.size(),
      .queued_calls = memory.unread_unary_calls,
      .items_in_flight = state.resources.jobs,
      .items_awaiting_memory = memory.waiting - memory.unread_unary_calls - memory.unread_streams,
      .memory_held_bytes = memory.held_bytes,
      .memory_budget_bytes = runner.limits().memory_budget_bytes,
      .idle_buffer_bytes = runner.buffers().idle_bytes(),
      .scheduler = state.resources.scheduler.stats(),
      .plan_cache = runner.plans().stats(),
      .gpu = runner.executor().gpu_stats(),
      .credentials = keyring.stats()};
}

// After a second without events, gRPC 1.51's callback threads sleep for 100 ms at a time, and a
// request that arrives then waits (grpc/grpc#25169). Any callback method's call keeps them awake.
void KeepPollersAwake(grpc::GenericStub& stub) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kTick / 10);  // A busy server is awake.
  const grpc::Slice empty;
  const grpc::ByteBuffer request(&empty, 1);
  grpc::ByteBuffer reply;
  grpc::CompletionQueue queue;
  grpc::Status status;
  const auto call = stub.PrepareUnaryCall(&context, rpc::kHealthCheckMethod, request, &queue);
  call->StartCall();
  call->Finish(&reply, &status, nullptr);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
}

}  // namespace

struct Server::Impl {
  Impl(const ServerOptions& options, const ServerCallbacks& callbacks,
       std::unique_ptr<pipeline::Runner> job_runner, std::unique_ptr<security::Keyring> credentials)
      : runner(std::move(job_runner)),
        keyring(std::move(credentials)),
        spare_threads(admission::Scheduler::SpareThreadsFor(runner->executor().threads())),
        state(options, *runner, std::bind_front(&Impl::Launch, this)),
        monitor(state),
        service(state, *keyring),
        inference_service(state, *keyring),
        health_service(state, *keyring, {rpc::kServiceName, inference::kServiceName}),
        reflection_service(state, *keyring,
                           {rpc::kServiceName, inference::kServiceName, rpc::kHealthServiceName}) {
    state.resources.report = [this, on_report = callbacks.on_report](const job::Report& report) {
      if (metrics) metrics->Record(report);
      on_report(report);
    };
  }

  void Launch(admission::Scheduler::Where where, std::function<void()> task) {
    where == admission::Scheduler::Where::kPool ? runner->executor().Submit(std::move(task))
                                                : spare_threads.Submit(std::move(task));
  }

  Status ServeHttp() {
    if (state.options.metrics_listen.empty()) return {};
    metrics = std::make_unique<Metrics>(runner->executor().backend());
    HP_ASSIGN_OR_RETURN(http,
                        HttpServer::Start("--metrics-listen", state.options.metrics_listen,
                                          [this](std::string_view path) { return Page(path); }));
    metrics_address = http->address();
    return {};
  }

  // The probes take no lock, so load cannot delay them.
  HttpServer::Page Page(std::string_view path) {
    using Page = HttpServer::Page;
    if (path == "/livez") return {200, "ok\n"};
    if (path == "/readyz") return ready ? Page{200, "ok\n"} : Page{503, "not ready\n"};
    if (path != "/metrics") return {404, "try /metrics, /livez or /readyz\n"};
    return {200, metrics->Render(ReadLevels(state, *keyring, ready)), Metrics::kContentType};
  }

  Status ServeGrpc() {
    addresses = state.options.listen;
    grpc::ServerBuilder builder;
    ConfigureTransport(state, builder);
    builder.RegisterService(&service);
    builder.RegisterService(&inference_service);
    builder.RegisterService(&health_service);
    builder.RegisterService(&reflection_service);
    std::vector<int> ports(addresses.size());
    for (size_t i = 0; i < addresses.size(); ++i) {
      builder.AddListeningPort(addresses[i], rpc::NewCredentials(*keyring), &ports[i]);
    }
    server = builder.BuildAndStart();
    if (!server) return InvalidOption("--listen: an address is taken, or is given twice");
    for (size_t i = 0; i < addresses.size(); ++i) addresses[i] = WithPort(addresses[i], ports[i]);
    ticker = std::thread([this, channel = server->InProcessChannel({})] { Tick(channel); });
    ready = true;
    return {};
  }

  void Tick(const std::shared_ptr<grpc::Channel>& channel) {
    grpc::GenericStub stub(channel);
    const std::future<void> until = stopped.get_future();
    bool drained = false;
    while (until.wait_for(kTick) == std::future_status::timeout) {
      state.Tick();
      if (const std::lock_guard lock(draining_mutex); !draining) {
        KeepPollersAwake(stub);
        continue;
      }
      // Idle connections would make the drain last until its timeout. They are closed one tick
      // after the last call ends, by when its final bytes have been sent.
      if (drained) grpc_server_cancel_all_calls(server->c_server());
      drained = state.calls.size() == 0;
    }
  }

  void Shutdown() {
    if (const std::lock_guard lock(draining_mutex); std::exchange(draining, true)) return;
    ready = false;
    state.calls.Drain();
    server->Shutdown(std::chrono::system_clock::now() + state.options.drain_timeout);
    stopped.set_value();
    ticker.join();
    state.resources.users.Wait();
  }

  const std::unique_ptr<pipeline::Runner> runner;
  const std::unique_ptr<security::Keyring> keyring;
  admission::ThreadPool spare_threads;
  rpc::ServerState state;
  rpc::MemoryMonitor monitor;
  rpc::ResizerService service;
  inference::Service inference_service;
  rpc::HealthService health_service;
  rpc::ReflectionService reflection_service;
  std::unique_ptr<Metrics> metrics;
  std::atomic<bool> ready = false;
  std::unique_ptr<HttpServer> http;
  std::unique_ptr<grpc::Server> server;
  std::vector<std::string> addresses;
  std::string metrics_address;
  std::mutex draining_mutex;  // The ticker's in-process call must not overlap shutdown.
  bool draining = false;
  std::promise<void> stopped;
  std::thread ticker;
};

StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options,
                                                const ServerCallbacks& callbacks) {
  HP_ASSIGN_OR_RETURN(std::unique_ptr<pipeline::Runner> runner,
                      pipeline::Runner::Create(options.job));
  for (const std::string& address : options.listen) {
    HP_RETURN_IF_ERROR(CheckCanListen("--listen", address));
  }
  rpc::PinGrpcRuntime();
  HP_ASSIGN_OR_RETURN(auto keyring, security::Keyring::Open(options.security, callbacks.on_reload));
  auto impl = std::make_unique<Impl>(options, callbacks, std::move(runner), std::move(keyring));
  HP_RETURN_IF_ERROR(impl->ServeHttp());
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
  pipeline::Runner& runner = *impl_->runner;
  return Concat("halfpixel ", HALFPIXEL_VERSION, ": ", runner.executor().backend(), ", ",
                runner.executor().threads(), " threads, memory budget ",
                runner.limits().memory_budget_bytes / kMiB, " MiB");
}

}  // namespace halfpixel
