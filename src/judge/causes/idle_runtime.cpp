// A runtime such as Charm++ has run out of messages. Its polls are no calls of the user's, and need not be MPI's.
#include "judge/causes.hpp"

namespace hangdog::judge {

std::optional<Diagnosis> idle_runtime(const PartView& part) {
  const auto is_idle = [](const ThreadView* lead) {
    return lead != nullptr && lead->activity == Activity::runtime_idle;
  };
  const bool has_another_cause = part.domain.finding && part.domain.finding->cause != model::Cause::deadlock;
  if (!part.is_world() || has_another_cause || !std::ranges::all_of(part.leads, is_idle)) return std::nullopt;
  return blame(part.leads, model::Cause::deadlock, {"all-idle", {{"who", who(part.leads)}}});
}

}  // namespace hangdog::judge
