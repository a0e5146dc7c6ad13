#include "server/library_logs.h"

#include <google/protobuf/stubs/common.h>
#include <grpc/support/log.h>
#include <grpcpp/version_info.h>

#include <string>

// Each library had a hook of its own before it moved to Abseil's log.
#define HALFPIXEL_GRPC_USES_ABSEIL_LOG (GRPC_CPP_VERSION_MAJOR > 1 || GRPC_CPP_VERSION_MINOR >= 65)
#define HALFPIXEL_PROTOBUF_USES_ABSEIL_LOG (GOOGLE_PROTOBUF_VERSION >= 4022000)

#if HALFPIXEL_GRPC_USES_ABSEIL_LOG || HALFPIXEL_PROTOBUF_USES_ABSEIL_LOG
#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_sink.h>
#include <absl/log/log_sink_registry.h>
#endif
#if !HALFPIXEL_PROTOBUF_USES_ABSEIL_LOG
#include <google/protobuf/stubs/logging.h>
#endif

namespace halfpixel {

void RedirectLibraryLogs(LibraryLog log) {
  using enum LibrarySeverity;
  static const LibraryLog kLog = log;

#if HALFPIXEL_GRPC_USES_ABSEIL_LOG || HALFPIXEL_PROTOBUF_USES_ABSEIL_LOG
  struct Sink : absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      const absl::LogSeverity level = entry.log_severity();
      const bool is_protobuf = entry.source_filename().find("protobuf") != std::string::npos;
      kLog(is_protobuf ? "protobuf" : "grpc",
           level == absl::LogSeverity::kFatal  ? kFatal
           : level == absl::LogSeverity::kInfo ? kInfo
                                               : kError,
           std::string(entry.text_message()));
    }
  };
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
  absl::AddLogSink(new Sink);  // Never destroyed: gRPC's threads may log while the process exits.
#endif

#if !HALFPIXEL_GRPC_USES_ABSEIL_LOG
  gpr_set_log_function([](gpr_log_func_args* line) {
    const std::string_view message = line->message;
    if (message.starts_with("assertion failed")) return kLog("grpc", kFatal, message);
    kLog("grpc", line->severity == GPR_LOG_SEVERITY_ERROR ? kError : kInfo, message);
  });
#endif

#if !HALFPIXEL_PROTOBUF_USES_ABSEIL_LOG
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel level, const char*, int, const std::string& message) {
        kLog("protobuf", level >= google::protobuf::LOGLEVEL_WARNING ? kError : kInfo, message);
      });
#endif
}

}  // namespace halfpixel
