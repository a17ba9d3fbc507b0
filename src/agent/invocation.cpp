#include "agent/invocation.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "model/launchers.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"
#include "probe/descriptors.hpp"
#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::agent {
namespace {

std::string value_of(const probe::Variables& variables, std::string_view name) {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second;
}

std::string link_of(model::Pid pid, const std::string& name) {
  return sys::read_link(probe::proc_path(pid, name)).value_or("");
}

model::Invocation of_tacc_launcher(const model::Task& task, const probe::Variables& variables) {
  // The shell splits the line into words before it reads them.
  const auto words = model::words(task.command);
  model::Invocation invocation{.line = model::join({words.begin(), words.end()}, " ")};
  const bool changes_folder = model::contains_any(invocation.line, {"cd ", "pushd "});
  invocation.folder = value_of(variables, changes_folder ? "LAUNCHER_WORKDIR" : "PWD");
  for (const std::string name :
       {"JID", "TSK_ID", "HOST_ID", "NJOBS", "NPROCS", "NHOSTS", "PPN", "WORKDIR", "JOB_FILE"}) {
    if (const auto found = variables.find("LAUNCHER_" + name); found != variables.end())
      invocation.variables.insert(*found);
  }
  return invocation;
}

// Not what any shell sets, nor what names a process or a file that will be gone.
bool is_worth_repeating(const std::string& name) {
  const model::Launcher* launcher = model::launcher_that_sets(name);
  if (launcher != nullptr && launcher->owns_them_all) return false;
  return !name.empty() &&
         !model::is_one_of(name, {"_", "SHLVL", "PWD", "OLDPWD", "LD_PRELOAD", "XDG_CACHE_HOME", "TMPDIR"}) &&
         !name.starts_with("OMPI_") &&
         (!name.starts_with("PARALLEL") || model::is_one_of(name, {"PARALLEL_SEQ", "PARALLEL_JOBSLOT"}));
}

std::string redirections_of(const Newcomer& process) {
  std::string text;
  std::string output;
  for (const int fd : {0, 1, 2}) {
    const std::string name = fmt::format("fd/{}", fd);
    const std::string path = link_of(process.pid, name);
    if (!path.starts_with("/") || path.starts_with("/dev/") || path.ends_with(" (deleted)") ||
        path == link_of(process.parent.pid, name) || (fd == 2 && path == link_of(process.parent.pid, "fd/1")))
      continue;
    const bool appends = (probe::open_flags_in(probe::fdinfo_of(process.pid, fd)) & O_APPEND) != 0;
    const std::string sign = fd == 0 ? "<" : fmt::format("{}{}", fd == 2 ? "2" : "", appends ? ">>" : ">");
    text += fd == 2 && path == output ? " 2>&1" : fmt::format(" {} {}", sign, model::shell_quoted(path));
    if (fd == 1) output = path;
  }
  return text;
}

bool is_fed_by_its_launcher(const model::Task& task, const Newcomer& process) {
  // GNU parallel gives any other task an empty pipe.
  if (task.farm == model::Farm::parallel)
    return std::ranges::any_of(process.parent.command, [](const std::string& word) {
      return model::starts_with_any(word, {"--pipe", "--spreadstdin"});
    });
  const std::string input = link_of(process.pid, "fd/0");
  return task.farm == model::Farm::declared && input.starts_with("pipe:") &&
         input != link_of(process.parent.pid, "fd/0");
}

}  // namespace

model::Invocation read_invocation(const model::Task& task, const Newcomer& process, const std::string& line,
                                  bool under_run) {
  using enum model::Farm;
  if (task.farm == launcher) return of_tacc_launcher(task, process.variables);
  if (task.farm == pylauncher) return {.folder = task.folder, .line = task.command};
  if (model::is_a_workflow(task.farm)) return {};
  // A subshell of the script has the script's command, which would run every task.
  if (process.command == process.parent.command) return {};

  if (is_fed_by_its_launcher(task, process)) return {};

  model::Invocation invocation{.folder = task.folder, .words = process.command};
  if (task.farm == steps) return invocation;
  const probe::Variables inherited = probe::read_variables(process.parent.pid);
  const bool is_a_line =
      process.command.size() == 3 && model::runs_a_shell(process.command) && process.command[1] == "-c";
  const bool whole = is_a_line || !line.empty();
  for (const auto& [name, value] : process.variables) {
    const bool is_inherited = value_of(inherited, name) == value;
    // The agent has the variables that the job began with, so the others are the script's.
    const bool set_by_the_script = is_inherited && under_run && sys::variable(name.c_str()).value_or("") != value;
    const bool set_by_the_line = !is_a_line && whole && !name.starts_with("PARALLEL");
    if (is_worth_repeating(name) && (set_by_the_script || (!is_inherited && !set_by_the_line)))
      invocation.variables.emplace(name, value);
  }
  if (!is_a_line) invocation.line = line;
  if (!whole) invocation.redirections = redirections_of(process);
  // It may have changed its folder since. A shell that starts a program tells it where it starts.
  const std::string told = value_of(process.variables, "PWD");
  if (task.farm == declared) {
    if (model::runs_a_shell(process.parent.command) && !told.empty()) invocation.folder = told;
  } else {
    invocation.folder = !whole && told != value_of(inherited, "PWD") ? told : link_of(process.parent.pid, "cwd");
  }
  return invocation;
}

}  // namespace hangdog::agent
