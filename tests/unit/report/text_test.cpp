#include "report/text.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "report/phrases.hpp"

namespace hangdog::report {
namespace {

TEST(TextReport, FitsOneScreenAndKeepsTheCulprit) {
  model::Incident incident{.verdict = {model::State::hung, model::Cause::deadlock}, .action = "Ended the job."};
  model::Verdict& verdict = incident.verdict;
  std::string long_text = "\x1b[2J\n";
  for (int word = 0; word < 500; ++word) long_text += "word ";
  verdict.summary = long_text;
  verdict.culprits.ranks = {999};
  for (int rank = 0; rank < 1000; ++rank) {
    verdict.groups.push_back({.ranks = {rank}, .hosts = {long_text}, .culprit = rank == 999, .doing = long_text});
    for (auto* list : {&verdict.facts, &verdict.advice, &verdict.unseen, &incident.checkpoint_advice})
      list->push_back(long_text);
    verdict.quotes.push_back({"out", 0, long_text});
    verdict.differences.push_back({"env:A", {}, {}, long_text, long_text});
  }
  const std::string text = text_report(incident, "hangdog-1");
  EXPECT_LE(std::count(text.begin(), text.end(), '\n'), 40);
  EXPECT_EQ(text.find('\x1b'), std::string::npos);
  EXPECT_NE(text.find("rank 999"), std::string::npos);
  EXPECT_NE(text.find("Ended the job. Evidence: hangdog-1/\nThere, report.html"), std::string::npos);
}

TEST(TextReport, SaysThatTheRestWorksOnlyWhileItDoes) {
  model::Incident incident{.verdict = {model::State::suspect, model::Cause::left_behind}};
  incident.verdict.silence = model::Seconds(0.1);
  EXPECT_EQ(headline(incident), "the job has left some of its ranks behind. The rest still works.");
  incident.verdict.silence = model::Seconds(30);
  EXPECT_TRUE(headline(incident).starts_with("the job has left some of its ranks behind. Last progress 30 s ago"));
  incident.watched_for = model::Seconds(10);
  EXPECT_EQ(headline(incident), "the job has left some of its ranks behind.");
}

}  // namespace
}  // namespace hangdog::report
