// The parts of the server that share out memory. They use neither gRPC nor oneTBB.
#include "server/job/admission.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <future>
#include <memory>
#include <optional>
#include <random>
#include <thread>
#include <vector>

#include "core/pipeline/buffer_pool.h"
#include "core/pipeline/resources.h"
#include "server/job/intake.h"
#include "server/job/pace.h"
#include "server/job/seats.h"
#include "server/job/strand.h"

namespace halfpixel::job {
namespace {

using namespace std::chrono_literals;

// Of 1600, the lane is 100 and takes claims of up to 50. Deposits may share 200.
class AdmissionTest : public testing::Test {
 protected:
  Admission admission{1600, 10s};
};

struct Holder {
  explicit Holder(Admission& admission, ClientId client = 0) : claim(admission, client) {}

  bool Deposit(int64_t bytes) {
    claim.Deposit(bytes, [this] { granted = true; });
    return granted;
  }

  bool Request(int64_t bytes, Admission::Work work = {}) {
    granted = false;
    claim.Request(bytes, work, [this] { granted = true; });
    return granted;
  }

  bool granted = false;
  Admission::Claim claim;
};

TEST_F(AdmissionTest, WaitsUntilThereIsRoom) {
  Holder first(admission), second(admission);
  EXPECT_TRUE(first.Request(1000));
  EXPECT_FALSE(second.Request(700));
  first.claim.Shrink(801);
  EXPECT_FALSE(second.granted);
  first.claim.Shrink(800);
  EXPECT_TRUE(second.granted);
  EXPECT_EQ(admission.stats().held, 1500);
}

TEST_F(AdmissionTest, WaitsUntilTheBacklogOfWorkIsShort) {
  Holder first(admission), second(admission);
  EXPECT_TRUE(first.Request(10, 6s));
  EXPECT_FALSE(second.Request(10, 5s));
  EXPECT_TRUE(Holder(admission).Request(500));
  first.claim.Shrink(10);
  EXPECT_TRUE(second.granted);
}

TEST_F(AdmissionTest, ForgetsAWithdrawnRequest) {
  Holder first(admission);
  first.Request(1600);
  EXPECT_FALSE(Holder(admission).Request(51));
  first.claim.Shrink(0);
  EXPECT_EQ(admission.stats().held, 0);
  EXPECT_EQ(admission.stats().waiting, 0);
}

TEST_F(AdmissionTest, OnlyTheLaneCanPassALargeClaimForEver) {
  Holder running(admission), large(admission), small(admission);
  running.Request(100);
  EXPECT_FALSE(large.Request(1600));
  int passed = 0;
  while (passed < 1000 && Holder(admission).Request(51)) ++passed;
  EXPECT_EQ(passed, 64);
  EXPECT_TRUE(small.Request(50));
  running.claim.Shrink(0);
  EXPECT_TRUE(large.granted);

  Holder another(admission);
  EXPECT_TRUE(another.Request(50));
  EXPECT_FALSE(Holder(admission).Request(1));
}

TEST_F(AdmissionTest, TheClientThatHoldsLeastGoesFirst) {
  Holder kept(admission, 1), ending(admission, 1), backlog(admission, 1), other(admission, 2);
  kept.Request(700);
  ending.Request(700);
  backlog.Request(700);
  other.Request(700);
  ending.claim.Shrink(0);
  EXPECT_TRUE(other.granted);
  EXPECT_FALSE(backlog.granted);
}

TEST_F(AdmissionTest, DepositorsThatAllWantEverythingTakeTurns) {
  Holder small(admission), large(admission), excess(admission);
  EXPECT_TRUE(small.Deposit(200));
  EXPECT_TRUE(large.Deposit(1200));
  EXPECT_FALSE(excess.Deposit(1));
  excess.claim.Shrink(0);

  EXPECT_FALSE(small.Request(1600));
  EXPECT_TRUE(large.Request(1600));
  EXPECT_EQ(admission.stats().held, 1800);
  large.claim.Shrink(0);
  EXPECT_TRUE(small.granted);
}

TEST_F(AdmissionTest, BytesThatHaveArrivedLeaveRoomForOnlyOneItem) {
  Holder first(admission), second(admission);
  first.claim.Hold(900);
  EXPECT_FALSE(first.claim.crowded());
  EXPECT_FALSE(second.claim.TryHold(1));
  second.claim.Hold(900);
  EXPECT_TRUE(second.claim.crowded());
  EXPECT_TRUE(first.Request(1000));
  EXPECT_FALSE(Holder(admission).Request(51));
  EXPECT_FALSE(second.Request(1000));
  first.claim.Shrink(0);
  EXPECT_TRUE(second.granted);
}

// Runs `ask` with a callback, and returns what that is given. Nothing if it is never called.
template <typename Ask>
std::optional<bool> Await(const Ask& ask) {
  auto answer = std::make_shared<std::promise<bool>>();
  std::future<bool> future = answer->get_future();
  ask([answer](bool granted = true) { answer->set_value(granted); });
  if (future.wait_for(60s) != std::future_status::ready) return std::nullopt;
  return future.get();
}

template <typename Use>
void OnEightThreads(const Use& use) {
  std::vector<std::jthread> threads;
  for (unsigned seed = 1; seed <= 8; ++seed) {
    threads.emplace_back([&use, seed] {
      std::minstd_rand random(seed);
      for (int i = 0; i < 1000 && !testing::Test::HasFailure(); ++i) use(random);
    });
  }
}

TEST_F(AdmissionTest, NeitherDeadlocksNorOverdrawsUnderRandomUse) {
  OnEightThreads([&](std::minstd_rand& random) {
    Admission::Claim claim(admission, random() % 3);
    const int64_t total = 1 + (random() % 1600 >> random() % 6);
    const Admission::Work work = random() % 2 * 4s;
    if (random() % 2 == 0) {
      const int64_t file = total >> (random() % 6);
      ASSERT_TRUE(Await([&](const auto& granted) { claim.Deposit(file, granted); }));
    }
    if (random() % 8 == 0) return claim.Request(total, work, [] {});  // Gives up at once.
    ASSERT_TRUE(Await([&](const auto& granted) { claim.Request(total, work, granted); }));
    std::this_thread::yield();
    EXPECT_LE(admission.stats().held, 1600 + 200 + 100);
    claim.Shrink(total / 2);
  });
  EXPECT_EQ(admission.stats().held, 0);
}

constexpr int64_t kMessage = 16 * kMiB;

struct Queuer {
  Queuer(Intake& intake, ClientId client) : place(intake, client) {
    place.Wait([this](bool granted) { turn = granted; });
  }

