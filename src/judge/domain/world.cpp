#include "judge/domain/world.hpp"

#include <algorithm>

namespace hangdog::judge::domain {

RankFlags::RankFlags(const model::RankRecord* state) {
  if (!state) return;
  const model::RankPulse& pulse = state->pulse;
  finalizes = pulse.phase == model::RankPhase::finalizing || pulse.phase == model::RankPhase::finalized;
  tolerates_failures = pulse.tolerates_failures;
  knows_of_failures = pulse.failures != 0;
  has_unfinished_files = std::ranges::any_of(state->comms, &Comm::unfinished);
}

bool has_finalized(const RankView& view) {
  if (view.state == RankState::unseen) return false;
  if (view.flags.finalizes || view.now) return view.flags.finalizes;
  return view.state == RankState::blocked && model::kind_of_call(view.call_on_stack) == model::CallKind::finalize;
}

bool stands_still(const RankView& view) {
  if (view.state != RankState::blocked || !view.before || !view.now || !view.now->exact) return false;
  const auto same = [](const model::CallingThread& then, const model::CallingThread& now) {
    return then.tid == now.tid && then.entries == now.entries && then.blocked == now.blocked;
  };
  return view.before->pulse.completed == view.now->pulse.completed &&
         view.before->pulse.polls == view.now->pulse.polls &&
         std::ranges::equal(view.before->threads, view.now->threads, same);
}

std::string_view call_of(const RankView& view) {
  std::string_view polled;
  if (view.now) {
    for (const auto& thread : view.now->threads) {
      if (thread.blocked && !thread.call.empty()) return thread.call;
      if (polled.empty()) polled = thread.call;
    }
  }
  if (!polled.empty() && (view.state == RankState::polling || view.call_on_stack.empty())) return polled;
  return view.call_on_stack.empty() ? view.runtime : view.call_on_stack;
}

bool really_polls(const RankView& view) {
  return view.state == RankState::polling && !(view.now && view.now->pulse.blocked);
}

const Comm* comm_of(const RankView& view, uint64_t id) {
  if (!view.now) return nullptr;
  const auto& comms = view.now->comms;
  const auto found = std::ranges::lower_bound(comms, id, {}, &Comm::id);
  return found != comms.end() && found->id == id ? &*found : nullptr;
}

const Comm* exact_comm_of(const RankView& view, uint64_t id) {
  const Comm* comm = comm_of(view, id);
  return comm && comm->exact && !comm->revoked && view.now->exact ? comm : nullptr;
}

const model::Collective* collective_of(const Comm& comm, uint64_t number) {
  const auto& recent = *comm.recent;
  if (number > comm.collectives || comm.collectives - number >= recent.size()) return nullptr;
  return &recent[recent.size() - 1 - (comm.collectives - number)];
}

}  // namespace hangdog::judge::domain
