#include <algorithm>
#include "judge/domain/backlog.hpp"
#include "judge/domain/causes.hpp"
#include "model/text.hpp"

namespace hangdog::judge::domain {
namespace {

std::optional<int64_t> unless_any(int64_t value) { return only_if(value != model::any_value, value); }

// What ranks that have ended alike have in common.
struct Manner {
  enum Kind { aborted, killed, exited } kind = exited;
  std::optional<int32_t> number;  // of the signal, or the status
  std::optional<bool> finalized;  // unknown without a recorder
  auto operator<=>(const Manner&) const = default;
};

Manner manner_of_exit(const RankView& view) {
  if (view.now && view.now->pulse.phase == model::RankPhase::aborting) return {Manner::aborted};
  if (view.exit.signal) return {Manner::killed, view.exit.signal};
  return {Manner::exited, view.exit.code, only_if(view.now != nullptr, has_finalized(view))};
}

Observation describe_exit(const Manner& manner, const RankSet& ranks) {
  if (manner.kind == Manner::aborted) return {"ranks-aborted", {{"ranks", ranks}}};
  if (manner.kind == Manner::killed)
    return {"ranks-killed", {{"ranks", ranks}, {"signal", model::signal_name(manner.number.value_or(0))}}};
  return {"ranks-exited",
          {{"ranks", ranks},
           {"status", manner.number},
           {"recorded", manner.finalized.has_value()},
           {"finalized", manner.finalized}}};
}

}  // namespace

Observation calls_of(const World& world, const std::vector<Rank>& ranks) {
  constexpr size_t most_calls = 3;
  std::vector<std::string> calls;
  for (const Rank rank : ranks) {
    const std::string_view call = call_of(world[rank]);
    if (std::ranges::find(calls, call) != calls.end()) continue;
    if (calls.size() == most_calls) return {"calls", {{"names", calls}, {"more", true}}};
    calls.emplace_back(call);
  }
  return {"calls", {{"names", calls}}};
}

Observation describe_wait(const World& world, Rank rank, const Operation* op) {
  const model::Field who{"rank", rank};
  const model::Field call{"call", call_of(world[rank])};
  const model::Field polls{"polls", really_polls(world[rank])};
  if (op && is_send(op->kind)) {
    return {"pending-send",
            {who,
             call,
             polls,
             {"peer", op->peer},
             {"tag", unless_any(op->tag)},
             {"bytes", only_if(op->bytes >= 0, model::Bytes{static_cast<uint64_t>(op->bytes)})}}};
  }
  if (op && is_receive(op->kind))
    return {"pending-receive", {who, call, polls, {"peer", unless_any(op->peer)}, {"tag", unless_any(op->tag)}}};
  const Comm* comm = op && op->kind == OperationKind::collective ? comm_of(world[rank], op->comm) : nullptr;
  const auto* made = comm ? collective_of(*comm, op->number) : nullptr;
  return {"pending-call",
          {who, call, polls, {"collective", made && made->call != call_of(world[rank]) ? made->call : ""}}};
}

model::Observations describe_exits(const World& world, const RankSet& ranks) {
  constexpr size_t most_manners = 3;
  std::map<Manner, RankSet> manners;
  for (const Rank rank : ranks.ids()) {
    if (world[rank].state == RankState::gone) manners[manner_of_exit(world[rank])].add(rank);
  }
  model::Observations exits;
  for (const auto& [manner, alike] : manners) {
    if (exits.size() < most_manners) exits.push_back(describe_exit(manner, alike));
  }
  return exits;
}

bool note_near_miss(const World& world, Rank rank, const Operation& op, model::Finding& finding) {
  if (!is_receive(op.kind) || !is_rank(world, op.peer) || !world[rank].now) return false;
  const Backlog backlog = Backlog::between(world, op.comm, op.peer, rank);
  if (!backlog.exact()) return false;
  if (backlog.size() && !backlog.may_hold(op.tag)) {
    std::vector<std::string> tags;
    for (const int32_t tag : backlog.tags()) tags.push_back(std::to_string(tag));
    finding.add({"tags-differ", {{"rank", rank}, {"expected", op.tag}, {"peer", op.peer}, {"sent", tags}}});
    return true;
  }
  for (const Comm& other : world[rank].now->comms) {
    const Backlog elsewhere = Backlog::between(world, other.id, op.peer, rank);
    if (other.id == op.comm || !elsewhere.exact() || !elsewhere.may_hold(op.tag)) continue;
    finding.add({"sent-on-another-communicator", {{"rank", rank}, {"peer", op.peer}}});
    return true;
  }
  return false;
}

}  // namespace hangdog::judge::domain
