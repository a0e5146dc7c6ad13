#include "server/admission/memory_budget.h"

#include <gtest/gtest.h>

#include <future>
#include <list>
#include <memory>
#include <optional>
#include <random>
#include <thread>
#include <vector>

namespace halfpixel::admission {
namespace {

constexpr int64_t kMiB = 1 << 20;

class Item {
 public:
  explicit Item(MemoryBudget& budget, ClientId client = 0) : reservation(budget, client) {}

  // Returns whether it was granted at once.
  bool Request(Stage stage, int64_t mebibytes) {
    decision.reset();
    reservation.Request(stage, mebibytes * kMiB, [this](bool granted) { decision = granted; });
    return decision == true;
  }

  void Release() { reservation.Shrink(0); }

  std::optional<bool> decision;
  Reservation reservation;
};

class MemoryBudgetTest : public testing::Test {
 protected:
  Item& New(ClientId client = 0) { return items.emplace_back(budget, client); }

  Item& Holding(Stage stage, int64_t mebibytes, ClientId client = 0) {
    Item& item = New(client);
    EXPECT_TRUE(item.Request(stage, mebibytes));
    return item;
  }

  Item& Waiting(Stage stage, int64_t mebibytes, ClientId client = 0) {
    Item& item = New(client);
    EXPECT_FALSE(item.Request(stage, mebibytes));
    return item;
  }

  MemoryBudget budget{256 * kMiB};
  std::list<Item> items;
};

TEST_F(MemoryBudgetTest, AJobWaitsUntilMemoryIsReleased) {
  Item& first = Holding(Stage::kJob, 200);
  const Item& second = Waiting(Stage::kJob, 100);
  first.reservation.Shrink(150 * kMiB);
  EXPECT_EQ(second.decision, std::nullopt);  // It would leave no headroom.
  first.reservation.Shrink(120 * kMiB);
  EXPECT_EQ(second.decision, true);
  EXPECT_EQ(budget.stats().held_bytes, 220 * kMiB);
}

TEST_F(MemoryBudgetTest, AWithdrawnRequestIsNeverDecided) {
  Item& first = Holding(Stage::kJob, 200);
  Item& second = Waiting(Stage::kJob, 100);
  second.Release();
  first.Release();
  EXPECT_EQ(second.decision, std::nullopt);
  EXPECT_EQ(budget.stats().held_bytes, 0);
  EXPECT_EQ(budget.stats().waiting, 0);
}

TEST_F(MemoryBudgetTest, JobsLeaveRoomToReadAndRunSmallItems) {
  while (New().Request(Stage::kJob, 16)) {
  }
  EXPECT_TRUE(Holding(Stage::kUnary, 64).Request(Stage::kJob, 2));
  EXPECT_TRUE(Holding(Stage::kChunk, 1).Request(Stage::kJob, 2));
}

TEST_F(MemoryBudgetTest, OnlySmallJobsPassOneThatLacksMemoryAndTheyDoNotStarveIt) {
  Item& running = Holding(Stage::kJob, 50);
  const Item& whole = Waiting(Stage::kJob, 256);
  const Item& medium = Waiting(Stage::kJob, 20, /*client=*/0);
  Holding(Stage::kJob, 8);
  Holding(Stage::kJob, 8);
  Waiting(Stage::kJob, 8);
  running.Release();
  EXPECT_EQ(whole.decision, true);
  EXPECT_EQ(medium.decision, std::nullopt);
}

TEST_F(MemoryBudgetTest, ALargeUploadIsNotStarvedByJobs) {
  Item& running = Holding(Stage::kJob, 100);
  const Item& upload = Waiting(Stage::kUpload, 200);
  Waiting(Stage::kJob, 20);
  running.Release();
  EXPECT_EQ(upload.decision, true);
}

TEST_F(MemoryBudgetTest, ALargeUploadKeepsNeitherCallsNorSmallUploadsWaiting) {
  Holding(Stage::kUpload, 60);
  Waiting(Stage::kUpload, 60);
  EXPECT_TRUE(Holding(Stage::kChunk, 1).Request(Stage::kUpload, 5));
  Holding(Stage::kUnary, 64);
}

TEST_F(MemoryBudgetTest, AClientDoesNotWaitForAnothersBacklog) {
  Item& running = Holding(Stage::kJob, 200, 1);
  Item& first = Waiting(Stage::kJob, 200, 1);
  for (int i = 0; i < 9; ++i) Waiting(Stage::kJob, 200, 1);
  const Item& other = Waiting(Stage::kJob, 200, 2);
  running.Release();
  first.Release();
  EXPECT_EQ(other.decision, true);
}

TEST_F(MemoryBudgetTest, AJobOfTheWholeBudgetRunsBesideWaitingRequests) {
  for (int i = 0; i < 30; ++i) Holding(Stage::kChunk, 1);
  Holding(Stage::kUpload, 30);
  EXPECT_TRUE(Holding(Stage::kUpload, 100).Request(Stage::kJob, 256));
}

TEST_F(MemoryBudgetTest, OneUnaryRequestIsReadBesideAJobOfTheWholeBudget) {
  Holding(Stage::kJob, 256);
  Item& request = Holding(Stage::kUnary, 64);
  request.reservation.Shrink(kMiB);
  EXPECT_TRUE(request.Request(Stage::kJob, 2));
}

TEST_F(MemoryBudgetTest, ADeadlockCostsOneUnaryRequest) {
  Item& streamed = Holding(Stage::kUpload, 100);
  Item& unary = Holding(Stage::kUnary, 64);
  Item& reading = Holding(Stage::kChunk, 1);
  EXPECT_FALSE(unary.Request(Stage::kJob, 256));
  EXPECT_FALSE(streamed.Request(Stage::kJob, 256));
  EXPECT_EQ(unary.decision, std::nullopt);
  EXPECT_FALSE(reading.Request(Stage::kUpload, 200));
  EXPECT_EQ(unary.decision, false);
  unary.Release();
  EXPECT_EQ(streamed.decision, true);
}

// Each thread takes items of every size through the stages, as a stream or a unary call does.
TEST_F(MemoryBudgetTest, AnyMixEndsWithinTheHardLimitAndStreamsAreNeverRefused) {
  std::vector<std::jthread> clients;
  clients.reserve(12);
  for (ClientId client = 0; client < 12; ++client) {
    clients.emplace_back([this, client] {
      std::minstd_rand random(client + 1);
      const bool streams = client % 3 > 0;
      for (int i = 0; i < 200; ++i) {
        Reservation reservation(budget, client % 5);
        const auto reserve = [&](Stage stage, int64_t bytes) {
          const auto decision = std::make_shared<std::promise<bool>>();
          std::future<bool> decided = decision->get_future();
          reservation.Request(stage, bytes, [decision](bool ok) { decision->set_value(ok); });
          const bool granted = decided.get();
          EXPECT_LE(budget.stats().held_bytes, budget.hard_limit());
          EXPECT_TRUE(granted || !streams);
          return granted;
        };
        const int64_t job = (256 * kMiB) >> random() % 9;
        const int64_t input = job >> random() % 4;
        reserve(streams ? Stage::kChunk : Stage::kUnary, streams ? kMiB : 64 * kMiB);
        streams ? void(reserve(Stage::kUpload, input)) : reservation.Shrink(input);
        if (reserve(Stage::kJob, job)) reservation.Shrink(job / 4);
      }
    });
  }
  clients.clear();
  EXPECT_EQ(budget.stats().held_bytes, 0);
}

}  // namespace
}  // namespace halfpixel::admission
