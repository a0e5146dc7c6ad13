#include "server/log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "server/library_logs.h"
#include "server/rpc/traceparent.h"

namespace halfpixel {
namespace {

using Fields = nlohmann::ordered_json;

constexpr size_t kMaxQueuedLines = 4096;
constexpr size_t kMaxTextBytes = 2000;
constexpr int kLinesPerSecond = 100;

// Limits the rate of one kind of log line, since clients can cause any number of them.
class Throttle {
 public:
  // The number of lines dropped since the last one, or nothing if this one must be dropped too.
  std::optional<int64_t> Pass() {
    const std::lock_guard lock(mutex_);
    if (const auto now = job::Clock::now(); now >= renewal_) {
      renewal_ = now + std::chrono::seconds(1);
      allowed_ = kLinesPerSecond;
    }
    if (allowed_ == 0) {
      ++skipped_;
      return std::nullopt;
    }
    --allowed_;
    return std::exchange(skipped_, 0);
  }

 private:
  std::mutex mutex_;
  job::Clock::time_point renewal_;
  int allowed_ = 0;
  int64_t skipped_ = 0;
};

struct State {
  LogLevel least = LogLevel::kInfo;
  std::mutex mutex;
  std::shared_ptr<spdlog::details::thread_pool> writer;
  std::shared_ptr<spdlog::logger> logger;
  Throttle failures;
  Throttle successes;
  Throttle libraries;
};

// Never destroyed: gRPC's threads may log while the process exits.
State& state = *new State;

// Escaping all but printable ASCII keeps a client's text from starting a line or moving a cursor.
void Write(LogLevel level, std::string_view message, const Fields& fields) {
  Fields line = {{"level", kLogLevelNames[static_cast<int>(level)]},
                 {"message", message.substr(0, kMaxTextBytes)}};
  line.update(fields);
  const std::string text = line.dump(-1, ' ', true, Fields::error_handler_t::replace);
  const std::lock_guard lock(state.mutex);
  if (state.logger) state.logger->info("{}", std::string_view(text).substr(1));
}

template <typename AddFields>
void WriteThrottled(Throttle& throttle, LogLevel level, std::string_view message, AddFields add) {
  if (level < state.least) return;
  const std::optional<int64_t> skipped = state.least == LogLevel::kDebug ? 0 : throttle.Pass();
  if (!skipped) return;
  Fields fields = Fields::object();
  add(fields);
  if (*skipped > 0) fields["skipped"] = *skipped;
  Write(level, message, fields);
}

// A library's errors, such as a failed handshake, mostly come from clients, so they are warnings.
void LogForLibrary(const char* library, LibrarySeverity severity, std::string_view message) {
  if (severity == LibrarySeverity::kFatal) {
    Log(LogLevel::kError, message);
    return FinishLog();
  }
  const LogLevel level = severity == LibrarySeverity::kError ? LogLevel::kWarning : LogLevel::kInfo;
  WriteThrottled(state.libraries, level, message,
                 [&](Fields& fields) { fields["library"] = library; });
}

void Describe(const job::Report& report, Fields& fields) {
  const auto add = [&](const char* name, std::string_view text) {
    if (!text.empty()) fields[name] = text.substr(0, kMaxTextBytes);
  };
  add("id", report.id);
  add("traceparent", report.caller.traceparent);
  add("peer", report.caller.peer);
  add("code", StatusCodeName(report.status.code()));
  add("reason", report.status.reason());
  add("error", report.status.message());
  if (!report.status.ok()) return;
  const auto milliseconds = [](std::chrono::nanoseconds time) {
    return std::chrono::round<std::chrono::microseconds>(time).count() / 1000.0;
  };
  fields["input_bytes"] = report.input_bytes;
  fields["output_bytes"] = report.output_bytes;
  fields["total_ms"] = milliseconds(report.timings.total);
  fields["queue_ms"] = milliseconds(report.timings.queue);
}

}  // namespace

void StartLog(LogLevel least) {
  state.least = least;
  state.writer = std::make_shared<spdlog::details::thread_pool>(kMaxQueuedLines, 1);
  state.logger = std::make_shared<spdlog::async_logger>(
      "", std::make_shared<spdlog::sinks::stderr_sink_mt>(), state.writer,
      spdlog::async_overflow_policy::overrun_oldest);
  state.logger->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ",%v)",
                            spdlog::pattern_time_type::utc);
  RedirectLibraryLogs(LogForLibrary);
}

void FinishLog() {
  std::shared_ptr<spdlog::details::thread_pool> writer;  // Joined after the lock is released.
  const std::lock_guard lock(state.mutex);
  state.logger.reset();
  writer = std::move(state.writer);
}

void Log(LogLevel level, std::string_view message) {
  if (level >= state.least) Write(level, message, Fields::object());
}

void Log(const job::Report& report) {
  const auto describe = [&](Fields& fields) { Describe(report, fields); };
  if (report.status.ok()) {
    const bool sampled = rpc::IsSampled(report.caller.traceparent);
    return WriteThrottled(state.successes, sampled ? LogLevel::kInfo : LogLevel::kDebug,
                          "item done", describe);
  }
  const bool our_fault = report.status.code() == StatusCode::kInternal;
  WriteThrottled(state.failures, our_fault ? LogLevel::kError : LogLevel::kWarning,
                 report.is_item ? "item failed" : "call failed", describe);
}

}  // namespace halfpixel
