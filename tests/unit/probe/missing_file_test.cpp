#include "probe/missing_file.hpp"

#include <gtest/gtest.h>

namespace hangdog::probe {
namespace {

TEST(NameTally, PassesOverAShellsOwnWords) {
  NameTally tally;
  for (const char* word : {"-e", "-e", ":", "[", "]", "!", "test", "true"}) EXPECT_EQ(tally.add(word), 0) << word;
  EXPECT_EQ(tally.add("mesh.done"), 1);
  EXPECT_TRUE(tally.is_unanimous());
}

TEST(NameTally, CountsOnlyTheLeadOverTheNextName) {
  NameTally tally;
  for (const char* word : {"mesh.done", "tries", "tries", "mesh.done", "n"}) tally.add(word);
  EXPECT_EQ(tally.add("mesh.done"), 1);
  EXPECT_EQ(tally.add("n"), -1);
  EXPECT_FALSE(tally.is_unanimous());
}

}  // namespace
}  // namespace hangdog::probe
