#include "agent/srun.hpp"

#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>

#include "model/launchers.hpp"
#include "model/text.hpp"
#include "probe/descriptors.hpp"

namespace hangdog::agent {
namespace {

// The tasks that print are nearly always the first.
constexpr size_t most_labelled_outputs = 8;
// Holds up the pulse, once, if the folder is on a dead mount.
constexpr model::Seconds folder_limit{0.5};

// Empty if the name is the same for all tasks and nodes, since srun then writes that file itself.
std::string glob_for(std::string_view name, const std::string& job_id) {
  std::string pattern;
  bool by_task_or_node = false;
  for (size_t at = 0; at < name.size(); ++at) {
    const size_t letter = name[at] == '%' ? name.find_first_not_of("0123456789", at + 1) : std::string_view::npos;
    if (letter == std::string_view::npos) {
      if (model::contains("*?[", name.substr(at, 1))) pattern += '\\';
      pattern += name[at];
      continue;
    }
    const std::string own_id = (letter > at + 1 || job_id.empty() ? "*" : "") + job_id;
    at = letter;
    by_task_or_node |= model::contains("tnN", name.substr(at, 1));
    pattern += name[at] == '%' ? "%" : name[at] == 'j' ? own_id : name[at] == 'J' ? own_id + ".*" : "*";
  }
  return by_task_or_node ? pattern : "";
}

Srun::Files files_newer_than(model::Seconds age, const std::string& folder, const std::vector<std::string>& patterns) {
  Srun::Files files;
  for (const std::string& pattern : patterns) {
    glob_t found{};
    glob((pattern.starts_with("/") ? pattern : fmt::format("{}/{}", folder, pattern)).c_str(), 0, nullptr, &found);
    for (size_t at = 0, taken = 0; at < found.gl_pathc && taken < most_labelled_outputs; ++at) {
      const auto facts = probe::cached_facts(found.gl_pathv[at]);
      if (!facts || !S_ISREG(facts->mode) || facts->unchanged_for > age) continue;
      files.emplace_back(found.gl_pathv[at], *facts);
      ++taken;
    }
    globfree(&found);
  }
  return files;
}

}  // namespace

std::vector<std::string> labelled_output_patterns(const std::vector<std::string>& command, const std::string& job_id) {
  std::vector<std::string> patterns;
  bool labelled = false;
  for (size_t at = 1; at < command.size(); ++at) {
    const std::string& word = command[at];
    std::string name;
    if (model::is_one_of(word, {"-o", "-e", "--output", "--error"}) && at + 1 < command.size()) {
      name = command[++at];
    } else if (model::starts_with_any(word, {"--output=", "--error="})) {
      name = word.substr(word.find('=') + 1);
    } else if (model::starts_with_any(word, {"-o", "-e"})) {
      name = word.substr(2);
    }
    labelled |= word == "--label" || model::starts_with_any(word, {"-l", "-ul"});
    if (std::string pattern = glob_for(name, job_id); !pattern.empty()) patterns.push_back(std::move(pattern));
  }
  return labelled ? patterns : std::vector<std::string>();
}

bool only_waits_for_steps(Members& members) {
  // Slurm makes a step sooner than this if it can make it at all.
  constexpr model::Seconds time_to_make_a_step{3};
  bool waits = false;
  for (const auto& [pid, member] : members.all()) {
    if (!member.identity.launcher || !model::starts_steps(member.program)) continue;
    // srun forks a watchdog once it has its step.
    if (member.stat.forked) return false;
    waits |= member.stat.age() > time_to_make_a_step;
  }
  return waits;
}

Srun::Srun(const Member& member, const std::string& job_id)
    : pid_(member.pid), stat_(member.stat), patterns_(labelled_output_patterns(*member.command, job_id)) {}

const std::vector<uint16_t>& Srun::ports() {
  // It opens more of them when its step starts, which may be long after its own start.
  const auto descriptors = probe::open_descriptors(pid_);
  if (std::exchange(descriptors_, descriptors.size()) == descriptors.size()) return ports_;
  ports_.clear();
  const probe::Sockets sockets = probe::read_sockets();
  for (const auto& descriptor : descriptors) {
    const auto socket = sockets.find(probe::socket_inode(descriptor.second).value_or(0));
    if (socket != sockets.end() && socket->second.tcp && socket->second.listening)
      ports_.push_back(socket->second.local_port);
  }
  return ports_;
}

const Srun::Files& Srun::labelled_outputs() {
  const model::Seconds age = stat_.age();
  if (patterns_.empty() || age < next_search_ || !searching_.expired()) return files_;
  // Less and less often, to spare the file server.
  next_search_ = age * 1.5;
  const auto searching = std::make_shared<int>();
  searching_ = searching;
  auto found = sys::within(folder_limit, [searching, age, folder = probe::proc_path(pid_, "cwd"),
                                          patterns = patterns_] { return files_newer_than(age, folder, patterns); });
  if (found) files_ = std::move(*found);
  return files_;
}

}  // namespace hangdog::agent