  std::optional<bool> turn;
  Intake::Place place;
};

TEST(Intake, ReadsOneOnTrustAndOthersWithMemorySetAside) {
  Admission memory(5 * kMessage, 1s);  // Half of it holds two messages.
  Intake intake(memory, {.max_turns = 9, .max_queued = 9, .max_message_bytes = kMessage});
  Queuer trusted(intake, 0), second(intake, 0), third(intake, 0), fourth(intake, 0);
  EXPECT_EQ(third.turn, true);
  EXPECT_EQ(fourth.turn, std::nullopt);
  Holder hog(memory);
  hog.claim.Hold(4 * kMessage);
  trusted.place.Block();
  second.place.Serve();
  EXPECT_EQ(fourth.turn, std::nullopt);
  trusted.place.Serve();
  EXPECT_EQ(fourth.turn, true);
}

TEST(Intake, OneClientsBacklogNeitherDelaysNorShutsOutAnother) {
  Admission memory(kGiB, 1s);
  Intake intake(memory, {.max_turns = 1, .max_queued = 3, .max_message_bytes = kMessage});
  std::deque<Queuer> backlog;
  for (int i = 0; i < 5; ++i) backlog.emplace_back(intake, 1);
  EXPECT_EQ(backlog[4].turn, false);
  backlog.pop_back();

  Queuer other(intake, 2);
  EXPECT_EQ(backlog[3].turn, false);
  backlog.pop_front();
  EXPECT_EQ(other.turn, true);
  EXPECT_EQ(backlog.front().turn, std::nullopt);
  other.place.StepAside();
  EXPECT_EQ(backlog.front().turn, true);
}

TEST(Intake, SlowRequestsStayInTheBudgetAndKeepOnlyEachOtherUnread) {
  Admission memory(4 * kMessage, 1s);  // A quarter of it holds one message.
  Intake intake(memory, {.max_turns = 9, .max_queued = 9, .max_message_bytes = kMessage});
  std::optional<Queuer> slow(std::in_place, intake, 1);
  EXPECT_TRUE(slow->place.Linger());
  EXPECT_EQ(memory.stats().held, kMessage);

  Queuer second(intake, 1), third(intake, 1), other(intake, 2);
  EXPECT_FALSE(second.place.on_trust());
  EXPECT_FALSE(second.place.Linger());
  EXPECT_EQ(third.turn, std::nullopt);
  EXPECT_TRUE(other.place.on_trust());
  EXPECT_FALSE(other.place.Linger());
  EXPECT_FALSE(Intake::Place(intake, 3).TryTurn());
  EXPECT_EQ(memory.stats().held, 2 * kMessage + 2 * kUnreadCallBytes);

  slow.reset();
  EXPECT_TRUE(second.place.Linger());
  EXPECT_EQ(third.turn, true);
  other.place.Serve();
  third.place.Serve();  // It came promptly.
  EXPECT_TRUE(Queuer(intake, 1).place.on_trust());
}

TEST(Intake, AnswersEveryCallAndKeepsItsBoundUnderRandomUse) {
  Admission memory(8 * kMessage, 1s);
  Intake intake(memory, {.max_turns = 3, .max_queued = 3, .max_message_bytes = kMessage});
  std::atomic<int> turns = 0;
  OnEightThreads([&](std::minstd_rand& random) {
    const ClientId client = random() % 3;
    Intake::Place place(intake, client);
    if (random() % 8 == 0) return place.Wait([](bool /*granted*/) {});  // Cancelled.
    const std::optional<bool> turn = Await([&](const auto& answer) { place.Wait(answer); });
    ASSERT_TRUE(turn.has_value());
    if (!*turn) return;
    if (random() % 4 == 0 && place.Linger()) return;
    EXPECT_LE(++turns, 3);
    Admission::Claim claim(memory, client);
    const int64_t size = random() % kMessage;
    claim.Hold(size);
    claim.crowded() ? place.Block() : place.Serve();
    EXPECT_TRUE(Await([&](const auto& granted) { claim.Request(8 * size, {}, granted); }));
    place.Serve();
    --turns;
  });
  EXPECT_EQ(intake.queued(), 0);
  EXPECT_EQ(memory.stats().held, 0);
}

TEST(Seats, KeepsAnEighthForNewcomersAndServesThemFirst) {
  Seats seats(8);
  std::deque<Seats::Party> crowd;
  int seated = 0;
  for (int i = 0; i < 9; ++i) crowd.emplace_back(seats, 1).Wait([&] { ++seated; });
  EXPECT_EQ(seated, 7);
  EXPECT_FALSE(Seats::Party(seats, 2).TrySit());

  Seats::Party small(seats, 2), large(seats, 3, /*size=*/100);
  std::vector<int> order;
  small.Wait([&] { order.push_back(2); });
  large.Wait([&] { order.push_back(3); });
  for (int i = 0; i < 3; ++i) crowd.pop_front();
  EXPECT_EQ(order, std::vector{2});
  crowd.pop_front();
  EXPECT_EQ(order, (std::vector{2, 3}));
  EXPECT_EQ(seated, 7);
  crowd.pop_back();
  EXPECT_EQ(seats.waiting(), 1);
}

TEST(Seats, SeatsEveryPartyAndKeepsItsBoundUnderRandomUse) {
  Seats seats(8);
  std::atomic<int64_t> taken = 0;
  OnEightThreads([&](std::minstd_rand& random) {
    const int64_t size = 1 + random() % 4;
    Seats::Party party(seats, random() % 3, size);
    if (random() % 8 == 0) return party.Wait([] {});  // Gives up at once.
    ASSERT_TRUE(party.TrySitIfQuiet() || Await([&](const auto& seated) { party.Wait(seated); }));
    EXPECT_LE(taken += size, 8);
    std::this_thread::yield();
    taken -= size;
  });
  EXPECT_TRUE(Seats::Party(seats, 0, 4).TrySitIfQuiet());
}

TEST(Pace, ATrickleFallsBehindAndABurstEarnsNoCredit) {
  Pace pace;
  Clock::time_point now;
  pace.SetWaiting(true, now);
  pace.Count(kGiB, now);
  for (int i = 0; i < 10; ++i) pace.Count(100'000, now += 1s);
  EXPECT_EQ(pace.Lag(1'000'000, now), 8s);
  pace.Count(20'000'000, now);
  EXPECT_EQ(pace.Lag(0, now), -10ms);
  pace.SetWaiting(false, now);
  EXPECT_EQ(pace.Lag(0, now + 100s), 0s);
}

TEST(Strand, NeverRunsTwoTasksAtOnce) {
  const auto strand = std::make_shared<Strand>();
  int count = 0;
  OnEightThreads([&](std::minstd_rand& /*random*/) { strand->Post([&] { ++count; }); });
  EXPECT_EQ(count, 8000);
}

TEST(Strand, RunsANestedTaskAfterTheCurrentOne) {
  const auto strand = std::make_shared<Strand>();
  std::vector<int> order;
  strand->Post([&] {
    strand->Post([&] { order.push_back(2); });
    order.push_back(1);
  });
  EXPECT_EQ(order, (std::vector{1, 2}));
}

TEST(BufferPool, AlignsAndReusesBuffersOfEverySize) {
  pipeline::BufferPool pool(1 << 30, 1 << 30);
  for (const size_t size : {1, 1000, 200'001, 5'000'001}) {
    Buffer buffer = pool.Take(size);
    ASSERT_EQ(buffer.size(), size);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.bytes().data()) % 64, 0U);
    std::memset(buffer.bytes().data(), 7, size);
    buffer = {};
    EXPECT_EQ(pool.Take(size + 1).chars()[size - 1], 7);
  }
}

TEST(BufferPool, KeepsWithinBothBounds) {
  pipeline::BufferPool pool(/*max_idle_bytes=*/3072, /*max_total_bytes=*/9216);
  std::vector<Buffer> buffers(5);
  for (Buffer& buffer : buffers) buffer = pool.Take(1024);
  buffers.clear();
  EXPECT_EQ(pool.idle_bytes(), 3072);
  const Buffer large = pool.Take(8192);
  EXPECT_EQ(pool.idle_bytes(), 1024);
  EXPECT_EQ(pool.FreeIdle(5000), 1024);
  EXPECT_EQ(pool.idle_bytes(), 0);
}

TEST(BufferPool, GivesEachThreadItsOwnBuffer) {
  pipeline::BufferPool pool(1 << 16, 1 << 17);
  OnEightThreads([&](std::minstd_rand& random) {
    const Buffer buffer = pool.Take(1 + random() % 20'000);
    const auto mark = static_cast<char>(random());
    std::memset(buffer.bytes().data(), mark, buffer.size());
    if (random() % 16 == 0) pool.FreeIdle(10'000);
    EXPECT_EQ(buffer.chars().back(), mark);
  });
}

class Cgroup : public testing::Test {
 protected:
  ~Cgroup() override { std::filesystem::remove_all(root_); }

  void Write(const std::string& path, const char* text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text << '\n';
  }

  const std::string root_ = testing::TempDir() + "cgroup-" + std::to_string(getpid());
};

TEST_F(Cgroup, Version2TakesTheTightestAncestor) {
  const int processors = pipeline::UsableCpus(root_);
  Write("/proc/self/cgroup", "0::/pod/app");
  Write("/sys/fs/cgroup/pod/app/cpu.max", "max 100000");
  Write("/sys/fs/cgroup/pod/app/memory.max", "max");
  Write("/sys/fs/cgroup/pod/cpu.max", "110000 100000");
  Write("/sys/fs/cgroup/pod/memory.max", "5000000");
  EXPECT_EQ(pipeline::UsableCpus(root_), std::min(processors, 2));
  EXPECT_EQ(pipeline::UsableMemoryBytes(root_), 5'000'000);
  Write("/sys/fs/cgroup/cpu.max", "50000 100000");
  EXPECT_EQ(pipeline::UsableCpus(root_), 1);
}

TEST_F(Cgroup, Version1InAContainer) {
  Write("/proc/self/cgroup", "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/");
  Write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000");
  Write("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
  Write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "7000000");
  EXPECT_EQ(pipeline::UsableCpus(root_), 1);
  EXPECT_EQ(pipeline::UsableMemoryBytes(root_), 7'000'000);
}

}  // namespace
}  // namespace halfpixel::job
