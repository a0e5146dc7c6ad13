#include <pthread.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <cstdlib>
#include <exception>
#include <initializer_list>
#include <iostream>

#include "server/codec/codec.h"
#include "server/flags.h"
#include "server/server.h"

namespace halfpixel {
namespace {

sigset_t SignalSet(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

void LogStart(const Server& server) {
  spdlog::info("{}", server.Summary());
  for (const std::string& warning : server.warnings()) spdlog::warn("{}", warning);
  for (const std::string& address : server.addresses()) spdlog::info("listening on {}", address);
  if (!server.metrics_address().empty()) {
    spdlog::info("metrics on http://{}/metrics", server.metrics_address());
  }
  spdlog::info("ready");
}

int Serve(const ServerOptions& options) {
  // Blocked before any thread starts, so that only sigwait receives them.
  const sigset_t stop_signals = SignalSet({SIGINT, SIGTERM});
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("halfpixel"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);

  if (const Status opencv = codec::PreloadOpenCv(); !opencv.ok()) {
    spdlog::warn("{}", opencv.message());
  }
  StatusOr<std::unique_ptr<Server>> server = Server::Start(options);
  if (!server.ok()) {
    spdlog::error("{}", server.status().message());
    return 2;
  }
  LogStart(**server);

  int signal = 0;
  sigwait(&stop_signals, &signal);
  spdlog::info("draining");
  const sigset_t interrupt = SignalSet({SIGINT});  // Another Ctrl-C does not wait.
  pthread_sigmask(SIG_UNBLOCK, &interrupt, nullptr);
  (*server)->Shutdown();
  spdlog::info("stopped");
  // Nothing is left to save, and destroying the metrics listener would wait out its 2 s poll.
  std::quick_exit(0);
}

}  // namespace
}  // namespace halfpixel

int main(int argc, char** argv) try {
  const auto parsed = halfpixel::ParseFlags(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  return halfpixel::Serve(std::get<halfpixel::ServerOptions>(parsed));
} catch (const std::exception& error) {
  std::cerr << "halfpixel-server: " << error.what() << '\n';
  return 1;
}
