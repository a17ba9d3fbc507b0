#include "agent/signs_of_life.hpp"

#include <gtest/gtest.h>

#include <future>

namespace hangdog::agent {
namespace {

TEST(SignsOfLife, ComeUntilTheWorkIsDone) {
  std::promise<void> signed_once;
  int signs = 0;
  const auto sign = [&] {
    if (++signs == 1) signed_once.set_value();
  };
  with_signs_of_life([&] { signed_once.get_future().wait(); }, sign, model::Seconds(60));
  EXPECT_GE(signs, 1);
}

TEST(SignsOfLife, EndWithTheAgentWhenTheWorkIsStuck) {
  EXPECT_EXIT(with_signs_of_life(
                  pause, [] {}, model::Seconds(0.5)),
              testing::ExitedWithCode(status_when_stuck), "");
}

}  // namespace
}  // namespace hangdog::agent
