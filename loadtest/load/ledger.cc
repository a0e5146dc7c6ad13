#include "loadtest/load/ledger.h"

#include <algorithm>

namespace halfpixel::load {
namespace {

// Without it, a closed loop would fail items as fast as it can count while the server is away.
constexpr auto kPauseWhenUnreachable = std::chrono::milliseconds(10);

Clock::duration ToDuration(double seconds) {
  constexpr double kLongestSeconds = 1e9;  // Still fits in nanoseconds.
  return std::chrono::duration_cast<Clock::duration>(Seconds(std::min(seconds, kLongestSeconds)));
}

}  // namespace

Ledger::Ledger(const Schedule& schedule)
    : schedule_(schedule), timeout_(ToDuration(schedule.timeout)) {}

std::optional<int64_t> Ledger::Take() {
  if (ready_.empty()) return std::nullopt;
  return ready_.extract(ready_.begin()).value();
}

void Ledger::Succeed(int64_t item, int64_t input_bytes, int64_t output_bytes) {
  const auto found = open_.find(item);
  if (found == open_.end()) return;
  ++figures_.ok;
  figures_.input_bytes += input_bytes;
  figures_.output_bytes += output_bytes;
  figures_.latencies.Add(Clock::now() - found->second.planned);
  End(item);
}

void Ledger::Fail(int64_t item, const Status& error) {
  const auto found = open_.find(item);
  if (found == open_.end()) return;
  const bool may_retry = schedule_.retry || error.reason() == "MOVE_ON";
  if (const auto pause = may_retry ? found->second.retries.PauseAfter(error) : std::nullopt) {
    ++figures_.resent[error.reason()];
    paused_.emplace(Clock::now() + *pause, item);
    return;
  }
  if (error.reason() == "UNREACHABLE") not_before_ = Clock::now() + kPauseWhenUnreachable;
  CountError(error);
  End(item);
}

void Ledger::CountError(const Status& error) {
  ErrorCount& entry = figures_.errors[error.reason()];
  if (entry.count++ == 0) entry.first = error;
}

void Ledger::Advance() {
  const Clock::time_point now = Clock::now();
  for (; !paused_.empty() && paused_.begin()->first <= now; paused_.erase(paused_.begin())) {
    if (open_.contains(paused_.begin()->second)) ready_.insert(paused_.begin()->second);
  }
  while (true) {
    if (!open_.empty() && Deadline(open_.begin()->first) <= now) {
      Fail(open_.begin()->first,
           {StatusCode::kDeadlineExceeded, "TIMEOUT", "no answer within --timeout"});
      continue;
    }
    const std::optional<Clock::time_point> start = NextStart();
    if (!start || *start > now || !HasRoom()) return;
    open_[figures_.items].planned = schedule_.rate ? *start : now;
    ready_.insert(figures_.items++);
  }
}

Clock::time_point Ledger::NextEvent() const {
  Clock::time_point next = Clock::time_point::max();
  if (HasRoom()) next = NextStart().value_or(next);
  if (!open_.empty()) next = std::min(next, Deadline(open_.begin()->first));
  if (!paused_.empty()) next = std::min(next, paused_.begin()->first);
  return next;
}

std::optional<Clock::time_point> Ledger::NextStart() const {
  if (stopped_ || figures_.items == schedule_.count) return std::nullopt;
  const Clock::time_point start =
      schedule_.rate ? start_ + ToDuration(figures_.items / *schedule_.rate) : not_before_;
  const Clock::time_point begins = schedule_.rate ? start : std::max(start, Clock::now());
  if (schedule_.seconds && begins >= start_ + ToDuration(*schedule_.seconds)) return std::nullopt;
  return start;
}

void Ledger::End(int64_t item) {
  open_.erase(item);
  ready_.erase(item);
  figures_.seconds = Seconds(Clock::now() - start_).count();
}

}  // namespace halfpixel::load
