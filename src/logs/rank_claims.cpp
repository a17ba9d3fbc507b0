#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "logs/claims.hpp"
#include "logs/matcher.hpp"
#include "model/text.hpp"

namespace hangdog::logs {

void add_collective_timeouts(model::Verdict& verdict, const std::vector<Event>& events) {
  struct Side {
    model::RankSet ranks;
    const Event* example = nullptr;
  };
  std::map<std::string, Side> sides;
  model::RankSet spoke;
  size_t messages = 0;
  for (const Event& event : events) {
    if (event.kind != Kind::collective_timeout || event.ranks.empty()) continue;
    ++messages;
    spoke.add(event.ranks);
    if (event.detail.empty()) continue;
    Side& side = sides[event.detail];
    side.ranks.add(event.ranks);
    if (side.example == nullptr) side.example = &event;
  }
  if (spoke.empty()) return;
  verdict.summary = fmt::format("{} gave up waiting in a collective operation.", model::capitalised(spoke.named()));
  size_t shown = 0;
  for (const auto& [operation, side] : sides) {
    if (++shown > 4) break;
    verdict.facts.push_back(fmt::format("{} waited at {}{}.", model::capitalised(side.ranks.named()), operation,
                                        cite(verdict, side.example->quote)));
  }
  model::RankSet silent;
  silent.add(0, spoke.ranges.back().second);
  silent = silent.without(spoke);
  // A launcher ends all ranks when the first gives up, so silence means something only where few are silent.
  const bool few_silent =
      !silent.empty() && silent.size() <= spoke.size() && messages < most_events(Kind::collective_timeout);
  if (sides.size() > 1) {
    const auto most = std::max_element(sides.begin(), sides.end(), [](const auto& a, const auto& b) {
      return a.second.ranks.size() < b.second.ranks.size();
    });
    model::RankSet odd;
    for (const auto& [operation, side] : sides) odd.add(side.ranks);
    if (odd.size() < 2 * most->second.ranks.size()) odd = odd.without(most->second.ranks);
    verdict.cause = model::Cause::collective_mismatch;
    verdict.culprits.ranks = odd;
    verdict.summary =
        fmt::format("The ranks gave up waiting in different collective operations, with {} out of step.", odd.named());
  } else if (few_silent) {
    verdict.culprits.ranks = silent;
    verdict.summary +=
        fmt::format(" No such message came from {}, which may never have arrived there.", silent.named());
  }
  verdict.unseen.push_back(fmt::format("Whether there were ranks above {}: one that never arrived prints nothing.",
                                       spoke.ranges.back().second));
}

void add_declared_deaths(model::Verdict& verdict, const std::vector<Event>& events) {
  model::RankSet dead;
  model::RankSet accused;
  model::RankSet alive;
  const Event* example = nullptr;
  for (const Event& event : events) {
    if (event.kind == Kind::rank_failed || event.kind == Kind::declared_dead) {
      dead.add(event.ranks);
      if (example == nullptr) example = &event;
    }
    if (event.kind == Kind::declared_dead) accused.add(event.ranks);
  }
  if (example == nullptr) return;
  verdict.facts.push_back(
      fmt::format("Under ULFM, the others took {} for dead{}.", dead.named(), cite(verdict, example->quote)));
  for (const Event& event : events) {
    if (event.kind != Kind::late_heartbeat || event.ranks.empty() || !dead.contains(event.ranks.front()) ||
        alive.contains(event.ranks.front()))
      continue;
    alive.add(event.ranks);
    if (alive.size() <= 3)
      verdict.facts.push_back(model::capitalised(clause(event)) + cite(verdict, event.quote) + ".");
  }
  if (verdict.cause && verdict.cause != model::Cause::left_behind) return;
  if (!alive.empty()) {
    verdict.cause = model::Cause::left_behind;
    verdict.culprits.ranks = alive;
    verdict.summary =
        fmt::format("The others declared {} dead, but it was only late with its heartbeat.", alive.named());
    return;
  }
  verdict.cause = accused.empty() ? model::Cause::rank_exited : model::Cause::left_behind;
  verdict.culprits.ranks = accused.empty() ? dead : accused;
  if (accused.empty())
    verdict.summary =
        fmt::format("MPI reported the failure of {}, which a fault-tolerant program may survive.", dead.named());
  verdict.unseen.emplace_back(
      "Whether the ranks taken for dead had really died, and whether the program planned that.");
}

}  // namespace hangdog::logs
