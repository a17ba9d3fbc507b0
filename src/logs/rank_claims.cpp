#include <fmt/core.h>

#include "logs/claims.hpp"
#include "model/text.hpp"

namespace hangdog::logs {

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
