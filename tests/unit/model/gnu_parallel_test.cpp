#include "model/gnu_parallel.hpp"

#include <gtest/gtest.h>

#include "model/text.hpp"

namespace hangdog::model {
namespace {

ParallelOptions read(std::string_view line, std::string_view standing = "") {
  const auto pieces = words(line);
  return read_parallel_options(standing, std::vector<std::string>(pieces.begin(), pieces.end()));
}

TEST(GnuParallel, TheUsualOptionsAreKnown) {
  for (const char* line : {"perl /usr/bin/parallel --delay 0.2 -j 28 --joblog tasks.log --resume ./task ::: 1 2",
                           "parallel -kj4 --tag --colsep , -a list.csv ./task", "parallel -r0P 50% --lb ./task",
                           "parallel -j-1 --slf nodes --wd . --env PATH ./task", "parallel --jobs=+0 -- -odd"})
    EXPECT_EQ(read(line).unknown, "") << line;
}

TEST(GnuParallel, AnyOtherOptionIsUnknown) {
  EXPECT_EQ(read("parallel -j2 --limit ./gate ./task").unknown, "--limit");
  EXPECT_EQ(read("parallel --of-a-later-release=3 ./task").unknown, "--of-a-later-release");
  EXPECT_EQ(read("parallel --ti 9 ./task").unknown, "--ti");
  EXPECT_EQ(read("parallel --TIMEOUT 9 ./task").unknown, "--TIMEOUT");
  EXPECT_EQ(read("parallel -uqJ short ./task").unknown, "-J");
  EXPECT_EQ(read("parallel --joblog -k --load 80% ./task").unknown, "--load");
}

TEST(GnuParallel, SoIsAValueOfAnotherForm) {
  EXPECT_EQ(read("parallel -j slots ./task").unknown, "-j");
  EXPECT_EQ(read("parallel -kjslots ./task").unknown, "-j");
  EXPECT_EQ(read("parallel --delay 10auto ./task").unknown, "--delay");
  EXPECT_EQ(read("parallel --delay").unknown, "--delay");
}

TEST(GnuParallel, ItsPlanIsRead) {
  const ParallelOptions options =
      read("parallel --timeout=200% --retries 3 --delay 10m --sshdelay=0.1 --halt 2 ./task");
  EXPECT_TRUE(options.has_time_out);
  EXPECT_EQ(options.tries, 3);
  EXPECT_EQ(options.delay, Seconds(600));
}

TEST(GnuParallel, ItsPlanIsReadPastAnUnknownOption) {
  for (const char* line :
       {"parallel --load 80% --retries 3 ./task", "parallel --noswap --retries=3 ./task",
        "parallel --memfree=1G -j slots --retries 3 ./task --retries 4", "parallel -kJ a --retries 3"})
    EXPECT_EQ(read(line).tries, 3) << line;
  const ParallelOptions options = read("parallel --memfree 1G --retries 3 ./task", "--load 80%");
  EXPECT_EQ(options.tries, 3);
  EXPECT_EQ(options.unknown, "--load");
}

TEST(GnuParallel, TheTasksOptionsAreNotItsOwn) {
  const ParallelOptions options = read("parallel -k ./task --timeout 5 --limit 3 ::: --retries 2");
  EXPECT_FALSE(options.has_time_out);
  EXPECT_EQ(options.tries, 1);
  EXPECT_EQ(options.unknown, "");
}

TEST(GnuParallel, StandingOptionsComeBeforeTheCommandLine) {
  const ParallelOptions options = read("parallel --retries 2 ./task", "# no --load here\n--timeout\n5 --retries 4\n");
  EXPECT_TRUE(options.has_time_out);
  EXPECT_EQ(options.tries, 2);
  EXPECT_EQ(options.unknown, "");
  EXPECT_EQ(read("parallel ./task", "nice\n--timeout=5").unknown, "--timeout");
}

TEST(GnuParallel, StandingOptionsAreSplitAsByAShell) {
  for (const char* standing :
       {"'--timeout=5'", R"("--timeout" 5)", R"(\--time'out' 5)", "--tagstring '' --timeout 5",
        "--tagstring 'a --joblog' --timeout 5", R"(--colsep \  --timeout 5)", R"(--tagstring "it's \"" --timeout 5)"}) {
    const ParallelOptions options = read("parallel ./task", standing);
    EXPECT_TRUE(options.has_time_out) << standing;
    EXPECT_EQ(options.unknown, "") << standing;
  }
  EXPECT_FALSE(read("parallel ./task", "--tagstring 'a --timeout 5'").has_time_out);
}

TEST(GnuParallel, APerlExpressionMayDoAnything) {
  EXPECT_EQ(read("parallel ./task {=1 sleep 9 =} ::: 1").unknown, "{= =}");
  EXPECT_EQ(read("parallel ./task", "--tagstring '{= sleep 9 =}'").unknown, "{= =}");
  EXPECT_EQ(read("parallel ./task {1/.} {#} ::: 1").unknown, "");
}

}  // namespace
}  // namespace hangdog::model
