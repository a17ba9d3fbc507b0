// torch.distributed: the stack tells whether a rank waits, and its Flight Recorder in which operation of which group.
#include <map>

#include "judge/sources/sources.hpp"

#include "model/calls.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

using model::OperationKind;
using model::Rank;

// A process group, as all that report it see it.
struct SharedGroup {
  uint64_t id = 0;
  int32_t size = 0;
  bool counts_are_exact = true;
  model::RankSet reporters;
  model::Shared<std::vector<model::RankRun>> members;
};
using SharedGroups = std::map<std::string, SharedGroup>;

// Null unless it is of this very world.
const model::TorchState* torch_state_of(const ThreadView* lead, size_t size) {
  if (lead == nullptr || !lead->process->torch) return nullptr;
  const model::TorchState& state = *lead->process->torch;
  return state.recorded && state.rank == lead->rank() && static_cast<size_t>(state.size) == size ? &state : nullptr;
}

bool has_pending_work(const model::TorchState& state) {
  return std::ranges::any_of(state.groups, [](const model::ProcessGroup& group) {
    return group.has_pending_message || std::ranges::any_of(group.recent, &model::TorchCollective::pending);
  });
}

bool is_on_gpu_with_nccl(const ThreadView* lead) {
  return lead != nullptr && lead->activity == Activity::on_gpu && lead->process->torch &&
         lead->process->torch->uses_nccl;
}

SharedGroups gather_groups(const Threads& leads) {
  SharedGroups groups;
  model::RankSet silent;
  for (Rank rank = 0; static_cast<size_t>(rank) < leads.size(); ++rank) {
    const model::TorchState* state = torch_state_of(leads[rank], leads.size());
    if (state == nullptr) silent.add(rank);
    for (const model::ProcessGroup& own : state == nullptr ? std::span<const model::ProcessGroup>() : state->groups) {
      SharedGroup& group = groups[own.name];
      group.size = own.size;
      group.counts_are_exact &= own.count_is_exact;
      group.reporters.add(rank);
    }
  }
  uint64_t id = model::world_comm;
  for (auto& [name, group] : groups) {
    group.id = ++id;
    // Its missing members are among the ranks that tell nothing.
    model::RankSet members = group.reporters;
    if (members.size() < static_cast<size_t>(group.size)) members.add(silent);
    if (static_cast<size_t>(group.size) == leads.size()) members.add(0, group.size - 1);
    std::vector<model::RankRun> runs;
    for (const auto& [first, last] : members.ranges) runs.push_back({first, 1, last - first + 1});
    group.members = std::move(runs);
  }
  return groups;
}

// Adds the oldest pending collective to `ops`, if there is one.
model::Comm describe_comm(const model::ProcessGroup& own, const SharedGroup& shared,
                          std::vector<model::Operation>& ops) {
  std::span recent(own.recent);
  model::Comm comm{.id = shared.id, .members = shared.members, .collectives = own.collectives};
  if (!shared.counts_are_exact) {
    // No rank finishes one of these before all have entered it, so all count on from the same.
    const auto met = std::find_if(recent.rbegin(), recent.rend(), [](const model::TorchCollective& made) {
      return !made.pending && model::starts_with_any(made.call, {"all_", "barrier", "reduce_scatter"});
    });
    recent = recent.last(met != recent.rend() ? met - recent.rbegin()
                                              : std::ranges::count_if(recent, &model::TorchCollective::pending));
    comm.collectives = recent.size();
  }
  std::vector<model::Collective> made;
  for (const model::TorchCollective& entry : recent) made.push_back({entry.call, model::any_value, entry.elements});
  comm.recent = std::move(made);
  if (const auto first = std::ranges::find_if(recent, &model::TorchCollective::pending); first != recent.end()) {
    ops.push_back(
        {.kind = OperationKind::collective, .comm = comm.id, .number = comm.collectives - (recent.end() - first) + 1});
  } else if (own.has_pending_message) {
    ops.push_back({.kind = OperationKind::opaque, .comm = comm.id});
  }
  return comm;
}

const model::RuntimeCall* runtime_call_of(const ThreadView& lead) {
  return lead.traits != nullptr && lead.traits->runtime_call ? &*lead.traits->runtime_call : nullptr;
}

// Gloo notes no sends and receives, and returns from a send only once it is received. The stack names the peer.
void add_message(const model::RuntimeCall& call, size_t size, model::RankRecord& record) {
  const model::CallKind kind = model::kind_of_call(call.name);
  if (kind != model::CallKind::send && kind != model::CallKind::receive) return;
  const auto runs = std::vector<model::RankRun>{{0, 1, static_cast<int32_t>(size)}};
  record.comms.insert(record.comms.begin(), {.id = model::world_comm, .members = runs});
  const bool sends = kind == model::CallKind::send;
  record.ops = {{.kind = call.peer < 0 ? OperationKind::opaque
                         : sends       ? OperationKind::synchronous_send
                                       : OperationKind::receive,
                 .comm = model::world_comm,
                 .peer = call.peer}};
}

std::string name_of_pending(const model::RankRecord& record) {
  for (const model::Operation& op : record.ops) {
    const auto comm = std::ranges::find(record.comms, op.comm, &model::Comm::id);
    if (op.kind == OperationKind::collective)
      return (*comm->recent)[comm->recent->size() - 1 - (comm->collectives - op.number)].call;
  }
  return std::string(model::unnamed_collective);
}

