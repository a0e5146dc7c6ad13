// Calls and their jobs, with the real pipeline, on a clock that the test moves.
#include <gtest/gtest.h>

#include <atomic>
#include <deque>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "server/admission/thread_pool.h"
#include "server/rpc/stream_call.h"
#include "server/rpc/unary_call.h"
#include "tests/server/rpc/fake_connection.h"

namespace halfpixel::rpc {
namespace {

using namespace std::chrono_literals;

// Repeats each byte of a row `factor` times, down a column.
v1::Item Repeating(int64_t bytes, float factor) {
  v1::Item item;
  item.mutable_tensor()->set_dtype(v1::DATA_TYPE_UINT8);
  for (const int64_t length : {int64_t{1}, bytes}) item.mutable_tensor()->add_shape(length);
  for (const float scale : {factor, 1.F}) item.mutable_recipe()->mutable_onnx()->add_scales(scale);
  return item;
}

v1::ResizeRequest Unary(const std::string& data, float factor = 2) {
  v1::ResizeRequest request;
  *request.mutable_item() = Repeating(std::ssize(data), factor);
  request.set_data(data);
  return request;
}

// The first message of an item, with `sent` of its bytes.
v1::ResizeStreamRequest Streamed(const std::string& data, float factor = 2,
                                 size_t sent = std::string::npos) {
  v1::ResizeStreamRequest request;
  *request.mutable_start()->mutable_item() = Repeating(std::ssize(data), factor);
  request.mutable_start()->set_total_bytes(std::ssize(data));
  request.set_data(data.substr(0, sent));
  return request;
}

v1::ResizeStreamRequest Chunk(const std::string& data) {
  v1::ResizeStreamRequest request;
  request.set_data(data);
  return request;
}

// With this factor, a kilobyte takes over half of the budget.
constexpr float kLarge = 5000;
std::string Kilobyte() { return std::string(1000, 'x'); }

std::string FirstError(const FakeConnection& stream) {
  return stream.answers<v1::ResizeStreamResponse>().at(0).error().reason();
}

class CallTest : public testing::Test {
 protected:
  CallTest() {
    server.resources.now = [this] { return time.load(); };
  }

  ~CallTest() override {
    RunTasks();
    server.resources.users.Wait();
    EXPECT_EQ(server.resources.memory.stats().held_bytes, 0);
  }

  FakeConnection NewUnary(admission::ClientId client = 0) {
    return {NewResizeCall(server), client};
  }
  FakeConnection NewStream(admission::ClientId client = 0) {
    return {NewResizeStreamCall(server), client};
  }

  FakeConnection Call(const v1::ResizeRequest& request) {
    FakeConnection call = NewUnary();
    call.Send(request);
    return call;
  }

  // A stream whose half-sent item holds over half of the budget.
  FakeConnection HoldMemory() {
    FakeConnection stream = NewStream();
    stream.Send(Streamed(Kilobyte(), kLarge, 1));
    return stream;
  }

  void RunTasks() {
    for (; !tasks.empty(); tasks.pop_front()) tasks.front()();
  }

  void Pass(Clock::duration duration) {
    time = time.load() + duration;
    server.Tick();
  }

  static ServerOptions Options() {
    ServerOptions options{.max_queued_calls = 30, .stream_age = 1h};
    options.job.threads = 1;
    options.job.limits.memory_budget_bytes = 8 * kMiB;
    return options;
  }

