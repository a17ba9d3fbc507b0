#include "judge/crash.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/host_list.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

struct FatalSignal {
  int number;
  const char* meaning;
  const char* advice;
};

constexpr const char* report_the_bug =
    "This is most likely a bug in the program, or input that it does not expect. If the same run sometimes works, "
    "`hangdog history` shows whether the failures share a node.";
constexpr int killed_outright = 9;
constexpr FatalSignal fatal_signals[] = {
    {4, "an instruction that this processor lacks",
     "Build the program on the kind of node that it runs on, or without -march=native."},
    {5, "a failed check in the program", report_the_bug},
    {6, "it gave up by itself, usually after printing why", report_the_bug},
    {7, "a mapped file or /dev/shm was cut short or full",
     "Check the free space in /dev/shm, and that the program was not rebuilt while it ran."},
    {8, "an arithmetic fault, such as a division by zero", report_the_bug},
    {killed_outright, "it was killed from outside",
     "If nobody killed it, it ran out of memory: ask for more (sbatch --mem)."},
    {11, "a bad memory access", report_the_bug},
    {25, "a file grew past its size limit", "Raise `ulimit -f`, or write smaller files."},
    {31, "a forbidden system call", report_the_bug},
};

const FatalSignal* fatal(std::optional<int32_t> number) {
  const auto* found = std::find_if(std::begin(fatal_signals), std::end(fatal_signals),
                                   [&](const auto& signal) { return signal.number == number; });
  return found == std::end(fatal_signals) ? nullptr : found;
}

// A launcher kills the other ranks when one gives up, so then a SIGKILL is no crash.
bool one_gave_up(const model::Evidence& evidence, const model::Part& world) {
  for (const model::Node& node : evidence.nodes) {
    for (const model::Departure& rank : node.departed) {
      if (rank.identity.part != world) continue;
      const model::MpiPhase phase = rank.mpi ? rank.mpi->pulse.phase : model::MpiPhase::finalized;
      const bool left_early = !rank.exit.signal && (rank.exit.code != 0 || phase != model::MpiPhase::finalized);
      if (phase == model::MpiPhase::aborting || left_early) return true;
    }
  }
  return false;
}

model::Finding crash_by(const std::string& who, const FatalSignal& signal) {
  return {.cause = model::Cause::crash,
          .summary = fmt::format("{} died of {} (signal {}): {}.", who, model::signal_name(signal.number),
                                 signal.number, signal.meaning),
          .advice = {signal.advice}};
}

}  // namespace

std::optional<model::Finding> find_crash(const model::Evidence& evidence) {
  std::vector<std::string> lost;
  for (const model::AbsentNode& node : evidence.absent) {
    if (node.absence == model::Absence::lost && evidence.exit.code != 0) lost.push_back(node.host);
  }
  if (!lost.empty()) {
    return model::Finding{
        .cause = model::Cause::node_lost,
        .summary = fmt::format("The job failed after {} stopped answering.", model::named_hosts(lost)),
        .advice = {fmt::format("Run again without it (sbatch --exclude={}), and tell the administrators.",
                               model::shell_quoted(model::compress_hosts(lost)))},
        .culprits = {.hosts = lost}};
  }
  const auto& deaths = evidence.deaths;
  auto first = std::find_if(deaths.begin(), deaths.end(), [](const auto& death) {
    return fatal(death.second.exit.signal) != nullptr && death.second.exit.signal != killed_outright;
  });
  if (!deaths.empty() && deaths[0].second.exit.signal == killed_outright && first == deaths.end() &&
      !one_gave_up(evidence, deaths[0].second.identity.part)) {
    first = deaths.begin();
  }
  if (first != deaths.end()) {
    const auto& [host, rank] = *first;
    model::Finding finding =
        crash_by(rank.identity.rank < 0 ? "A rank on " + host : fmt::format("Rank {} on {}", rank.identity.rank, host),
                 *fatal(rank.exit.signal));
    finding.culprits.hosts = {host};
    if (rank.identity.rank >= 0) finding.culprits.ranks = {rank.identity.rank};
    if (rank.pid != 0) finding.culprits.pids = {rank.pid};
    if (deaths.size() > 1) finding.facts.emplace_back("It was the first that hangdog saw die. The others followed.");
    return finding;
  }
  const std::string command =
      evidence.job.command.empty() ? "The job" : std::string(model::base_name(evidence.job.command[0]));
  if (const FatalSignal* signal = fatal(evidence.exit.signal)) return crash_by(command, *signal);
  const FatalSignal* reported = fatal(evidence.exit.code.value_or(0) - 128);
  if (reported == nullptr || reported->number == killed_outright || reported->number > 11) return std::nullopt;
  model::Finding finding = crash_by("A program of the job seems to have", *reported);
  finding.facts.push_back(fmt::format("{} ended with status {}, which is how shells and launchers report that signal.",
                                      command, *evidence.exit.code));
  return finding;
}

}  // namespace hangdog::judge
