#include <fmt/core.h>

#include <algorithm>

#include "judge/mpi/backlog.hpp"
#include "judge/mpi/causes.hpp"
#include "model/text.hpp"

namespace hangdog::judge::mpi {
namespace {

std::string with_tag(int32_t tag) { return tag == model::mpi_any ? "" : fmt::format(" with tag {}", tag); }

std::string manner_of_exit(const RankView& view) {
  if (view.now && view.now->pulse.phase == model::MpiPhase::aborting) return "called MPI_Abort";
  if (view.exit.signal) return "died of " + model::signal_name(*view.exit.signal);
  const std::string status = view.exit.code ? fmt::format(" with status {}", *view.exit.code) : "";
  if (!view.now) return "ended" + status;
  return fmt::format("ended{} {} MPI_Finalize", status, has_finalized(view) ? "after" : "without calling");
}

}  // namespace

std::string ranks_that(const RankSet& ranks, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", ranks.named(), ranks.size() == 1 ? one : many);
}

std::string calls_of(const World& world, const std::vector<Rank>& ranks) {
  constexpr size_t most_calls = 3;
  std::vector<std::string> calls;
  for (const Rank rank : ranks) {
    const std::string_view call = call_of(world[rank]);
    if (std::ranges::find(calls, call) != calls.end()) continue;
    calls.emplace_back(calls.size() == most_calls ? "other calls" : call);
    if (calls.size() > most_calls) break;
  }
  return model::listed(calls);
}

std::string describe_wait(const World& world, Rank rank, const MpiOp* op) {
  std::string text = fmt::format(
      "Rank {} {} {}", rank, world[rank].state == RankState::polling ? "polls with" : "waits in", call_of(world[rank]));
  if (op && is_send(op->kind)) {
    text += fmt::format(" for rank {} to receive {}{}", op->peer,
                        op->bytes < 0 ? "a message" : model::spoken_bytes(op->bytes), with_tag(op->tag));
  } else if (op && is_receive(op->kind)) {
    text += fmt::format(" for a message from {}{}",
                        op->peer == model::mpi_any ? "any rank" : fmt::format("rank {}", op->peer), with_tag(op->tag));
  } else if (const MpiComm* comm = op ? comm_of(world[rank], op->comm) : nullptr) {
    const auto* made = op->kind == MpiOpKind::collective ? collective_of(*comm, op->number) : nullptr;
    if (made && made->call != call_of(world[rank])) text += fmt::format(" for its {} to finish", made->call);
  }
  return text + ".";
}

std::vector<std::string> describe_exits(const World& world, const RankSet& ranks) {
  constexpr size_t most_facts = 3;
  std::map<std::string, RankSet> manners;
  for (const Rank rank : ranks.ids()) {
    if (world[rank].state == RankState::gone) manners[manner_of_exit(world[rank])].add(rank);
  }
  std::vector<std::string> facts;
  for (const auto& [manner, alike] : manners) {
    if (facts.size() < most_facts) facts.push_back(model::capitalised(fmt::format("{} {}.", alike.named(), manner)));
  }
  return facts;
}

bool note_near_miss(const World& world, Rank rank, const MpiOp& op, model::Finding& finding) {
  if (!is_receive(op.kind) || !is_rank(world, op.peer) || !world[rank].now) return false;
  const Backlog backlog = Backlog::between(world, op.comm, op.peer, rank);
  if (backlog.size() && !backlog.may_hold(op.tag)) {
    std::vector<std::string> tags;
    for (const int32_t tag : backlog.tags()) tags.push_back(std::to_string(tag));
    const std::string sent = tags.empty() ? "other tags" : (tags.size() == 1 ? "tag " : "tags ") + model::listed(tags);
    finding.facts.push_back(
        fmt::format("The tags differ: rank {} expects tag {}, but rank {} sent {}.", rank, op.tag, op.peer, sent));
    finding.advice.emplace_back("A receive takes only a message with its own tag. Use the same tag on both sides.");
    return true;
  }
  for (const MpiComm& other : world[rank].now->comms) {
    if (other.id == op.comm || !Backlog::between(world, other.id, op.peer, rank).may_hold(op.tag)) continue;
    finding.facts.push_back(
        fmt::format("Rank {} has sent rank {} such a message, but on another communicator.", op.peer, rank));
    finding.advice.emplace_back("Check that the send and the receive name the same communicator.");
    return true;
  }
  return false;
}

}  // namespace hangdog::judge::mpi
