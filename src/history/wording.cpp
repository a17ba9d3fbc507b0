#include "history/wording.hpp"

#include <fmt/core.h>

#include <ctime>

#include "model/host_list.hpp"
#include "model/text.hpp"

namespace hangdog::history {
namespace {

using model::counted;

constexpr size_t most_suspects_shown = 10;

std::string day_of(int64_t time) {
  const time_t seconds = time;
  std::tm parts{};
  char text[32] = "";
  if (localtime_r(&seconds, &parts) != nullptr) strftime(text, sizeof text, "%F", &parts);
  return text;
}

std::string failed_of(Counts counts) {
  return fmt::format("{} of {}", model::with_commas(counts.failures), counted(counts.runs, "run"));
}

std::string odds(double chance) {
  if (chance < 1e-6) return "less than once in a million histories";
  return fmt::format("about once in {} histories", model::with_commas(static_cast<uint64_t>(1 / chance)));
}

std::string suspect_text(const Suspect& suspect) {
  std::string text = fmt::format("  {}: {} failed with it, and {} without it.\n", model::printable(suspect.host),
                                 failed_of(suspect.own), failed_of(suspect.elsewhere));
  if (suspect.chance) text += fmt::format("    A healthy node looks this bad {}.\n", odds(*suspect.chance));
  if (!suspect.alike.empty())
    text += fmt::format("    It shared most of those runs with {}, where the fault could lie instead.\n",
                        model::printable(model::named_hosts(suspect.alike)));
  if (!suspect.sightings.empty()) {
    const Sighting& last = suspect.sightings.front();
    text += fmt::format("    Seen at fault {}, last on {} ({}{}).\n", counted(suspect.sightings.size(), "time"),
                        day_of(last.ended), name_of(last.cause),
                        last.job.empty() ? "" : ", job " + model::printable(last.job));
  }
  return text;
}

}  // namespace

std::string summary_of(const Findings& findings) {
  if (findings.all.runs == 0)
    return "No runs are recorded. `hangdog run` records each, and `hangdog history --import` adds those of sacct.";
  if (findings.all.failures == 0) return "No run failed, so no node is suspected.";
  std::vector<std::string> sentences;
  if (const size_t count = findings.suspects.size(); count > 0)
    sentences.push_back(fmt::format("{} {} suspected.", counted(count, "node"), count == 1 ? "is" : "are"));
  const char* which = findings.suspects.empty() ? "The" : "The other";
  if (const auto& build = findings.build) {
    sentences.push_back(
        fmt::format("{} failures go with one MPI build, {}: {} failed with it, and {} with other builds.", which,
                    model::printable(build->mpi_library), failed_of(build->own), failed_of(build->elsewhere)));
  } else if (findings.unexplained == 1) {
    if (findings.suspects.empty()) sentences.emplace_back("One failure is too few to suspect a node.");
  } else if (!findings.in_every.empty()) {
    sentences.push_back(fmt::format("{} failures all had {}, but that may be chance.", which,
                                    model::printable(model::named_hosts(findings.in_every))));
  } else if (findings.unexplained > 1) {
    sentences.push_back(fmt::format("{} failures share no node, and pile up on none beyond chance.", which));
  }
  return sentences.empty() ? "The failures were proven bugs of the program, so no node is suspected."
                           : model::join(sentences, " ");
}

std::vector<std::string> import_notes(const Imported& imported, model::Seconds expiry) {
  std::vector<std::string> notes;
  for (const std::string& problem : imported.problems) notes.push_back("skipped " + problem);
  std::string line = "imported " + counted(imported.added, "job");
  const auto add = [&](size_t count, const std::string& what) {
    if (count > 0) line += fmt::format("; {} {}", model::with_commas(count), what);
  };
  add(imported.undated, "had no End column or time, and count from today");
  add(imported.known, "known already");
  add(imported.not_over, "not over or never started");
  add(imported.expired, fmt::format("older than {} (see --expire)", model::spoken(expiry)));
  add(imported.bad_rows, "unreadable");
  notes.push_back(line);
  return notes;
}

std::string findings_text(const Findings& findings, model::Seconds expiry) {
  std::string text = fmt::format("hangdog: {} failed in the last {}, on {}.\n\n{}\n", failed_of(findings.all),
                                 model::spoken(expiry), counted(findings.nodes, "node"), summary_of(findings));
  if (findings.suspects.empty()) return text;
  text += "\n";
  for (size_t i = 0; i < std::min(findings.suspects.size(), most_suspects_shown); ++i)
    text += suspect_text(findings.suspects[i]);
  if (findings.suspects.size() > most_suspects_shown)
    text += fmt::format("  and {} more: see --json\n", findings.suspects.size() - most_suspects_shown);
  return text +
         "\nWhat to do\n  Send this to the administrators. Until they have looked, submit with\n  sbatch "
         "--exclude=\"$(hangdog history --exclude-list)\"\n";
}

std::string exclude_list(const Findings& findings) {
  std::vector<std::string> hosts;
  hosts.reserve(findings.suspects.size());
  for (const Suspect& suspect : findings.suspects) hosts.push_back(suspect.host);
  return model::printable(model::compress_hosts(hosts));
}

}  // namespace hangdog::history
