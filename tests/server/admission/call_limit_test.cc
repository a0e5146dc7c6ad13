#include "server/admission/call_limit.h"

#include <gtest/gtest.h>

#include <vector>

namespace halfpixel::admission {
namespace {

std::vector<CallLimit::Permit> AcquireAll(CallLimit& limit, ClientId client) {
  std::vector<CallLimit::Permit> permits;
  while (CallLimit::Permit permit = limit.TryAcquire(client)) permits.push_back(permit);
  return permits;
}

TEST(CallLimit, OneClientCannotTakeWhatIsKeptForOthers) {
  CallLimit limit(8, 11);
  const auto first = AcquireAll(limit, 1);
  EXPECT_EQ(first.size(), 8U);
  const auto second = AcquireAll(limit, 2);
  EXPECT_EQ(second.size(), 3U);
  EXPECT_FALSE(limit.TryAcquire(3));
}

TEST(CallLimit, FreedCallsGoToTheClientWithLessThanAnEqualPart) {
  CallLimit limit(8, 9);
  auto first = AcquireAll(limit, 1);
  auto second = AcquireAll(limit, 2);
  for (int i = 0; i < 3; ++i) {
    first.pop_back();
    EXPECT_FALSE(limit.TryAcquire(1));
    second.push_back(limit.TryAcquire(2));
    EXPECT_TRUE(second.back());
  }
}

}  // namespace
}  // namespace halfpixel::admission
