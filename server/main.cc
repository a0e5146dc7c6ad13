#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <future>
#include <initializer_list>
#include <iostream>

#include "core/base/errors.h"
#include "core/codec/codec.h"
#include "core/pipeline/resources.h"
#include "server/address.h"
#include "server/flags.h"
#include "server/job/heap.h"
#include "server/log.h"
#include "server/server.h"

namespace halfpixel {
namespace {

sigset_t SignalSet(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

void LogReload(const char* kind, const Status& outcome) {
  if (outcome.ok()) return Log(LogLevel::kInfo, Concat("reloaded ", kind));
  Log(LogLevel::kError, Concat("keeping the old ", kind, ": ", outcome.message()));
}

void LogStart(const Server& server, const security::Options& security) {
  Log(LogLevel::kInfo, server.Summary());
  for (const std::string& warning : server.warnings()) Log(LogLevel::kWarning, warning);
  for (const std::string& address : server.addresses()) {
    Log(LogLevel::kInfo, "listening on " + address);
    if (security.cert_file.empty() && !IsLocal(address)) {
      Log(LogLevel::kWarning, address + " is open to other machines without TLS");
    }
  }
  if (!server.metrics_address().empty()) {
    Log(LogLevel::kInfo, Concat("metrics on http://", server.metrics_address(), "/metrics"));
  }
  Log(LogLevel::kInfo, "ready");
}

// An encoder cannot be interrupted, and the log's pipe may be blocked. Neither may keep the process
// past the drain time. The last part of that time is for telling clients and closing down.
void Stop(std::unique_ptr<Server> server, std::chrono::milliseconds drain_timeout) {
  const std::future<void> stopped = std::async(std::launch::async, [&] {
    server.reset();
    Log(LogLevel::kInfo, "stopped");
    FinishLog();
  });
  if (stopped.wait_for(drain_timeout) == std::future_status::timeout) std::_Exit(0);
}

int Serve(Flags flags) {
  ServerOptions& options = flags.server;
  pipeline::FillInDefaults(options.job);
  job::TuneMalloc(options.job.limits.memory_budget_bytes, options.job.threads);
  // Blocked before any thread starts, so that only sigwait receives them.
  const sigset_t stop_signals = SignalSet({SIGINT, SIGTERM});
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  StartLog(flags.log_level);

  if (const Status opencv = codec::PreloadOpenCv(); !opencv.ok()) {
    Log(LogLevel::kWarning, opencv.message());
  }
  const std::chrono::milliseconds drain_timeout = options.drain_timeout;
  options.drain_timeout -= std::min(drain_timeout / 10, std::chrono::milliseconds(500));
  StatusOr<std::unique_ptr<Server>> server =
      Server::Start(options, {[](const job::Report& report) { Log(report); }, LogReload});
  if (!server.ok()) {
    Log(LogLevel::kError, server.status().message());
    FinishLog();
    return 2;
  }
  LogStart(**server, options.security);

  int signal = 0;
  sigwait(&stop_signals, &signal);
  Log(LogLevel::kInfo, "draining");
  const sigset_t interrupt = SignalSet({SIGINT});  // Another Ctrl-C does not wait.
  pthread_sigmask(SIG_UNBLOCK, &interrupt, nullptr);
  Stop(*std::move(server), drain_timeout);
  return 0;
}

}  // namespace
}  // namespace halfpixel

int main(int argc, char** argv) try {
  const auto parsed = halfpixel::ParseFlags(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  return halfpixel::Serve(std::get<halfpixel::Flags>(parsed));
} catch (const std::exception& error) {
  std::cerr << "halfpixel-server: " << error.what() << '\n';
  return 1;
}
