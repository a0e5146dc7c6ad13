#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "halfpixel/pipeline_options.h"
#include "server/security/options.h"

namespace halfpixel {

// Such as "--max-boxes" for "max_boxes".
inline std::string FlagOfLimit(std::string_view field) {
  if (field == "memory_budget_bytes") return "--memory-budget";
  std::string flag = "--" + std::string(field);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
}

// docs/server.md describes each.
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
};

}  // namespace halfpixel
