// Writes the report of an incident that no test can bring about. Usage: sample_report hostile|wide|scattered|slow
// FOLDER TEXT
#include <fmt/core.h>

#include <fstream>

#include "report/files.hpp"

namespace {

using namespace hangdog::model;

constexpr Rank world_size = 100000;
constexpr Rank odd_one = 77777;

Stack deep_stack(int variant, int depth) {
  Stack stack;
  for (int call = depth; call > 0; --call) {
    stack.frames.push_back(
        {{"/app/solver"}, 0, {fmt::format("solve_{}_{}", call > 2 ? variant : 0, call), "solver.c", call}});
  }
  return stack;
}

// `places`: how many different ones the waiting ranks stand at, by turns.
Incident large(int ranks_a_node, int places, int depth) {
  Incident incident{.job = {"4711", "Slurm", {"srun", "./solver"}, "/scratch/run"}};
  Verdict& verdict =
      incident.verdict = {.state = State::hung, .cause = Cause::stopped, .summary = "Rank 77777 is stopped."};
  for (int place = 0; place < places; ++place) {
    verdict.groups.push_back({.stack = deep_stack(place, depth), .waits_for = {places}, .doing = "MPI_Waitall"});
  }
  verdict.groups.push_back({.stack = deep_stack(places, depth), .culprit = true, .doing = "stopped"});
  for (Rank rank = 0; rank < world_size; ++rank) {
    const std::string host = fmt::format("n{:06}", rank / ranks_a_node * 2);
    if (rank % ranks_a_node == 0) verdict.placement.emplace_back(incident.job.hosts.emplace_back(host), RankSet());
    verdict.placement.back().second.add(rank);
    Group& group = verdict.groups[rank == odd_one ? places : rank % places];
    group.ranks.add(rank);
    if (group.hosts.empty() || group.hosts.back() != host) group.hosts.push_back(host);
    if (rank == odd_one) verdict.culprits = {{rank}, {host}};
  }
  for (int hour = 0; hour < 2000; ++hour) {
    incident.timeline.push_back({EventKind::progress, Seconds(hour * 3600), Seconds(hour * 3600 + 3000)});
    if (hour % (places > 2 ? 1 : 200) == 0)
      incident.timeline.push_back({EventKind::checkpoint, Seconds(hour * 3600), {}, "state.h5"});
  }
  return incident;
}

Incident slow() {
  constexpr Rank laggard = 7777;
  Incident incident{.verdict = {.held_back = HeldBack{.ranks = {laggard}}, .summary = "The rest wait for rank 7777."}};
  incident.verdict.time_use.reserve(world_size / 10);
  for (Rank rank = 0; rank < world_size / 10; ++rank) {
    const float computing = rank == laggard ? 0.9F : 0.2F + static_cast<float>(rank) / world_size;
    incident.verdict.time_use.push_back({rank, rank, computing, 0.93F - computing, 0.05F});
  }
  return incident;
}

Incident hostile(const std::string& text) {
  const Place place{text, text, 7};
  const std::string garbage = text + "\xff\x1b[31m\n";
  const Finding finding{.cause = Cause::lock, .summary = text};
  Incident incident{.job = {text, text, {text}, text, {text}, 1, {}, {}, text},
                    .checkpoint_advice = {text},
                    .action = text,
                    .timeline = {{EventKind::restart, Seconds(1), Seconds(1), text}}};
  incident.verdict = {.state = State::hung,
                      .cause = Cause::node_lost,
                      .culprits = {{0}, {text}, {}, {}, {text}, {text}},
                      .where = place,
                      .summary = garbage,
                      .facts = {garbage},
                      .advice = {text}};
  Verdict& verdict = incident.verdict;
  verdict.differences = {{text, {}, {}, text, text}};
  verdict.groups = {{{0}, {}, text, {text}, {}, place, Stack{{{{text}, 0, place}}}, true, {1}, text}, {{}, {5}, text}};
  verdict.tasks = {{1, garbage, text, text, TaskState::hung, finding, place, Seconds(9), Seconds(3)}};
  verdict.quotes = {{text, 1, garbage}};
  verdict.unseen = {text};
  verdict.placement = {{text, {0}}};
  return incident;
}

}  // namespace

int main(int count, char** words) {
  if (count != 4) return 2;
  const std::string_view name = words[1];
  const Incident incident = name == "hostile" ? hostile(words[3])
                            : name == "slow"  ? slow()
                            : name == "wide"  ? large(128, 2, 6)
                                              : large(1, 200, 100);
  for (const auto& [file, bytes] : hangdog::report::report_files(incident, words[2], {{words[3], 7, words[3]}}))
    std::ofstream(fmt::format("{}/{}", words[2], file)) << bytes;
}
