// The server's log: one JSON object a line, on standard error. Thread-safe.
#pragma once

#include <string_view>

#include "server/job/report.h"

namespace halfpixel {

enum class LogLevel { kDebug, kInfo, kWarning, kError };
inline constexpr std::string_view kLogLevelNames[] = {"debug", "info", "warning", "error"};

// Takes over gRPC's and protobuf's logs too. Lines are written by a thread of their own, and
// dropped if they pile up, so that a blocked pipe stops no item.
void StartLog(LogLevel least);

// Waits until all lines are written. Later ones are dropped.
void FinishLog();

void Log(LogLevel level, std::string_view message);

// Failures are warnings. A success is info if its trace is sampled, and otherwise debug.
void Log(const job::Report& report);

}  // namespace halfpixel
