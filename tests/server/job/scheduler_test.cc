#include "server/job/scheduler.h"

#include <gtest/gtest.h>

#include <atomic>
#include <deque>
#include <future>
#include <random>
#include <string>

namespace halfpixel::job {
namespace {

using namespace std::chrono_literals;
using Where = Scheduler::Where;

// The pool is a list, which the test works off by hand.
class SchedulerTest : public testing::Test {
 protected:
  ~SchedulerTest() override { RunAll(); }

  Scheduler::Ticket Submit(ClientId client, Scheduler::Cost cost, char name) {
    return scheduler.Submit(client, cost, [this, name](Where /*where*/) { order += name; });
  }

  std::string RunAll() {
    for (; !pool.empty(); pool.pop_front()) pool.front()();
    return order;
  }

  std::string order;
  std::deque<std::function<void()>> pool;
  Scheduler scheduler{1, [this](std::function<void()> task) { pool.push_back(std::move(task)); }};
};

TEST_F(SchedulerTest, ClientsGetEqualTimeWhateverTheirBacklog) {
  for (int i = 0; i < 5; ++i) Submit(1, 9ms, 'a');
  for (int i = 0; i < 4; ++i) Submit(2, 4ms, 'b');
  EXPECT_EQ(pool.size(), 1U);
  // After the first, a's would end at 9, 18, 27 and 36 ms, and b's at 4, 8, 12 and 16.
  EXPECT_EQ(RunAll(), "abbabbaaa");
}

TEST_F(SchedulerTest, AWithdrawnTaskNeverRuns) {
  const Scheduler::Ticket started = Submit(1, 1ms, 'a');
  const Scheduler::Ticket queued = Submit(1, 1ms, 'b');
  Submit(1, 1ms, 'c');
  EXPECT_FALSE(scheduler.Withdraw(started));
  EXPECT_TRUE(scheduler.Withdraw(queued));
  EXPECT_EQ(RunAll(), "ac");
}

TEST_F(SchedulerTest, ADwarfedTaskWaitsNeitherForTheThreadNorForItsOwnBacklog) {
  Submit(1, 16s, 'a');
  const Scheduler::Ticket backlog = Submit(1, 1001ms, 'b');
  auto ran = std::make_shared<std::promise<Where>>();
  std::future<Where> where = ran->get_future();
  scheduler.Submit(1, 1s, [ran](Where where) { ran->set_value(where); });
  ASSERT_EQ(where.wait_for(60s), std::future_status::ready);
  EXPECT_EQ(where.get(), Where::kSpareThread);
  EXPECT_TRUE(scheduler.Withdraw(backlog));
}

TEST(Scheduler, ATaskThatPrefersASpareThreadStillCountsAgainstTheLimit) {
  std::promise<void> go;
  std::promise<Where> first, second;
  const auto gone = go.get_future();
  auto first_where = first.get_future(), second_where = second.get_future();
  Scheduler scheduler(1, [](const auto& /*task*/) { ADD_FAILURE(); });
  const auto submit = [&](Scheduler::Task task) {
    scheduler.Submit(0, 1ms, std::move(task), Where::kSpareThread);
  };
  submit([&](Where where) {
    gone.wait();
    first.set_value(where);
  });
  submit([&](Where where) { second.set_value(where); });
  EXPECT_EQ(scheduler.stats().queued, 1);
  go.set_value();
  EXPECT_EQ(first_where.get(), Where::kSpareThread);
  EXPECT_EQ(second_where.get(), Where::kSpareThread);
}

TEST(Scheduler, RunsEachTaskOnceWithinItsLimitUnderRandomUse) {
  constexpr int kThreads = 2;
  constexpr int kTasksEach = 400;
  std::atomic<int> on_pool = 0;
  std::atomic<int> ended = 0;
  std::vector<std::jthread> pool;  // The scheduler launches one task at a time.
  {
    Scheduler scheduler(kThreads, [&](auto task) { pool.emplace_back(std::move(task)); });
    const auto task = [&](Where where) {
      EXPECT_LE(on_pool += where == Where::kPool, kThreads);
      std::this_thread::yield();
      on_pool -= where == Where::kPool;
      ++ended;
    };
    std::vector<std::jthread> clients;
    for (ClientId client = 1; client <= 4; ++client) {
      clients.emplace_back([&, client] {
        std::minstd_rand random(client);
        for (int i = 0; i < kTasksEach; ++i) {
          const Where where = random() % 4 == 0 ? Where::kSpareThread : Where::kPool;
          const auto ticket = scheduler.Submit(client, 1ms * (1 << random() % 14), task, where);
          if (random() % 2 == 0 && scheduler.Withdraw(ticket)) ++ended;
          EXPECT_LE(scheduler.stats().utilization, 1);
        }
      });
    }
    clients.clear();
  }
  EXPECT_EQ(ended, 4 * kTasksEach);
}

}  // namespace
}  // namespace halfpixel::job
