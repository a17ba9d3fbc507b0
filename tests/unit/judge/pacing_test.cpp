// The clocks of a job, as its pulses move them.
#include "judge/pacing.hpp"

#include <gtest/gtest.h>

namespace hangdog::judge {
namespace {

using model::Seconds;

TEST(Pacing, StretchesByStallsButNotByStartUpOrPauses) {
  const model::Rules rules{.patience = Seconds(10)};
  Pacing pacing(rules);
  const auto after = [&](double seconds, model::PartPulse pulse) {
    pacing.advance(Seconds(seconds));
    pulse.processes = 1;
    pacing.hear("n1", {pulse});
    return patience_for(rules, pacing.paces()[{}]).count();
  };
  after(0, {});
  EXPECT_EQ(after(100, {.active = true, .past_start = true}), 10);
  EXPECT_EQ(after(4, {.active = true, .past_start = true}), 20);
  after(0, {.paused = true});
  EXPECT_EQ(after(500, {.active = true, .past_start = true}), 20);
}

TEST(Pacing, AMonitorsOutputEndsTheSilenceButNotTheStandstill) {
  Pacing pacing({});
  for (int round = 0; round < 4; ++round) {
    pacing.advance(Seconds(10));
    pacing.hear("n1", {{.processes = 1, .monitor_active = true}});
  }
  EXPECT_EQ(standstill_of(pacing.paces(), ""), Seconds(30));
  EXPECT_EQ(silence_in_view(pacing.paces(), ""), Seconds(0));
  pacing.hear("n1", {{.processes = 1, .active = true}});
  EXPECT_EQ(standstill_of(pacing.paces(), ""), Seconds(0));
}

TEST(Pacing, AnExitIsSilentOnlyIfItComesAfterTheLastActivity) {
  Pacing pacing({});
  const auto after_ten_seconds = [&](model::PartPulse pulse) {
    pacing.advance(Seconds(10));
    pacing.hear("n1", {std::move(pulse)});
    return since_a_silent_exit(pacing.paces(), "");
  };
  EXPECT_EQ(after_ten_seconds({.processes = 3}), std::nullopt);
  EXPECT_EQ(after_ten_seconds({.processes = 2, .active = true}), std::nullopt);
  EXPECT_EQ(after_ten_seconds({.processes = 2}), std::nullopt);
  EXPECT_EQ(after_ten_seconds({.processes = 1}), Seconds(0));
  EXPECT_EQ(after_ten_seconds({.processes = 1}), Seconds(10));
  EXPECT_EQ(after_ten_seconds({.processes = 1, .active = true}), std::nullopt);
}

}  // namespace
}  // namespace hangdog::judge
