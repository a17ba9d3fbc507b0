#include "report/wording.hpp"

#include <gmock/gmock.h>

#include "report/words/filling.hpp"

namespace hangdog::report {
namespace {

using model::Observation;
using testing::ElementsAre;
using testing::StartsWith;

TEST(Wording, FillsInEachForm) {
  const Observation seen{"",
                         {{"one", model::Who{{3}}},
                          {"many", model::Who{{0, 1}, {}, {}, {"n2"}}},
                          {"program", model::Who{{}, {812}, {"solver"}}},
                          {"zero", 0},
                          {"large", 4790},
                          {"off", false},
                          {"path", "my file"},
                          {"hosts", model::Hosts{{"n1", "n2"}}},
                          {"figure", 2.46},
                          {"names", std::vector<std::string>{"a", "b"}},
                          {"code", 79}}};
  const std::pair<const char*, const char*> cases[] = {
      {"{One} {one:is|are}; {Many} {many:is|are}", "Rank 3 is; Ranks 0-1 on node n2 are"},
      {"{Program}", "solver (pid 812)"},
      {"{zero?status {zero}}{off?a|b}{missing?a|{off?c|d}}", "status 0bd"},
      {"{large,} {zero#byte} {figure.1}", "4,790 0 bytes 2.5"},
      {"{path$} {hosts$} {hosts}", "'my file' 'n[1-2]' nodes n[1-2]"},
      {"{names} {names+; }", "a and b a; b"},
      {"{code@xid}; {large@xid}", "it fell off the bus; see NVIDIA's list"},
  };
  for (const auto& [text, filled] : cases) EXPECT_EQ(filled_in(text, seen), filled);
}

TEST(Wording, LeavesBracesInAValueAsText) {
  EXPECT_EQ(filled_in("{path?on {path}}", {"", {{"path", "/a/{path}|b}"}}}), "on /a/{path}|b}");
}

TEST(Wording, SortsObservationsIntoSummaryFactsAndAdvice) {
  const model::Hosts node{{"n2"}};
  model::Verdict verdict{.observations = {{"message-lost", {{"sender", 0}, {"receiver", 1}}},
                                          {"transport-suspected"},
                                          {"link-troubled", {{"hosts", node}}},
                                          {"link-at-fault", {{"hosts", node}}},
                                          {"rest-at-work"},
                                          {"error-in-output"},
                                          {"nodes-out-of-view", {{"hosts", node}}}}};
  for (int times = 0; times < 2; ++times) put_into_words(verdict);
  EXPECT_EQ(verdict.summary,
            "Rank 0 sent a message to rank 1, but it has not arrived. The link of node n2 has had errors while hangdog "
            "watched.");
  EXPECT_THAT(verdict.facts, ElementsAre("Another part of the job is still at work."));
  EXPECT_THAT(verdict.advice,
              ElementsAre(StartsWith("Start with the error"), StartsWith("This is likely a fault of the network")));
  EXPECT_THAT(verdict.unseen, ElementsAre("hangdog cannot see node n2."));
}

TEST(Wording, HasWordsForEveryVeto) {
  for (int reason = 0; reason <= static_cast<int>(model::VetoReason::too_soon); ++reason)
    EXPECT_NE(words_for("veto:" + std::string(model::name_of(model::VetoReason{reason}))), nullptr) << reason;
}

}  // namespace
}  // namespace hangdog::report
