#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "server/admission/call_limit.h"
#include "server/job/resources.h"
#include "server/options.h"

namespace halfpixel::rpc {

class Call;

// Keeps the open calls alive, and passes on events that concern them all. Thread-safe.
class OpenCalls {
 public:
  // Returns whether the server is stopping.
  bool Add(const std::shared_ptr<Call>& call);
  void Remove(Call* call);
  int64_t size() const;

  void Tick();

  // Ends half of the calls whose read could be larger than its reservation. gRPC does not say which
  // of them are. Ending all would keep those with large messages from ever getting through.
  // Unless `is_severe`, it spares those whose last message was small.
  void ShedReads(bool is_severe);

  // Tells every call, and any that come later, that the server is stopping.
  void Drain();

 private:
  std::vector<std::shared_ptr<Call>> Snapshot() const;

  mutable std::mutex mutex_;
  std::unordered_map<Call*, std::shared_ptr<Call>> calls_;
  bool draining_ = false;
};

// What all calls share. Wait for `resources.users` before destroying it.
struct ServerState {
  ServerState(const ServerOptions& options, pipeline::Runner& runner,
              admission::Scheduler::Launch launch);

  // Lets each call check its timeouts. Call it a few times a second.
  void Tick();

  const ServerOptions options;
  job::Resources resources;
  // Enough items to keep every thread busy while the next ones arrive.
  const int max_items_in_flight;
  const int64_t max_item_bytes;  // For Parse.
  // What is reserved for reading a message that may be of any size.
  const int64_t whole_message_bytes;
  admission::CallLimit unary_calls;
  admission::CallLimit streams;
  admission::CallLimit unread_calls;  // Of either kind.
  // Whether the process uses under half of the budget, whatever is reserved.
  std::atomic<bool> memory_is_plentiful = true;
  OpenCalls calls;
};

}  // namespace halfpixel::rpc
