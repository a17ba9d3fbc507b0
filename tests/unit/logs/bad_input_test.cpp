#include <random>

#include "logs/first_death.hpp"
#include "model/text.hpp"
#include "samples.hpp"

namespace hangdog::logs {
namespace {

std::string around_lines(const std::string& text, const std::string& before, const std::string& after) {
  std::string changed;
  for (const auto line : model::split(text, '\n')) changed.append(before).append(line).append(after);
  return changed;
}

TEST(BadInput, ALogAsPeopleKeepItGivesTheSameAnswer) {
  const std::pair<std::string, std::string> wrappings[] = {
      {"", "\r\n"},
      {"", "\r"},
      {"> > ", "\n"},
      {"\x1b[1;31m", "\x1b[0m\n"},
      {" 12% [==>  ]\r", "\n"},
      {"\t", " \n\n"},
      {"", "\n\xff\xfe caf\xe9\n"},
  };
  for (const auto& [name, expected] : gists) {
    const std::string text = sample(name);
    EXPECT_EQ(gist(verdict_of({"\xef\xbb\xbf" + text})), expected) << name;
    EXPECT_EQ(gist(verdict_of({text.substr(0, text.size() - 1)})), expected) << name;
    for (const auto& [before, after] : wrappings) {
      if (model::contains(after, "caf") && name.starts_with("real/") && !model::contains(name, "slurm"))
        continue;  // it would split messages
      EXPECT_EQ(gist(verdict_of({around_lines(text, before, after)})), expected)
          << name << " " << model::printable(before);
    }
  }
}

TEST(BadInput, AMessageIsFoundWhereverItsLineIsBroken) {
  const std::string line =
      "[2025-06-01T10:00:00.123] slurmstepd-n1: error: *** JOB 7 ON n1 CANCELLED AT 10:00 DUE TO TIME LIMIT ***";
  for (size_t at = line.size() / 2; at < line.size(); ++at)
    EXPECT_EQ(gist(verdict_of({std::string(line).insert(at, "\n")})), "timed-out unknown") << at;
}

TEST(BadInput, LabelsHideNoTask) {
  for (const char* name : {"written/launcher.out", "written/queuestate", "real/parallel.log", "written/sacct.txt"}) {
    EXPECT_EQ(gist(verdict_of({around_lines(sample(name), " 0: ", "\n")})), gist(verdict_of({sample(name)}))) << name;
  }
}

TEST(BadInput, AMessageAfterAnEndlessProgressBarIsFound) {
  for (const size_t length : {line_limit - 40, line_limit * 2 - 40, line_limit * 50}) {
    const auto verdict = verdict_of({"\n" + std::string(length, '=') + sample("real/slurm-node.out")});
    EXPECT_EQ(gist(verdict), "crashed node-lost hosts n2");
    EXPECT_EQ(verdict.quotes.at(0).line, 2);
    EXPECT_THAT(verdict.quotes.at(0).text, testing::HasSubstr("Node failure on n2"));
  }
}

TEST(BadInput, TheEndingSurvivesAFlood) {
  std::string text;
  for (int i = 0; i < 5000; ++i) text += "srun: Job 7 step creation still disabled, retrying\n";
  EXPECT_EQ(gist(verdict_of({text + sample("written/launcher.err")})), "timed-out launch");
}

TEST(Fuzz, LinesDoNotDependOnHowTheBytesArrive) {
  std::mt19937 random(1);
  const std::string text =
      sample("real/srun-segv.log") + std::string(3 * line_limit, 'x') + "\r\n" + sample("written/nccl.log");
  const auto lines_of = [&](size_t most) {
    std::vector<std::pair<int64_t, std::string>> lines;
    LineCutter cutter([&](const Line& line) { lines.emplace_back(line.number, line.text); });
    for (size_t at = 0, step = 0; at < text.size(); at += step)
      cutter.feed(std::string_view(text).substr(at, step = 1 + random() % most));
    cutter.finish();
    return lines;
  };
  for (const size_t most : {1, 7, 300, 40000}) EXPECT_EQ(lines_of(most), lines_of(1 << 30));
}

TEST(Fuzz, DamagedLogsAreExplainedOrRefused) {
  std::mt19937 random(1);
  const std::string splinters[] = {"\n",        "\r", "\x1b[",     "|",   "\t",   "99999999999",
                                   "999999999", "-1", "[1-99999]", "0: ", "\xff", {'\0'}};
  int explained = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string text = sample(gists[random() % gists.size()].first);
    for (unsigned edits = 1 + random() % 8; edits > 0; --edits) {
      const size_t at = random() % (text.size() + 1);
      const std::string other = sample(gists[random() % gists.size()].first);
      text.replace(at, random() % 6,
                   random() % 4 == 0 ? other.substr(random() % other.size(), random() % 400)
                                     : splinters[random() % std::size(splinters)]);
    }
    first_death(text);
    try {
      const auto verdict = verdict_of({text});
      ++explained;
      ASSERT_FALSE(verdict.summary.empty()) << text;
      for (const auto& quote : verdict.quotes) {
        ASSERT_EQ(quote.text, model::printable(quote.text));
        ASSERT_LE(quote.line, std::ranges::count(text, '\n') + 1);
      }
    } catch (const std::runtime_error& error) {
      ASSERT_THAT(error.what(), testing::ContainsRegex("no message|sacct|line [0-9]"));
    }
  }
  EXPECT_GT(explained, 2000);
}

}  // namespace
}  // namespace hangdog::logs
