#include "judge/crash.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace hangdog::judge {
namespace {

constexpr int killed_outright = 9;

// SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV, SIGXFSZ and SIGSYS.
bool is_fatal(std::optional<int32_t> signal) {
  constexpr int fatal_signals[] = {4, 5, 6, 7, 8, killed_outright, 11, 25, 31};
  return signal && std::ranges::count(fatal_signals, *signal) > 0;
}

// A launcher kills the other ranks when one gives up, so then a SIGKILL is no crash.
bool one_gave_up(const model::Evidence& evidence, const model::Part& world) {
  for (const model::Node& node : evidence.nodes) {
    for (const model::Departure& rank : node.departed) {
      if (rank.identity.part != world) continue;
      const model::RankPhase phase = rank.mpi ? rank.mpi->pulse.phase : model::RankPhase::finalized;
      const bool left_early = !rank.exit.signal && (rank.exit.code != 0 || phase != model::RankPhase::finalized);
      if (phase == model::RankPhase::aborting || left_early) return true;
    }
  }
  return false;
}

// On that host, or with none given, on all.
uint64_t kills_for_memory(const model::Evidence& evidence, const std::string& host) {
  uint64_t kills = 0;
  for (const model::Node& node : evidence.nodes) kills += host.empty() || node.host == host ? node.memory_kills : 0;
  return kills;
}

model::Finding crash_by(int signal, model::Observation victim, uint64_t memory_kills) {
  model::Finding finding{.cause = model::Cause::crash};
  const std::vector<model::Field> fields{
      {"victim", std::move(victim)}, {"signal", model::signal_name(signal)}, {"number", signal}};
  const bool for_memory = signal == killed_outright && memory_kills > 0;
  finding.add(for_memory ? model::Observation{"died-for-memory", fields}
                         : model::Observation{"died-of-signal", fields});
  if (memory_kills > 0) finding.add({"memory-kills", {{"kills", memory_kills}}});
  return finding;
}

}  // namespace

std::optional<model::Finding> find_crash(const model::Evidence& evidence) {
  std::vector<std::string> lost;
  for (const model::AbsentNode& node : evidence.absent) {
    if (node.absence == model::Absence::lost && evidence.exit.code != 0) lost.push_back(node.host);
  }
  if (!lost.empty()) {
    return model::Finding{.cause = model::Cause::node_lost,
                          .observations = {{"failed-after-node-loss", {{"hosts", model::Hosts{lost}}}}},
                          .culprits = {.hosts = lost}};
  }
  const auto& deaths = evidence.deaths;
  auto first = std::find_if(deaths.begin(), deaths.end(), [](const auto& death) {
    return is_fatal(death.second.exit.signal) && death.second.exit.signal != killed_outright;
  });
  if (!deaths.empty() && deaths[0].second.exit.signal == killed_outright && first == deaths.end() &&
      !one_gave_up(evidence, deaths[0].second.identity.part)) {
    first = deaths.begin();
  }
  if (first != deaths.end()) {
    const auto& [host, rank] = *first;
    model::Finding finding = crash_by(
        rank.exit.signal.value_or(0),
        {"rank-on-host", {{"rank", model::only_if(rank.identity.rank >= 0, rank.identity.rank)}, {"host", host}}},
        kills_for_memory(evidence, host));
    finding.culprits.hosts = {host};
    if (rank.identity.rank >= 0) finding.culprits.ranks = {rank.identity.rank};
    if (rank.pid != 0) finding.culprits.pids = {rank.pid};
    if (deaths.size() > 1) finding.add({"first-death"});
    return finding;
  }
  const model::Observation command{
      "command", {{"program", evidence.job.command.empty() ? "" : model::base_name(evidence.job.command[0])}}};
  const uint64_t kills = kills_for_memory(evidence, "");
  if (evidence.exit.signal && is_fatal(evidence.exit.signal)) return crash_by(*evidence.exit.signal, command, kills);
  const int reported = evidence.exit.code.value_or(0) - 128;
  if (!is_fatal(reported) || (reported == killed_outright && kills == 0) || reported > 11) return std::nullopt;
  model::Finding finding = crash_by(reported, {"some-program"}, kills);
  finding.add({"status-of-a-signal", {{"command", command}, {"status", evidence.exit.code}}});
  return finding;
}

}  // namespace hangdog::judge
