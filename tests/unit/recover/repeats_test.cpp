#include "recover/repeats/repeats.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace hangdog::recover {
namespace {

// The two outputs, with | for the end of a line, as a file holds them once it is mended.
std::string mended(std::string earlier, std::string later, const Comparison& comparison = {}) {
  std::ranges::replace(earlier, '|', '\n');
  std::ranges::replace(later, '|', '\n');
  const Repeats repeats = find_repeats(earlier, later, comparison);
  std::string text;
  for (const std::string_view piece : all_but(earlier, 0, repeats.in_earlier)) text += piece;
  text += later.substr(repeats.opening);
  std::ranges::replace(text, '\n', '|');
  return text;
}

TEST(Repeats, WhatIsWrittenAgainGoes) {
  const Comparison resumed{Start::checkpoint};
  EXPECT_EQ(mended("h|0 a|1 a|2", "h|0 a|1 a|2 a|"), "h|0 a|1 a|2 a|");
  EXPECT_EQ(mended("12:00:01 step 1|12:00:02 step 2|", "12:09:00 step 2|12:09:01 step 3|", resumed),
            "12:00:01 step 1|12:09:00 step 2|12:09:01 step 3|");
  EXPECT_EQ(mended("--|t=1|x 5|--|t=2|x 4|--|t=3|", "again|--|t=2|x 7|--|t=3|x 8|", resumed),
            "--|t=1|x 5|again|--|t=2|x 7|--|t=3|x 8|");
  EXPECT_EQ(mended("job 3|job 1|", "job 2|job 1|job 4|job 3|"), "job 2|job 1|job 4|job 3|");
  EXPECT_EQ(mended("ok|ok|", "ok|ok|ok|", {Start::beginning}), "ok|ok|ok|");
  EXPECT_EQ(mended("e 1 b 1 0.5|e 1 b 2 0.4|e 2 b 1 0.3|", "e 1 b 1 0.6|e 1 b 2 0.5|e 2 b 1 0.2|e 2 b 2 0.1|"),
            "e 1 b 1 0.6|e 1 b 2 0.5|e 2 b 1 0.2|e 2 b 2 0.1|");
}

TEST(Repeats, OtherWritersKeepTheirLines) {
  EXPECT_EQ(mended("row 0|tick 1|row 1|Segmentation fault|", "row 0|tick 2|row 1|row 2|"),
            "row 0|tick 1|Segmentation fault|tick 2|row 1|row 2|");
  EXPECT_EQ(mended("7,0|9,0|7,1|", "9,1|7,0|7,1|7,2|", {.has_older_content = true}), "9,0|9,1|7,0|7,1|7,2|");
}

TEST(Repeats, WhatOnlyLooksAlikeStays) {
  const std::pair<std::string, std::string> cases[] = {
      {"ok|ok|", "ok|ok|ok|"},
      {"4|1|4|6|", "6|2|2|"},
      {"stage one: 5|", "stage two: 5|"},
      {"epoch 3 batch 1|epoch 3 batch 2|", "epoch 3 batch 3|epoch 3 batch 4|"},
      {"case a|it 1|it 2|case b|it 1|it 2|", "case c|it 1|it 2|it 3|"},
  };
  for (const auto& [earlier, later] : cases) {
    EXPECT_EQ(mended(earlier, later), earlier + later);
    EXPECT_EQ(mended(earlier, later, {Start::checkpoint}), earlier + later);
  }
  EXPECT_EQ(mended("0 0.5|1 0.6|", "0 0.7|1 0.8|2 0.9|", {Start::checkpoint}), "0 0.5|1 0.6|0 0.7|1 0.8|2 0.9|");
}

}  // namespace
}  // namespace hangdog::recover
