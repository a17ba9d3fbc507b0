// What the gate's tests share: its ruling in a word, and the small jobs that they ask it about.
#pragma once

#include <gtest/gtest.h>

#include "evidence.hpp"
#include "judge/judge.hpp"

namespace hangdog::judge {

using model::ChannelKind;
using model::Process;
using Processes = std::vector<Process>;

// The name of the ground, or of the veto's reason.
inline std::string_view ruling_on(const model::Evidence& evidence) {
  const Judgement judgement = decide(evidence);
  const model::Verdict& verdict = judgement.verdict;
  EXPECT_EQ(verdict.state == State::hung, !judgement.permits.empty());
  return verdict.ground ? name_of(*verdict.ground) : verdict.veto ? name_of(verdict.veto->reason) : "moving";
}

inline std::string_view ruling_after(double seconds, Processes processes) {
  return ruling_on(silent_for(seconds, std::move(processes)));
}

using Names = std::vector<std::string_view>;

// Of a permit, which there must be.
inline Names exemptions_after(double seconds, Processes processes) {
  const model::Verdict verdict = judge(silent_for(seconds, std::move(processes)));
  EXPECT_EQ(verdict.state, State::hung);
  Names names;
  for (const model::Exemption exemption : verdict.exemptions) names.push_back(name_of(exemption));
  return names;
}

Process changed(Process one, auto change) {
  change(one);
  return one;
}

inline model::Wait on(ChannelKind kind, std::vector<model::Pid> peers, int fd = 5) {
  return {.kind = WaitKind::channel, .call = "read", .channels = {{kind, fd, false, "it", std::move(peers)}}};
}

inline Process lost_wakeup(model::Pid pid, model::Pid parent = 0) {
  return process(pid, {WaitKind::condition}, parent);
}
inline Process sleeper(model::Pid pid, model::Pid parent) {
  return process(pid, {.kind = WaitKind::timer, .timed = true}, parent);
}

// Process 1 starts mpirun, whose two ranks are deadlocked.
inline Processes around_a_deadlock(Processes others) {
  others.push_back(idle_launcher("mpirun", 50, 1));
  for (const model::Rank rank : {0, 1}) others.emplace_back(receiving(rank, 1 - rank, 2)).parent = 50;
  return others;
}

}  // namespace hangdog::judge
