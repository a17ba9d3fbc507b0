#include "supervisor/state/tempo.hpp"

#include <gtest/gtest.h>

namespace hangdog::supervisor {
namespace {

// Of a job at a patience of a minute, which completes so many operations a second, for so many seconds.
std::optional<double> fall_after(const std::vector<std::pair<uint64_t, int>>& phases, const std::string& task = "") {
  Tempo tempo({.patience = model::Seconds(60)});
  for (const auto& [operations, seconds] : phases) {
    for (int second = 0; second < seconds; ++second) {
      tempo.hear({{.part = {task}, .active = operations > 0, .operations = operations}});
      tempo.advance(model::Seconds(1));
    }
  }
  return tempo.fell_to();
}

TEST(Tempo, NoticesAFallToUnderAThirdThatLastsThePatience) {
  EXPECT_NEAR(fall_after({{0, 300}, {100, 120}, {25, 60}}).value_or(0), 0.25, 0.01);
  EXPECT_EQ(fall_after({{100, 120}, {25, 45}}), std::nullopt);
  EXPECT_EQ(fall_after({{100, 120}, {40, 600}}), std::nullopt);
  EXPECT_EQ(fall_after({{100, 120}, {25, 60}, {100, 15}}), std::nullopt);
}

TEST(Tempo, AStandstillABurstAtTheStartAndAFarmsTailAreNoSlowdown) {
  EXPECT_EQ(fall_after({{100, 120}, {0, 60}}), std::nullopt);
  EXPECT_EQ(fall_after({{10000, 15}, {100, 90}}), std::nullopt);
  EXPECT_EQ(fall_after({{100, 120}, {25, 60}}, "task"), std::nullopt);
}

}  // namespace
}  // namespace hangdog::supervisor
