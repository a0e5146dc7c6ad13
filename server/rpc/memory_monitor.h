#pragma once

#include <stop_token>
#include <thread>

#include "server/rpc/server_state.h"

namespace halfpixel::rpc {

// Measures the process on a thread of its own. That finds the memory that no reservation counts:
// freed pages, and messages that turn out larger than what was reserved for them.
class MemoryMonitor {
 public:
  explicit MemoryMonitor(ServerState& server);

 private:
  void Watch(const std::stop_token& stop);

  ServerState& server_;
  std::jthread thread_;
};

}  // namespace halfpixel::rpc
