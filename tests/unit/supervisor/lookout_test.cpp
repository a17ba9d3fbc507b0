#include "supervisor/lookout.hpp"

#include <gtest/gtest.h>

namespace hangdog::supervisor {
namespace {

// The judge believes that a rank was declared dead only if the look before saw that too.
TEST(Lookout, NewWaitersInAMovingJobGetTwoLooks) {
  const model::Rules rules;
  judge::Pacing pacing(rules);
  Lookout lookout(rules);
  size_t looks = 0;
  for (int second = 0; second < 30; ++second) {
    pacing.advance(model::Seconds(1));
    pacing.hear("n1", {{.part = {"", "world"}, .processes = 5, .active = true, .past_start = true, .waiters = 7}});
    looks += lookout.plan(pacing, model::Seconds(second)).light.size();
  }
  EXPECT_EQ(looks, 2);
}

}  // namespace
}  // namespace hangdog::supervisor
