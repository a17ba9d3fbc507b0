#include "judge/domain/analysis.hpp"

#include <algorithm>

#include "judge/domain/causes.hpp"

namespace hangdog::judge::domain {
namespace {

// The first that applies is reported.
constexpr std::optional<model::Finding> (*causes[])(const Standstill&) = {
    find_unjoined_recovery,   find_rank_exited,        find_network,
    find_collective_mismatch, find_skipped_collective, find_deadlock};

std::vector<Rank> stuck_ranks(const Waits& waits, const Graph::Outcome& outcome) {
  std::vector<Rank> ranks = waits.waiting;
  std::erase_if(ranks, [&](Rank rank) { return !outcome.stuck[rank]; });
  return ranks;
}

void note_who_may_go_on(const Standstill& standstill, model::Finding& finding) {
  const auto rank = std::ranges::find_if(standstill.stuck, [&](Rank one) {
    return standstill.world[one].state == RankState::polling && standstill.world[one].runtime == "MPI" &&
           finding.culprits.ranks.contains(one);
  });
  if (rank != standstill.stuck.end())
    finding.add({"rank-may-go-on", {{"rank", *rank}, {"polls", really_polls(standstill.world[*rank])}}});
}

std::optional<model::Finding> explain_standstill(const World& world, const Waits& waits,
                                                 const Graph::Outcome& outcome) {
  Standstill standstill{world, waits, outcome, stuck_ranks(waits, outcome)};
  if (standstill.stuck.empty()) return std::nullopt;
  std::vector<bool> is_end(waits.graph.size());
  for (auto& end : waits.graph.ends(outcome, standstill.stuck)) {
    is_end[end.front()] = true;
    std::erase_if(end, [&](Node node) { return !is_rank(world, node); });
    if (!std::ranges::is_sorted(end)) std::ranges::sort(end);
    if (end.empty()) continue;
    if (has_departed(world[end.front()])) {
      standstill.departed.push_back(end.front());
    } else {
      standstill.cycles.push_back(std::move(end));
    }
  }
  standstill.wire = is_end[waits.wire];
  for (const auto& [key, collective] : waits.collectives) {
    if (!standstill.dispute && collective.disputed && is_end[collective.blame]) standstill.dispute = &collective;
  }
  // Those that a mismatch let through may have finished since; they are not its cause.
  if (standstill.dispute) std::erase_if(standstill.departed, [&](Rank rank) { return !has_died(world[rank]); });
  for (const auto find : causes) {
    if (auto finding = find(standstill)) {
      finding->proven = outcome.proof;
      if (!outcome.proof && finding->cause != model::Cause::network) note_who_may_go_on(standstill, *finding);
      return finding;
    }
  }
  return std::nullopt;
}

// With ULFM, news of a failure can end any wait.
bool may_be_recovering(const World& world) {
  const auto tolerates = [](const RankView& view) { return view.flags.tolerates_failures; };
  const auto has_failed = [](const RankView& view) {
    return view.state == RankState::unseen || has_died(view) || view.flags.knows_of_failures;
  };
  return std::ranges::any_of(world, tolerates) && std::ranges::any_of(world, has_failed);
}

void note_unfinished_files(const World& world, const RankSet& stuck, model::Finding& finding) {
  constexpr size_t most_files = 3;
  auto& paths = finding.culprits.paths;
  for (const Rank rank : stuck.ids()) {
    if (!world[rank].flags.has_unfinished_files) continue;
    for (const Comm& comm : world[rank].now->comms) {
      if (comm.unfinished && !comm.path->empty() && paths.size() < most_files &&
          std::ranges::find(paths, *comm.path) == paths.end()) {
        paths.push_back(*comm.path);
      }
    }
  }
  for (const auto& path : paths) finding.add({"file-never-closed", {{"path", path}}});
}

// Ranks in MPI_Finalize wait for all others to get there.
void add_finalizing(const World& world, Analysis& analysis) {
  const RankSet waiting =
      ranks_where(world, [](const RankView& view) { return is_in_call(view) && has_finalized(view); });
  if (waiting.empty()) return;
  analysis.awaited.add(ranks_where(world, [](const RankView& view) {
    const bool done = view.now && view.now->pulse.phase == model::RankPhase::finalized;
    return !done && (view.state == RankState::free || view.state == RankState::unseen);
  }));
  if (!analysis.finding && analysis.awaited.empty() && analysis.outside.empty()) {
    const RankSet dead = ranks_where(world, has_died);
    analysis.finding =
        dead.empty() ? explain_endless_finalize(waiting) : explain_exit_before_finalize(world, waiting, dead);
  }
  if (analysis.finding) analysis.stuck.add(waiting);
}

bool is_in_file_io(const RankView& view) {
  return view.now && std::ranges::any_of(view.now->ops, [](const Operation& op) {
           return op.kind == OperationKind::file_io && op.waiter;
         });
}

// Follows each rank's first need through the nodes that stand for its threads and for sets of ranks.
std::vector<Rank> first_awaited(const World& world, const Waits& waits) {
  constexpr int most_steps = 4;
  std::vector<Rank> awaited(world.size(), -1);
  for (const Rank rank : waits.waiting) {
    Node node = rank;
    for (int step = 0; step < most_steps && awaited[rank] < 0 && !waits.graph.needs_of(node).empty(); ++step) {
      const Need& need = waits.graph.needs_of(node).front();
      node = need.blame;
      // A wait for any rank at all names none.
      if (need.op && !need.in_collective && !is_rank(world, node)) break;
      if (is_rank(world, node)) awaited[rank] = node;
    }
  }
  return awaited;
}

}  // namespace

std::vector<const Need*> Standstill::needs_of(Rank rank) const {
  std::vector<const Need*> needs;
  for (const Need& need : waits.graph.needs_of(rank)) {
    if (!outcome.holds(need)) continue;
    if (need.op) needs.push_back(&need);
    if (need.op || !need.certain) continue;
    for (const Need& of_thread : waits.graph.needs_of(need.release)) {
      if (of_thread.op && outcome.holds(of_thread)) needs.push_back(&of_thread);
    }
  }
  return needs;
}

const Operation* Standstill::op_of(Rank rank) const {
  for (const Need& need : waits.graph.needs_of(rank)) {
    if (need.op && outcome.holds(need) && need.blame == need.release) return need.op;
  }
  const auto needs = needs_of(rank);
  return needs.empty() ? nullptr : needs.front()->op;
}

bool Standstill::is_in_collective(Rank rank) const {
  const Operation* op = op_of(rank);
  return op && op->kind != OperationKind::opaque ? is_collective(op->kind) : is_collective_call(call_of(world[rank]));
}

Analysis analyse(const std::vector<RankView>& world) {
  const bool recovering = may_be_recovering(world);
  const Failures failures = recovering ? find_failures(world) : Failures{};
  const Waits waits = find_waits(world, failures.left_behind);
  const Graph::Outcome likely = waits.graph.resolve(false);

  Analysis analysis{.outside = waits.outside, .waits_for = first_awaited(world, waits)};
  std::vector<Node> hopeful = waits.waiting;
  std::erase_if(hopeful, [&](Node rank) { return likely.stuck[rank]; });
  const std::vector<bool> awaited = waits.graph.awaited(likely, std::move(hopeful));
  for (Rank rank = 0; is_rank(world, rank); ++rank) {
    if (awaited[rank] && (!is_in_call(world[rank]) || is_in_file_io(world[rank]))) analysis.awaited.add(rank);
  }

  analysis.finding = find_left_behind(world, failures);
  if (!analysis.finding && !recovering) analysis.finding = explain_standstill(world, waits, waits.graph.resolve(true));
  if (!analysis.finding) analysis.finding = explain_standstill(world, waits, likely);
  if (analysis.finding) {
    analysis.stuck = RankSet::of(stuck_ranks(waits, likely));
    for (const Rank rank : failures.left_behind.ids()) {
      if (is_in_call(world[rank])) analysis.stuck.add(rank);
    }
    note_unfinished_files(world, analysis.stuck, *analysis.finding);
  }
  add_finalizing(world, analysis);
  return analysis;
}

}  // namespace hangdog::judge::domain
