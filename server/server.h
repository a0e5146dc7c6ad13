#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "halfpixel/pipeline_options.h"
#include "halfpixel/status.h"
#include "server/job/report.h"
#include "server/security/options.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace halfpixel {

// The defaults give a server for use in process: no ports and no metrics.
// docs/server.md describes each option.
// Such as "--max-boxes" for "max_boxes".
inline std::string FlagOfLimit(std::string_view field) {
  if (field == "memory_budget_bytes") return "--memory-budget";
  std::string flag = "--" + std::string(field);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
}

struct ServerOptions {
  std::vector<std::string> listen;  // Each "HOST:PORT" or "unix:PATH". Port 0 picks a free one.
  std::string metrics_listen;       // "HOST:PORT", or empty.
  PipelineOptions job{.threads = 0, .max_idle_bytes = kGiB, .limits = {.name_of = FlagOfLimit}};
  security::Options security;  // TLS is for `listen`. Tokens are for every call.

  int64_t max_message_bytes = 64 * kMiB;
  int max_queued_calls = 1024;
  int max_streams = 1024;
  bool bdp_probe = false;
  std::chrono::milliseconds stall_timeout = std::chrono::seconds(5);
  std::chrono::milliseconds stream_idle_timeout = std::chrono::minutes(5);
  std::chrono::milliseconds stream_age = std::chrono::minutes(5);
  std::chrono::milliseconds drain_timeout = std::chrono::seconds(25);

  // Gives freed pages back whenever the process outgrows its size at the start plus the budget.
  bool guards_process_memory = false;

  // Each is called on any thread.
  std::function<void(const job::Report&)> on_report = [](const job::Report&) {};
  security::OnReload on_reload = [](const char*, const Status&) {};
};

// The whole service. It prints nothing.
class Server {
 public:
  // Returns once it is serving. Fails, naming the option, on a wrong one or on a taken port.
  static StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);

  // Calls Shutdown.
  ~Server();

  // Refuses new items, finishes those begun within the drain time, and stops serving.
  void Shutdown();

  // A channel to this server that uses no socket. Start no call on it once Shutdown has been
  // called: gRPC 1.51 crashes.
  std::shared_ptr<grpc::Channel> InProcessChannel();

  // As in the options, with the ports that were bound.
  const std::vector<std::string>& addresses() const;
  const std::string& metrics_address() const;

  // From loading the operator's recipes.
  const std::vector<std::string>& warnings() const;

  // Such as "halfpixel 0.1.0: avx2, 8 threads, memory budget 2048 MiB".
  std::string Summary() const;

 private:
  struct Impl;
  explicit Server(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace halfpixel