// How often it has finished a call of that name of late. DDP's own calls are the routine of training.
int32_t routine_of(const ThreadView& lead, const model::TorchState* state) {
  constexpr int32_t above_any_count = 1 << 20;
  if (const auto* call = runtime_call_of(lead); call != nullptr && call->in_step) return above_any_count;
  int32_t count = 0;
  for (const model::ProcessGroup& group : state == nullptr ? std::span<const model::ProcessGroup>() : state->groups) {
    const auto pending = std::ranges::find_if(group.recent, &model::TorchCollective::pending);
    if (pending == group.recent.end()) continue;
    count += static_cast<int32_t>(std::count_if(group.recent.begin(), pending, [&](const auto& made) {
      return made.call == pending->call && made.elements == pending->elements;
    }));
  }
  return count;
}

domain::RankView describe_rank(const ThreadView& lead, bool waits, const SharedGroups& groups, Source& source) {
  const size_t size = source.world.size();
  const model::TorchState* state = torch_state_of(&lead, size);
  model::RankRecord& record = source.records.emplace_back(model::RankRecord{.exact = false});
  for (const model::ProcessGroup& own : state == nullptr ? std::span<const model::ProcessGroup>() : state->groups)
    record.comms.push_back(describe_comm(own, groups.at(own.name), record.ops));
  std::ranges::sort(record.comms, {}, &model::Comm::id);
  const model::RuntimeCall* call = runtime_call_of(lead);
  if (waits) {
    if (call != nullptr) add_message(*call, size, record);
    const bool is_named = !lead.call.empty() && lead.call != model::unnamed_collective;
    record.threads = {{lead.snapshot->tid, is_named ? std::string(lead.call) : name_of_pending(record), true}};
    for (model::Operation& op : record.ops) op.waiter = lead.snapshot->tid;
  }
  domain::RankView view{waits ? domain::RankState::blocked : domain::RankState::free, nullptr, &record, lead.call,
                        lead.node->host};
  view.flags.finalizes = !waits && lead.is_main() && lead.traits != nullptr && lead.traits->past_its_script;
  view.flags.counts_messages = false;
  view.runtime = model::unnamed_collective;
  view.routine = routine_of(lead, state);
  return view;
}

void mark_with(model::Runtime runtime, model::Observations& observations) {
  for (Observation& observation : observations) observation.fields.emplace_back("runtime", model::name_of(runtime));
}

bool is_in_step(const PartView& part, Rank rank) {
  const ThreadView* lead = part.leads[rank];
  if (lead == nullptr) return false;
  return runtime_call_of(*lead) != nullptr && runtime_call_of(*lead)->in_step;
}

// Which mistakes in a training script lead to this mismatch.
Observation likely_mistake(const PartView& part, const model::RankSet& culprits) {
  const auto steps = [&](Rank rank) { return is_in_step(part, rank); };
  const bool others_step = std::ranges::any_of(part.waiting_ranks.without(culprits).ids(), steps);
  return {"paths-differ",
          {{"ranks", culprits},
           {"only_rank_0", culprits == model::RankSet{0} || part.waiting_ranks.without(culprits) == model::RankSet{0}},
           {"fewer_batches", others_step && !steps(culprits.front())},
           {"more_batches", !others_step && steps(culprits.front())}}};
}

}  // namespace

std::optional<Source> ranks_of_torch(const PartView& part) {
  const Threads& leads = part.leads;
  // With NCCL a rank waits in its next synchronisation with the GPU. Where the counts cannot be read, that is taken
  // for a wait for other ranks only if some of those stand elsewhere.
  const auto waits = [&, all_on_gpu = std::ranges::all_of(leads, is_on_gpu_with_nccl)](const ThreadView* lead) {
    if (!is_on_gpu_with_nccl(lead)) return lead != nullptr && lead->activity == Activity::in_collective;
    const model::TorchState* state = torch_state_of(lead, leads.size());
    return state != nullptr ? has_pending_work(*state) && leads.size() > 1 : !all_on_gpu;
  };
  const auto first = std::ranges::find_if(leads, waits);
  if (first == leads.end()) return std::nullopt;
  const bool of_torch = (*first)->process->torch || runtime_call_of(**first) != nullptr;
  Source source{of_torch ? model::Runtime::torch : model::Runtime::jax, std::vector<domain::RankView>(leads.size())};
  const SharedGroups groups = gather_groups(leads);
  for (size_t rank = 0; rank < leads.size(); ++rank) {
    if (leads[rank] != nullptr) source.world[rank] = describe_rank(*leads[rank], waits(leads[rank]), groups, source);
  }
  return source;
}

void revise_for_runtime(PartView& part) {
  auto& finding = part.domain.finding;
  if (!finding) return;
  const bool all_agree =
      finding->cause == model::Cause::network || finding->observations[0].kind == "collective-does-not-finish";
  // That all have queued a collective does not show that any GPU has come to it. An earlier kernel may be long.
  if (all_agree && std::ranges::any_of(part.leads, is_on_gpu_with_nccl)) {
    part.domain.awaited = std::exchange(part.waiting_ranks, {});
    part.domain.stuck = {};
    return finding.reset();
  }
  if (finding->cause == model::Cause::collective_mismatch && !all_agree)
    finding->add(likely_mistake(part, finding->culprits.ranks));
  mark_with(part.runtime, finding->observations);
}

}  // namespace hangdog::judge