  std::atomic<Clock::time_point> time = Clock::time_point(1h);
  const std::unique_ptr<pipeline::Runner> runner = *pipeline::Runner::Create(Options().job);
  std::deque<std::function<void()>> tasks;
  std::optional<admission::ThreadPool> threads;  // If set, it runs the tasks instead.
  ServerState server{Options(), *runner, [this](auto /*where*/, std::function<void()> task) {
                       threads ? threads->Submit(std::move(task))
                               : tasks.push_back(std::move(task));
                     }};
};

TEST(LagMeter, ATrickleFallsBehindAndABurstEarnsNoCredit) {
  LagMeter meter;
  Clock::time_point now;
  meter.SetWaiting(true, now);
  meter.Count(kGiB, now);
  for (int i = 0; i < 10; ++i) meter.Count(100'000, now += 1s);
  EXPECT_EQ(meter.Lag(1'000'000, now), 8s);
  meter.Count(20'000'000, now);
  EXPECT_EQ(meter.Lag(0, now), -10ms);
  meter.SetWaiting(false, now);
  EXPECT_EQ(meter.Lag(0, now + 100s), 0s);
}

TEST_F(CallTest, AUnaryCallIsAnswered) {
  const FakeConnection call = Call(Unary("abc"));
  RunTasks();
  EXPECT_EQ(call.outcome(), "OK");
  EXPECT_EQ(call.answers<v1::ResizeResponse>().at(0).data(0), "abcabc");
}

TEST_F(CallTest, AStreamedItemRunsWhenItsLastChunkHasCome) {
  FakeConnection stream = NewStream();
  stream.Send(Streamed("abc", 2, 1));
  stream.Send(Chunk("b"));
  EXPECT_TRUE(tasks.empty());
  stream.Send(Chunk("c"));
  stream.Close();
  RunTasks();
  EXPECT_EQ(stream.answers<v1::ResizeStreamResponse>().at(0).data(), "abcabc");
  EXPECT_EQ(stream.outcome(), "OK");
}

TEST_F(CallTest, AHalfSentItemTimesOutAndItsStreamGoesOn) {
  const FakeConnection stream = HoldMemory();
  Pass(59s);
  EXPECT_TRUE(stream.answers<v1::ResizeStreamResponse>().empty());
  Pass(1s);
  EXPECT_EQ(FirstError(stream), "TIMEOUT");
  EXPECT_EQ(stream.outcome(), "open");
}

TEST_F(CallTest, ASlowSenderIsCutOnlyOnceOthersNeedItsMemory) {
  const FakeConnection slow = HoldMemory();
  Pass(30s);
  EXPECT_EQ(slow.outcome(), "open");
  const FakeConnection other = Call(Unary(Kilobyte(), kLarge));
  Pass(1ms);
  RunTasks();
  EXPECT_EQ(slow.outcome(), "STALLED");
  EXPECT_EQ(other.outcome(), "OK");
}

TEST_F(CallTest, ATrickleCountsAsSlow) {
  FakeConnection slow = HoldMemory();
  const FakeConnection other = Call(Unary(Kilobyte(), kLarge));
  for (int second = 0; second < 6; ++second) {
    EXPECT_EQ(slow.outcome(), "open");
    slow.Send(Chunk("x"));
    Pass(1s);
  }
  EXPECT_EQ(slow.outcome(), "STALLED");
}

TEST_F(CallTest, AClientThatTakesNoAnswersIsCutAtTheIdleTimeout) {
  FakeConnection stream = NewStream();
  stream.SetTakesAnswers(false);
  stream.Send(Streamed("abc"));
  RunTasks();
  Pass(299s);
  EXPECT_EQ(stream.outcome(), "open");
  Pass(2s);
  EXPECT_EQ(stream.outcome(), "STALLED");
}

TEST_F(CallTest, AUnaryCallIsRefusedAfterWaitingForMemoryButAStreamWaitsOn) {
  FakeConnection running = Call(Unary(Kilobyte(), kLarge));
  const FakeConnection unary = Call(Unary(Kilobyte(), kLarge));
  FakeConnection stream = NewStream();
  stream.Send(Streamed(Kilobyte(), kLarge));
  stream.Close();
  Pass(59s);
  EXPECT_EQ(unary.outcome(), "open");
  Pass(2s);
  EXPECT_EQ(unary.outcome(), "OVERLOADED");
  RunTasks();
  EXPECT_EQ(FirstError(stream), "");
  EXPECT_EQ(stream.outcome(), "OK");
}

TEST_F(CallTest, OnlyTheCallersTimeoutCountsTheWaitForAThread) {
  FakeConnection first = NewStream();
  FakeConnection patient = NewStream();
  FakeConnection hurried = NewStream();
  first.Send(Streamed("a"));
  patient.Send(Streamed("b"));
  v1::ResizeStreamRequest request = Streamed("c");
  request.mutable_start()->mutable_timeout()->set_seconds(10);
  hurried.Send(request);
  Pass(100s);
  EXPECT_EQ(FirstError(hurried), "TIMEOUT");
  RunTasks();
  EXPECT_EQ(patient.answers<v1::ResizeStreamResponse>().at(0).data(), "bb");
}

TEST_F(CallTest, LargeRequestsThatKeepOthersUnreadAreRefused) {
  const FakeConnection holder = HoldMemory();
  std::vector<FakeConnection> large;
  large.reserve(12);
  for (int i = 0; i < 12; ++i) large.push_back(Call(Unary(std::string(2 * kMiB, 'x'), 1)));
  const FakeConnection small = Call(Unary("abc"));
  RunTasks();
  EXPECT_EQ(small.outcome(), "open");
  for (int tick = 0; tick < 2; ++tick) Pass(250ms);
  RunTasks();
  EXPECT_EQ(small.outcome(), "OK");
  EXPECT_TRUE(
      std::ranges::any_of(large, [](auto& call) { return call.outcome() == "OVERLOADED"; }));
}

TEST_F(CallTest, SilentCallsMakeWayWhileMemoryIsPlentiful) {
  const FakeConnection silent[] = {NewUnary(), NewUnary()};
  const FakeConnection other = Call(Unary("abc"));
  EXPECT_TRUE(tasks.empty());
  Pass(500ms);
  RunTasks();
  EXPECT_EQ(other.outcome(), "OK");
  Pass(30s);
  EXPECT_EQ(silent[0].outcome(), "open");
  Pass(30s);
  EXPECT_EQ(silent[0].outcome(), "TIMEOUT");
}

TEST_F(CallTest, SilentCallsAreCutForOthersWhileMemoryIsShort) {
  server.memory_is_plentiful = false;
  const FakeConnection silent[] = {NewUnary(), NewUnary()};
  const FakeConnection other = Call(Unary("abc"));
  Pass(4s);
  EXPECT_TRUE(tasks.empty());
  Pass(2s);
  RunTasks();
  EXPECT_EQ(other.outcome(), "OK");
  EXPECT_TRUE(silent[0].outcome() == "STALLED" || silent[1].outcome() == "STALLED");
}

TEST_F(CallTest, AnIdleStreamMovesOnForOneThatWaitsWhileMemoryIsShort) {
  server.memory_is_plentiful = false;
  std::vector<FakeConnection> streams;
  do {
    streams.push_back(NewStream());
  } while (streams.back().is_being_read());
  Pass(4s);
  EXPECT_FALSE(streams.back().is_being_read());
  Pass(2s);
  EXPECT_TRUE(streams.back().is_being_read());
  EXPECT_EQ(streams.front().outcome(), "MOVE_ON");
}

TEST_F(CallTest, SlowReadsAreNotCutForAWaiterThatTheyDoNotHoldUp) {
  server.memory_is_plentiful = false;
  const FakeConnection running = Call(Unary(Kilobyte(), kLarge));
  const FakeConnection waiting = Call(Unary(Kilobyte(), kLarge));
  const FakeConnection slow[] = {NewUnary(), NewStream()};
  for (int tick = 0; tick < 3; ++tick) Pass(10s);
  for (const FakeConnection& call : slow) EXPECT_EQ(call.outcome(), "open");
}

TEST_F(CallTest, MessagesLargerThanTheirReservationsFailAtTheSheddingLimit) {
  const FakeConnection running = Call(Unary(Kilobyte(), kLarge));
  std::vector<FakeConnection> streams;
  for (int i = 0; i < 50; ++i) {
    streams.push_back(NewStream());
    Pass(500ms);  // Its read gives up its reservation.
  }
  for (FakeConnection& stream : streams) stream.Send(Streamed(std::string(3 * kMiB / 2, 'x'), 1));
  const admission::MemoryBudget& budget = server.resources.memory;
  EXPECT_LE(budget.stats().held_bytes, budget.hard_limit());
  EXPECT_EQ(FirstError(streams.back()), "OVERLOADED");
  RunTasks();
  EXPECT_EQ(FirstError(streams.front()), "");
}

TEST_F(CallTest, CallsThatWaitUnreadAreLimitedByTheBudget) {
  std::vector<FakeConnection> streams;
  do {
    streams.push_back(NewStream());
  } while (streams.back().outcome() == "open");
  EXPECT_EQ(streams.back().outcome(), "OVERLOADED");
  EXPECT_LE(server.resources.memory.stats().held_bytes, server.resources.memory.limit() / 2);
  EXPECT_EQ(NewStream(/*client=*/1).outcome(), "open");
}

TEST_F(CallTest, SheddingSparesReadsThatAreFullyReservedAndHalfOfTheRest) {
  const FakeConnection unary = NewUnary();
  const FakeConnection admitted = HoldMemory();
  const FakeConnection streams[] = {NewStream(), NewStream(), NewStream(), NewStream()};
  server.calls.ShedReads(/*is_severe=*/false);
  EXPECT_EQ(unary.outcome(), "open");
  EXPECT_EQ(admitted.outcome(), "open");
  EXPECT_EQ(std::ranges::count(streams, "OVERLOADED", &FakeConnection::outcome), 2);
}

TEST_F(CallTest, AnOldStreamAnswersWhatItBeganAndMovesOn) {
  FakeConnection stream = NewStream();
  stream.Send(Streamed("a"));
  Pass(67min);
  stream.Send(Streamed("b"));
  RunTasks();
  EXPECT_EQ(stream.answers<v1::ResizeStreamResponse>().size(), 1U);
  EXPECT_EQ(stream.outcome(), "MOVE_ON");
}

TEST_F(CallTest, AStoppingServerGivesTheLastAnswerAHeadStart) {
  const FakeConnection call = Call(Unary("abc"));
  server.calls.Drain();
  RunTasks();
  EXPECT_EQ(call.answers<v1::ResizeResponse>().size(), 1U);
  EXPECT_EQ(call.outcome(), "open");
  Pass(250ms);
  EXPECT_EQ(call.outcome(), "OK");
}

TEST_F(CallTest, CancellingWithdrawsAQueuedTask) {
  const FakeConnection first = Call(Unary("a"));
  FakeConnection second = Call(Unary("b"));
  EXPECT_EQ(server.resources.scheduler.stats().queued, 1);
  second.Cancel();
  EXPECT_EQ(server.resources.scheduler.stats().queued, 0);
  EXPECT_EQ(server.resources.jobs, 1);
}

TEST_F(CallTest, RacingClientsTicksAndCancellationsLeaveNothingHeld) {
  threads.emplace(3);
  const std::jthread ticker([this](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::yield()) Pass(1us);
  });
  std::vector<std::jthread> clients;
  for (admission::ClientId client = 1; client <= 4; ++client) {
    clients.emplace_back([this, client] {
      std::minstd_rand random(client);
      for (int i = 0; i < 100; ++i) {
        const float factor = random() % 16 == 0 ? kLarge : 2;
        const bool streams = random() % 2 == 0;
        FakeConnection call = streams ? NewStream(client) : NewUnary(client);
        if (streams) {
          for (int item = 0; item < 2; ++item) {
            call.Send(Streamed(Kilobyte(), factor, 999));
            call.Send(Chunk("x"));
          }
          call.Close();
        } else {
          call.Send(Unary(Kilobyte(), factor));
        }
        const bool cancels = random() % 3 == 0;
        if (cancels) call.Cancel();
        call.WaitUntilDone();
        EXPECT_TRUE(cancels || call.outcome() == "OK") << call.outcome();
      }
    });
  }
}

}  // namespace
}  // namespace halfpixel::rpc
