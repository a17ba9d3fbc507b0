// Ranks wait for one another in a cycle, with sends or receives that can never match.
#include <fmt/core.h>

#include <algorithm>

#include "judge/mpi/causes.hpp"
#include "model/text.hpp"

namespace hangdog::judge::mpi {
namespace {

struct CycleCalls {
  size_t sends = 0;
  size_t receives = 0;
  size_t collectives = 0;
};

CycleCalls count_calls(const Standstill& standstill, const std::vector<Rank>& ranks) {
  CycleCalls calls;
  for (const Rank rank : ranks) {
    const MpiOp* op = standstill.op_of(rank);
    const std::string_view call = op ? "" : call_of(standstill.world[rank]);
    calls.sends += op ? is_send(op->kind) : model::is_one_of(call, {"MPI_Send", "MPI_Ssend"});
    calls.receives += op ? is_receive(op->kind) : call == "MPI_Recv";
    calls.collectives += standstill.is_in_collective(rank);
  }
  return calls;
}

std::string summarise_cycle(const World& world, const std::vector<Rank>& ranks, const CycleCalls& calls) {
  const std::string who = model::capitalised(RankSet::of(ranks).named());
  const std::string where = calls_of(world, ranks);
  if (ranks.size() == 1) return fmt::format("{} waits in {} for something that only it could do.", who, where);
  if (calls.sends == ranks.size()) return fmt::format("{} each wait in {} to send, and none receives.", who, where);
  if (calls.receives == ranks.size()) {
    return fmt::format("{} each wait in {} for a message that none of them has sent.", who, where);
  }
  return fmt::format("{} wait for one another, in {}.", who, where);
}

std::string advise_on_cycle(size_t ranks, const CycleCalls& calls) {
  if (calls.sends == ranks) {
    return "Each rank sends before it receives. That works only while messages are small enough for MPI to buffer. Use "
           "MPI_Sendrecv, or post an MPI_Irecv before the send.";
  }
  if (calls.receives == ranks) {
    return "Each rank receives before it sends, or a send was skipped. Use MPI_Sendrecv for an exchange, and check "
           "that "
           "every receive has its send.";
  }
  if (calls.collectives) {
    return "A message is awaited from, or sent to, a rank that has gone on to a collective call. Check that every "
           "receive has its send, and that both come before the collective.";
  }
  return "Check that every receive has its send, with the same tag and communicator, and that their order lets one "
         "rank go first.";
}

// A rank that skips a collective and runs on into a message leaves the same cycle as one that skips a message and runs
// on into a collective. Where all ranks but one are in the collective, that one is the first to look at.
bool note_lone_absence(const Standstill& standstill, const std::vector<Rank>& ranks, model::Finding& finding) {
  for (const Rank rank : ranks) {
    const CollectiveCall* collective = standstill.waits.collective_call_of(standstill.op_of(rank));
    if (!collective || collective->absent.size() != 1 || collective->inside.size() < 2) continue;
    const Rank absent = collective->absent[0];
    if (!std::ranges::binary_search(ranks, absent) || standstill.is_in_collective(absent)) continue;
    const std::string_view call = call_of(standstill.world[rank]);
    finding.facts.push_back(fmt::format("Rank {} alone has not called that {}; the other {} have.", absent, call,
                                        collective->inside.size()));
    finding.advice.push_back(
        fmt::format("Either rank {} skipped the {}, or the message that holds it up has no partner. Look first for a "
                    "condition that takes rank {} on another path than the rest.",
                    absent, call, absent));
    return true;
  }
  return false;
}

}  // namespace

std::optional<model::Finding> find_deadlock(const Standstill& standstill) {
  const World& world = standstill.world;
  std::vector<Rank> ranks;
  for (const auto& cycle : standstill.cycles) ranks.insert(ranks.end(), cycle.begin(), cycle.end());
  if (ranks.empty()) return std::nullopt;
  if (!std::ranges::is_sorted(ranks)) std::ranges::sort(ranks);
  const CycleCalls calls = count_calls(standstill, ranks);
  model::Finding finding{.cause = model::Cause::deadlock, .summary = summarise_cycle(world, ranks, calls)};

  // From stacks alone, it is not known which of the ranks in a collective are on the cycle and which queue behind it.
  if (calls.collectives < ranks.size()) {
    std::erase_if(ranks, [&](Rank rank) { return !standstill.op_of(rank) && standstill.is_in_collective(rank); });
  }
  finding.culprits.ranks = RankSet::of(ranks);

  constexpr size_t most_shown = 3;
  for (size_t i = 0; i < std::min(ranks.size(), most_shown); ++i) {
    if (const MpiOp* op = standstill.op_of(ranks[i])) finding.facts.push_back(describe_wait(world, ranks[i], op));
  }
  const bool explained = std::ranges::any_of(ranks, [&](Rank rank) {
    fetch_ahead(world, rank);
    const MpiOp* op = standstill.op_of(rank);
    return op && note_near_miss(world, rank, *op, finding);
  });
  if (!explained && (calls.collectives == 0 || !note_lone_absence(standstill, ranks, finding)))
    finding.advice.push_back(advise_on_cycle(ranks.size(), calls));
  return finding;
}

}  // namespace hangdog::judge::mpi
