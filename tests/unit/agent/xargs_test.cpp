#include "agent/xargs.hpp"

#include <gtest/gtest.h>

namespace hangdog::agent {
namespace {

TEST(Xargs, IsAFarmWithMoreThanOneSlot) {
  EXPECT_TRUE(is_parallel_xargs("xargs", {"xargs", "-0P4", "./t"}));
  EXPECT_TRUE(is_parallel_xargs("xargs", {"xargs", "--max-procs=4", "./t"}));
  EXPECT_FALSE(is_parallel_xargs("xargs", {"xargs", "-P", "1", "./t"}));
  EXPECT_FALSE(is_parallel_xargs("xargs", {"xargs", "--max-procs", "1", "./t"}));
  EXPECT_FALSE(is_parallel_xargs("xargs", {"xargs", "-IP", "./t", "P"}));
}

TEST(Xargs, TheItemIsWhatTheTemplateLacks) {
  const Sequence numbers{{"1", "2", "3", "4", "5", "12"}};
  EXPECT_EQ(match_xargs_item(numbers, {"xargs", "-P", "4", "-I{}", "./t", "{}", "5"}, {"./t", "4", "5"}), 4);
  EXPECT_EQ(match_xargs_item(numbers, {"xargs", "-P4", "-I{}", "./t", "--seed={}"}, {"./t", "--seed=12"}), 6);
  EXPECT_EQ(match_xargs_item(numbers, {"xargs", "-P4", "-I", "%", "./t", "v12_%.in"}, {"./t", "v12_3.in"}), 3);
  EXPECT_EQ(
      match_xargs_item({{"./t a > a.log", "./t b > b.log"}}, {"xargs", "-P2", "-I{}", "sh", "-c", "{}"}, {"./t", "b"}),
      2);
}

TEST(Xargs, ATaskThatIsMetLateGetsItsOwnNumber) {
  Sequence sequence{{"a", "b", "c", "d"}, 4};
  sequence.matched.add(4);
  EXPECT_EQ(match_xargs_item(sequence, {"xargs", "-P4", "-n1", "./t"}, {"./t", "c"}), 3);
  EXPECT_EQ(match_xargs_item(sequence, {"xargs", "-P4", "-n1", "./t"}, {"./t", "a"}), 1);
  EXPECT_EQ(match_xargs_item(sequence, {"xargs", "-P4", "-n1", "./t"}, {"./t", "d"}), std::nullopt);
}

TEST(Xargs, OfEqualItemsTheNextIsTaken) {
  EXPECT_EQ(match_xargs_item({{"a", "b", "a", "a"}, 2}, {"xargs", "-P4", "-n1", "./t"}, {"./t", "a"}), 3);
}

TEST(Xargs, APieceOfTheInputGivesNoNumber) {
  EXPECT_EQ(match_xargs_item({{"f", "g"}, 5}, {"xargs", "-P4", "-n1", "./t"}, {"./t", "f"}), std::nullopt);
}

TEST(Xargs, ItemsAreCommandsOnlyIfTheShellGetsThemWhole) {
  EXPECT_TRUE(xargs_runs_its_items({"xargs", "-P2", "-I{}", "sh", "-c", "{}"}));
  EXPECT_TRUE(xargs_runs_its_items({"xargs", "-P2", "-0I", "CMD", "bash", "-c", "CMD"}));
  EXPECT_TRUE(xargs_runs_its_items({"xargs", "-P2", "--replace", "sh", "-c", "{}"}));
  EXPECT_FALSE(xargs_runs_its_items({"xargs", "-P2", "-I{}", "sh", "-c", "./t {}"}));
}

}  // namespace
}  // namespace hangdog::agent
