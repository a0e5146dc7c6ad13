#include "loadtest/load/driver.h"

#include <sys/prctl.h>

#include <algorithm>
#include <condition_variable>
#include <ctime>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <utility>

#include "loadtest/load/stream_call.h"
#include "loadtest/load/unary_call.h"

namespace halfpixel::load {
namespace {

constexpr auto kStopPoll = std::chrono::milliseconds(100);
// Streams are read to their end, as a second answer could follow the last item's first.
constexpr auto kClosingTime = std::chrono::seconds(2);
// gRPC ends a cancelled call only after its write, which on a blocked connection is never.
constexpr auto kCancellingTime = std::chrono::seconds(1);

// One thread takes gRPC's completions. Another keeps the time, because gRPC's own timers are up
// to 2 ms late, which would count as the server's latency.
class Driver : public std::enable_shared_from_this<Driver> {
 public:
  explicit Driver(Load load) : session_{std::move(load)}, streams_(session_.load.streams) {}

  Figures Run(const std::atomic<bool>& stop) {
    std::thread completions([self = shared_from_this()] { self->TakeCompletions(); });
    KeepTime(stop);
    if (EndCalls()) {
      session_.queue.Shutdown();
      completions.join();
    } else {
      completions.detach();  // It keeps the calls, and the samples that gRPC is still sending.
    }
    return session_.ledger.figures();
  }

 private:
  void TakeCompletions() {
    void* tag = nullptr;
    for (bool ok = false; session_.queue.Next(&tag, &ok);) {
      const std::lock_guard lock(mutex_);
      if (abandoned_) continue;
      const Handler handler = *static_cast<Handler*>(tag);  // It may destroy its call.
      handler(ok);
      Advance();
      if (session_.ledger.finished() || session_.ledger.NextEvent() < alarm_) changed_.notify_one();
    }
  }

  void KeepTime(const std::atomic<bool>& stop) {
    prctl(PR_SET_TIMERSLACK, 1);
    std::unique_lock lock(mutex_);
    for (Advance(); !session_.ledger.finished(); Advance()) {
      alarm_ = std::min(session_.ledger.NextEvent(), Clock::now() + kStopPoll);
      changed_.wait_until(lock, alarm_);
      if (stop) session_.ledger.Stop();
    }
  }

  // Unary calls that are still open have timed out, and need no cancelling. Returns false if some
  // calls had to be abandoned.
  bool EndCalls() {
    const auto all_ended = [this] {
      return calls_.empty() &&
             std::count(streams_.begin(), streams_.end(), nullptr) == std::ssize(streams_);
    };
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, kClosingTime, all_ended)) return true;
    for (const std::unique_ptr<StreamCall>& stream : streams_) {
      if (stream) stream->Cancel();
    }
    abandoned_ = !changed_.wait_for(lock, kCancellingTime, all_ended);
    return !abandoned_;
  }

  void Advance() {
    session_.ledger.Advance();
    streams_.empty() ? StartCalls() : FeedStreams();
  }

  void StartCalls() {
    while (const std::optional<int64_t> item = session_.ledger.Take()) {
      auto call = std::make_unique<UnaryCall>(session_, *item, turn_++,
                                              [this](UnaryCall* ended) { calls_.erase(ended); });
      calls_[call.get()] = std::move(call);
    }
  }

  // Streams take turns, and none has over its share of the items, so a slow one cannot hoard them.
  void FeedStreams() {
    const int64_t count = std::ssize(streams_);
    const int64_t share = (session_.load.schedule.concurrency + count - 1) / count;
    const int64_t first = turn_;
    for (int64_t turn = first; turn < first + count; ++turn) {
      std::unique_ptr<StreamCall>& stream = streams_[turn % count];
      if (stream && stream->ended()) stream.reset();
      if (stream && !stream->CanSend()) continue;
      if (stream && session_.ledger.finished()) stream->Close();
      if (stream && stream->unanswered() >= share) continue;
      const std::optional<int64_t> item = session_.ledger.Take();
      if (!item) continue;
      if (stream) {
        stream->Send(*item);
      } else {
        stream = std::make_unique<StreamCall>(session_, turn % count, *item);
      }
      turn_ = turn + 1;
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Clock::time_point alarm_;
  Session session_;
  std::unordered_map<UnaryCall*, std::unique_ptr<UnaryCall>> calls_;
  std::vector<std::unique_ptr<StreamCall>> streams_;  // Null until there is an item to send.
  int64_t turn_ = 0;
  bool abandoned_ = false;
};

}  // namespace

Figures Drive(Load load, const std::atomic<bool>& stop) {
  const std::clock_t cpu_before = std::clock();
  Figures figures = std::make_shared<Driver>(std::move(load))->Run(stop);
  figures.cpu_seconds = static_cast<double>(std::clock() - cpu_before) / CLOCKS_PER_SEC;
  return figures;
}

}  // namespace halfpixel::load
