#include "server/job/workshop.h"

#include <algorithm>
#include <utility>

namespace halfpixel::job {
namespace {

// An item's time runs from its admission, so more would only be admitted to time out.
Admission::Work BacklogOfAThread(const pipeline::Runner& runner) {
  return Admission::Work(runner.limits().item_timeout) / 8;
}

}  // namespace

Workshop::Workshop(pipeline::Runner& runner)
    : runner(runner),
      memory(runner.limits().memory_budget_bytes,
             BacklogOfAThread(runner) * runner.executor().threads()),
      scheduler(runner.executor().threads(), [&runner](std::function<void()> task) {
        runner.executor().Submit(std::move(task));
      }) {
  auto deserted = std::make_shared<std::promise<void>>();
  deserted_ = deserted->get_future();
  own_pass_ = Pass(this, [deserted](void* /*workshop*/) { deserted->set_value(); });
  passes_ = own_pass_;
}

void Workshop::Close() {
  own_pass_.reset();
  deserted_.wait();
}

// Short items are bounded by the number that calls may have in flight. However long the others
// are, each thread gets one.
Admission::Work Workshop::WorkOf(Scheduler::Cost cost) const {
  constexpr auto kShort = std::chrono::milliseconds(100);
  return cost < kShort ? Admission::Work{} : std::min(cost, BacklogOfAThread(runner));
}

std::chrono::nanoseconds Workshop::TimeoutOf(std::optional<std::chrono::nanoseconds> asked) const {
  const std::chrono::nanoseconds longest = runner.limits().item_timeout;
  return std::min(asked.value_or(longest), longest);
}

void Workshop::MakeRoom(int64_t bytes, int64_t in_place) {
  if (heap && bytes > memory.capacity() / kGuardedShare) heap->MakeRoom(bytes - in_place);
}

}  // namespace halfpixel::job
