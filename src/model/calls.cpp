#include "model/calls.hpp"

#include <algorithm>
#include <vector>

#include "model/text.hpp"

namespace hangdog::model {

bool moves_no_data(std::string_view call) {
  return starts_with_any(call, {"MPI_Barrier", "MPI_Comm_", "MPIX_Comm_", "MPI_Cart_", "MPI_Finalize"});
}

uint64_t bytes_to_send(const RankRecord& state, uint64_t resident) {
  uint64_t bytes = 0;
  for (const Operation& op : state.ops) {
    const auto waiter = std::find_if(state.threads.begin(), state.threads.end(),
                                     [&](const auto& thread) { return thread.tid == op.waiter; });
    // A message is credited where it is sent, since only the sender knows its size.
    const bool takes_in = op.kind == OperationKind::probe || op.kind == OperationKind::receive;
    if (takes_in || (waiter != state.threads.end() && moves_no_data(waiter->call))) continue;
    // A collective's size may be that of one member's share. Whatever is moved must fit in the rank's memory.
    const bool sized = op.bytes >= 0 && op.kind != OperationKind::collective;
    const uint64_t shares = std::max(state.pulse.size, 1);
    bytes += sized ? op.bytes : op.bytes >= 0 ? std::min<uint64_t>(op.bytes * shares, resident) : resident;
  }
  return bytes;
}

bool launcher_has_a_part_in(std::string_view call) {
  return kind_of_call(call) == CallKind::connect || call.ends_with("_name") || contains(call, "_from_group") ||
         starts_with_any(call, {"MPI_Init", "MPI_Finalize", "MPI_Abort", "MPI_Session_", "MPI_Comm_disconnect"});
}

CallKind kind_of_call(std::string_view call) {
  using enum CallKind;
  // The first row that fits counts.
  static const std::pair<CallKind, std::vector<std::string_view>> kinds[] = {
      // MPI
      {connect, {"MPI_Comm_spawn*", "MPI_Comm_accept", "MPI_Comm_connect", "MPI_Comm_join"}},
      {neighbourhood, {"MPI_Neighbor*", "MPI_Ineighbor*"}},
      {from_root, {"MPI_Bcast*", "MPI_Ibcast*", "MPI_Scatter*", "MPI_Iscatter*"}},
      {recovery, {"MPIX_Comm_*"}},
      {collective,
       {"MPI_Barrier*", "MPI_All*", "MPI_Reduce*", "MPI_Gather*", "MPI_Scan*", "MPI_Exscan*", "MPI_Comm_*",
        "MPI_Cart_*", "MPI_Graph_*", "MPI_Dist_graph*", "MPI_Intercomm*", "MPI_File_*", "MPI_Win_fence", "MPI_Win_free",
        "MPI_Win_create*", "MPI_Win_allocate*"}},
      {send, {"MPI_Send", "MPI_Ssend"}},
      {receive, {"MPI_Recv"}},
      {poll_for_all, {"MPI_Testall"}},
      {poll, {"MPI_Test*", "MPI_Iprobe", "MPI_Improbe", "MPI_Request_get_status*", "MPI_Win_test"}},
      {finalize, {"MPI_Finalize"}},
      // torch.distributed
      {from_root, {"broadcast*", "scatter*"}},
      {collective,
       {"all_*", "_all_gather*", "reduce*", "_reduce_scatter*", "gather*", "barrier", "monitored_barrier", "new_group",
        "new_subgroups*", "split_group", "DDP*"}},
      {send, {"send", "send_object_list"}},
      {receive, {"recv", "recv_object_list"}},
      // Where the stack does not tell which
      {collective, {unnamed_collective}},
  };
  const auto* found = std::ranges::find_if(kinds, [&](const auto& row) { return is_among(call, row.second); });
  return found == std::end(kinds) ? other : found->first;
}

}  // namespace hangdog::model
