#include "report/vetoes.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace hangdog::report {
namespace {

std::string clause_of(const model::Veto& veto) {
  using enum model::VetoReason;
  const std::string who = veto.who.empty() ? "it" : veto.who;
  const std::string& what = veto.what;
  const std::string within = veto.within ? " within " + model::spoken(*veto.within) : "";
  switch (veto.reason) {
    case unread:
      return what.empty() ? fmt::format("hangdog could not read all that it needs of {}", who)
                          : fmt::format("for {}, hangdog could not read {}", who, what);
    case out_of_view:
      return fmt::format("hangdog cannot see {}", !what.empty()      ? "what " + what + " has started"
                                                  : veto.who.empty() ? "any of its processes"
                                                                     : who);
    case suspended:
      return "all of it is stopped, as when a scheduler suspends a job";
    case waits_its_turn:
      return "it may be waiting for another task";
    case unknown_wait:
      return fmt::format("hangdog cannot tell what could end the wait of {}{}", who, what.empty() ? "" : " in " + what);
    case working:
      return fmt::format("{} runs, and may be doing real work", who);
    case unrecorded:
      return fmt::format("{} runs inside {}, and no record shows that this is one call that waits", who, what);
    case polling:
      return fmt::format("{} polls in a loop of its own, which may give up or find other work", who);
    case woke:
      return fmt::format("{} woke while hangdog looked", who);
    case time_out:
      return fmt::format("the wait of {} has a time-out{}", who, within.empty() ? "" : ", which runs out" + within);
    case timer:
      return what.empty() ? fmt::format("{} wakes on a timer{}", who, within)
                          : fmt::format("{} may have set {}", who, what);
    case ancestor_timer:
      return fmt::format("{}, which it runs under, has a timer, and may have a plan for this", who);
    case stopped:
      return fmt::format("whoever has paused or traces {} may let it go on", who);
    case signal:
      return what.empty() ? fmt::format("a signal may end the wait of {}", who)
                          : fmt::format("{} has a handler for {}, and may be waiting for that", who, what);
    case outside:
      return fmt::format("{} could end the wait of {}", what, who);
    case gpu_busy:
      return fmt::format("{} may still be at work for {}", what.empty() ? "a GPU" : what, who);
    case too_soon:
      break;
  }
  return fmt::format("hangdog sees nothing that could wake it, but watches for {} more to be sure",
                     model::spoken(veto.within.value_or(model::Seconds(0))));
}

}  // namespace

std::string explain_veto(const model::Veto& veto) { return "It does not count as hung: " + clause_of(veto) + "."; }

std::vector<std::string> facts_with_veto(const model::Verdict& verdict) {
  std::vector<std::string> facts = verdict.facts;
  if (verdict.veto) facts.insert(facts.begin() + std::min<size_t>(facts.size(), 2), explain_veto(*verdict.veto));
  return facts;
}

}  // namespace hangdog::report
