#include "server/rpc/server_state.h"

#include <algorithm>
#include <utility>

#include "proto/transport/parse.h"
#include "server/admission/policy.h"
#include "server/rpc/call.h"

namespace halfpixel::rpc {
namespace {

using admission::CallLimit;

// An eighth is kept for clients that have few calls.
CallLimit AtMost(int64_t calls) { return {calls - calls / 8, calls}; }
CallLimit AtLeast(int64_t calls) { return {calls, calls + calls / 8}; }

}  // namespace

bool OpenCalls::Add(const std::shared_ptr<Call>& call) {
  const std::lock_guard lock(mutex_);
  calls_.emplace(call.get(), call);
  return draining_;
}

void OpenCalls::Remove(Call* call) {
  const std::lock_guard lock(mutex_);
  calls_.erase(call);
}

int64_t OpenCalls::size() const {
  const std::lock_guard lock(mutex_);
  return std::ssize(calls_);
}

void OpenCalls::Tick() {
  for (const std::shared_ptr<Call>& call : Snapshot()) call->Tick();
}

void OpenCalls::ShedReads(bool is_severe) {
  const auto candidates = std::make_shared<std::atomic<int>>(0);
  for (const std::shared_ptr<Call>& call : Snapshot()) {
    call->ShedRead(is_severe, [candidates] { return (*candidates)++ % 2 == 0; });
  }
}

void OpenCalls::Drain() {
  {
    const std::lock_guard lock(mutex_);
    draining_ = true;
  }
  for (const std::shared_ptr<Call>& call : Snapshot()) call->Drain();
}

std::vector<std::shared_ptr<Call>> OpenCalls::Snapshot() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Call>> calls;
  calls.reserve(calls_.size());
  for (const auto& entry : calls_) calls.push_back(entry.second);
  return calls;
}

ServerState::ServerState(const ServerOptions& options, pipeline::Runner& runner,
                         admission::Scheduler::Launch launch)
    : options(options),
      resources(runner, std::move(launch)),
      max_items_in_flight(2 * runner.executor().threads() + 4),
      max_item_bytes(MaxItemBytes(runner.limits().max_boxes)),
      whole_message_bytes(
          std::min(options.max_message_bytes, resources.memory.share(admission::Stage::kUnary))),
      unary_calls(AtLeast(max_items_in_flight + options.max_queued_calls)),
      streams(AtMost(options.max_streams)),
      unread_calls(
          AtMost(resources.memory.share(admission::Stage::kUnread) / admission::kUnreadCallBytes)) {
}

void ServerState::Tick() {
  resources.memory.Tick();
  calls.Tick();
}

}  // namespace halfpixel::rpc
