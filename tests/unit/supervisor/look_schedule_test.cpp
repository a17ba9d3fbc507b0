#include "supervisor/state/look_schedule.hpp"

#include <gtest/gtest.h>

namespace hangdog::supervisor {
namespace {

// The judge believes that a rank was declared dead only if the look before saw that too.
TEST(LookSchedule, NewWaitersInAMovingJobGetTwoLooks) {
  const model::Rules rules;
  judge::Pacing pacing(rules);
  LookSchedule schedule(rules);
  size_t looks = 0;
  for (int second = 0; second < 30; ++second) {
    pacing.advance(model::Seconds(1));
    pacing.hear("n1", {{.part = {"", "world"}, .processes = 5, .active = true, .past_start = true, .waiters = 7}});
    looks += schedule.plan(pacing, model::Seconds(second)).light.size();
  }
  EXPECT_EQ(looks, 2);
}

}  // namespace
}  // namespace hangdog::supervisor
