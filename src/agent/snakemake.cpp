#include "agent/snakemake.hpp"

#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "model/text.hpp"
#include "probe/descriptors.hpp"
#include "probe/proc.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

// A job is looked up as it starts, so its entry is among the last.
constexpr off_t end_of_the_log = 256 << 10;

struct LoggedJob {
  std::string rule;
  bool is_in_a_group = false;
  std::map<std::string, std::string> fields;  // "output", "wildcards"
};

std::map<std::string, LoggedJob> running_jobs(std::string_view log) {
  static const RE2 start(R"((?:local)?(?:rule|checkpoint) (\S+):)", RE2::Latin1);
  static const RE2 field(R"((\w+): (.*))", RE2::Latin1);
  static const RE2 finish(R"(Finished job(?:id:)? (\d+).*)", RE2::Latin1);
  std::map<std::string, LoggedJob> running;
  std::optional<LoggedJob> entry;  // an error's has the same fields, and no rule
  const auto close_entry = [&] {
    if (entry && entry->rule.empty()) running.erase(entry->fields["jobid"]);
    if (entry && !entry->rule.empty()) running[entry->fields["jobid"]] = *entry;
    entry.reset();
  };
  for (const std::string_view raw : model::split(log, '\n')) {
    const std::string line(model::trim(raw));
    std::string name;
    std::string value;
    if (line.starts_with("Error in rule ") || RE2::FullMatch(line, start, &name)) {
      close_entry();
      entry = {name, raw.starts_with(" ")};
    } else if (RE2::FullMatch(line, finish, &name)) {
      close_entry();
      running.erase(name);
    } else if (entry && raw.starts_with(" ") && RE2::FullMatch(line, field, &name, &value)) {
      entry->fields.emplace(name, value);
    }
  }
  close_entry();
  return running;
}

// Without marks such as "(pipe)", and without the names of wildcards.
std::vector<std::string> items_of(const LoggedJob& job, const std::string& field) {
  std::vector<std::string> items;
  const auto found = job.fields.find(field);
  if (found == job.fields.end()) return items;
  for (const std::string_view piece : model::split(found->second, ',')) {
    const std::string_view item = model::trim(piece.substr(0, piece.find(" (")));
    items.emplace_back(field == "wildcards" ? item.substr(item.find('=') + 1) : item);
  }
  return items;
}

bool has_whole(std::string_view text, std::string_view part) {
  const auto is_letter = [&](size_t at) { return at < text.size() && std::isalnum(text[at] & 0xff) != 0; };
  for (size_t at = text.find(part); !part.empty() && at != std::string::npos; at = text.find(part, at + 1)) {
    if (!is_letter(at - 1) && !is_letter(at + part.size())) return true;
  }
  return false;
}

// Jobs may share inputs and wildcards, but not what they write. A job with `run:` is told its rule.
std::pair<int, int> likeness(const LoggedJob& job, std::string_view command) {
  const auto named = [&](const std::string& field) {
    return static_cast<int>(
        std::ranges::count_if(items_of(job, field), [&](const std::string& item) { return has_whole(command, item); }));
  };
  const bool is_told = model::contains(command, "--target-jobs") && has_whole(command, job.rule) &&
                       model::contains(command, job.rule + ":");
  // It is told its wildcards with their names. A bare value may also be that of some option.
  const auto wildcards = job.fields.find("wildcards");
  int told = is_told ? 1 : 0;
  if (is_told && wildcards != job.fields.end()) {
    for (const std::string_view wildcard : model::split(wildcards->second, ','))
      told += has_whole(command, model::trim(wildcard)) ? 1 : 0;
  }
  return {named("output") + named("log") + told, named("input") + named("wildcards")};
}

}  // namespace

std::optional<model::WorkflowRule> snakemake_job_in(std::string_view log, std::string_view command) {
  const auto running = running_jobs(log);
  std::multimap<std::pair<int, int>, const LoggedJob*, std::greater<>> ranking;
  for (const auto& entry : running) ranking.emplace(likeness(entry.second, command), &entry.second);
  if (ranking.empty()) return model::WorkflowRule{};
  const auto [first, last] = ranking.equal_range(ranking.begin()->first);
  const bool may_be_in_a_group =
      std::any_of(first, last, [](const auto& entry) { return entry.second->is_in_a_group; });
  if (may_be_in_a_group) return std::nullopt;
  if (std::next(first) != last) return model::WorkflowRule{};
  return model::WorkflowRule{first->second->rule, model::join(items_of(*first->second, "output"), ", ")};
}

std::optional<model::WorkflowRule> read_snakemake_job(model::Pid snakemake, const std::vector<std::string>& command) {
  const std::string line = model::join(command, " ");
  std::string text = line;
  // A job with `script:` has its files' names at the top of a copy of that script.
  for (const std::string_view word : model::words(line)) {
    if (!model::contains(word, "/.snakemake/scripts/")) continue;
    // Python's has them pickled, each after a byte for its length.
    static const RE2 pickling(R"(\\x8c(\\x..|\\.|.)|\\x..)", RE2::Latin1);
    std::string script = sys::read_file(std::string(word), end_of_the_log).value_or("");
    RE2::GlobalReplace(&script, pickling, " ");
    text += script;
  }
  for (const auto& [fd, path] : probe::open_descriptors(snakemake)) {
    if (!path.ends_with(".snakemake.log")) continue;
    const sys::Fd log = sys::open_to_read(path);
    lseek(log.get(), -end_of_the_log, SEEK_END);
    return snakemake_job_in(sys::read_all(log.get(), end_of_the_log).value_or(""), text);
  }
  return model::WorkflowRule{};
}

}  // namespace hangdog::agent
