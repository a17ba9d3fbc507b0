#include "judge/mpi/world.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace hangdog::judge::mpi {

RankFlags::RankFlags(const model::MpiState* state) {
  if (!state) return;
  const model::MpiPulse& pulse = state->pulse;
  finalizes = pulse.phase == model::MpiPhase::finalizing || pulse.phase == model::MpiPhase::finalized;
  tolerates_failures = pulse.tolerates_failures;
  knows_of_failures = pulse.failures != 0;
  has_unfinished_files = std::ranges::any_of(state->comms, &MpiComm::unfinished);
}

bool has_finalized(const RankView& view) {
  if (view.state == RankState::unseen) return false;
  if (!view.now) return view.state == RankState::blocked && view.call_on_stack == "MPI_Finalize";
  return view.flags.finalizes;
}

bool stands_still(const RankView& view) {
  if (view.state != RankState::blocked || !view.before || !view.now || !view.now->exact) return false;
  const auto same = [](const model::MpiThread& then, const model::MpiThread& now) {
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
  return view.call_on_stack.empty() ? "MPI" : view.call_on_stack;
}

bool is_collective_call(std::string_view call) {
  return model::starts_with_any(call,
                                {"MPI_Barrier",   "MPI_Bcast",    "MPI_All",        "MPI_Reduce",       "MPI_Gather",
                                 "MPI_Scatter",   "MPI_Scan",     "MPI_Exscan",     "MPI_Neighbor",     "MPI_Comm_",
                                 "MPI_Cart_",     "MPI_Graph_",   "MPI_Dist_graph", "MPI_Intercomm",    "MPI_File_",
                                 "MPI_Win_fence", "MPI_Win_free", "MPI_Win_create", "MPI_Win_allocate", "MPIX_Comm_"});
}

const MpiComm* comm_of(const RankView& view, uint64_t id) {
  if (!view.now) return nullptr;
  const auto& comms = view.now->comms;
  const auto found = std::ranges::lower_bound(comms, id, {}, &MpiComm::id);
  return found != comms.end() && found->id == id ? &*found : nullptr;
}

const MpiComm* exact_comm_of(const RankView& view, uint64_t id) {
  const MpiComm* comm = comm_of(view, id);
  return comm && comm->exact && !comm->revoked && view.now->exact ? comm : nullptr;
}

const model::MpiCollective* collective_of(const MpiComm& comm, uint64_t number) {
  const auto& recent = *comm.recent;
  if (number > comm.collectives || comm.collectives - number >= recent.size()) return nullptr;
  return &recent[recent.size() - 1 - (comm.collectives - number)];
}

}  // namespace hangdog::judge::mpi
