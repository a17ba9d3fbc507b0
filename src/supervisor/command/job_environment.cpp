#include "supervisor/command/job_environment.hpp"

#include <fmt/core.h>

#include <sys/stat.h>
#include <algorithm>
#include <random>

#include "model/launchers.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"
#include "supervisor/console/console.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

bool fits_ld_preload(const std::string& path) { return path.find_first_of(" :$(") == std::string::npos; }

// Our pid, and where it means us: "812@node1@4026531836". The recorder reads it.
std::string own_address() {
  struct stat pids {};
  stat("/proc/self/ns/pid", &pids);
  return fmt::format("{}@{}@{}", getpid(), sys::host_name(), pids.st_ino);
}

// A site's task prolog may have put one there, perhaps of another release.
void drop_other_recorders(sys::Environment& variables) {
  const auto preload = variables.find("LD_PRELOAD");
  if (preload == variables.end() || !model::contains(preload->second, "/libhangdog.so")) return;
  std::ranges::replace(preload->second, ' ', ':');
  std::vector<std::string> kept;
  for (const std::string_view library : model::split(preload->second, ':')) {
    if (!library.empty() && !library.ends_with("/libhangdog.so")) kept.emplace_back(library);
  }
  preload->second = model::join(kept, ":");
  if (kept.empty()) variables.erase(preload);
}

}  // namespace

std::string make_mark() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

RecorderPath::RecorderPath(const scheduler::Allocation& allocation) {
  const std::string folder = sys::own_tree() + "/lib";
  for (const std::string& needed : {folder + "/libhangdog.so", folder + "/hangdog-preload/libhangdog.so"}) {
    if (access(needed.c_str(), R_OK) == 0) continue;
    say(fmt::format("{} is missing, so MPI calls are not recorded", needed));
    return;
  }
  const std::string name = fmt::format("/hangdog-preload/{}libhangdog.so", model::by_platform);
  if (fits_ld_preload(folder)) {
    path_ = folder + name;
    return;
  }
  // The link must be where every node sees it.
  std::string links =
      (allocation.other_hosts().empty() ? "/tmp" : sys::variable("HOME").value_or(" ")) + "/.hangdog-XXXXXX";
  if (fits_ld_preload(links) && mkdtemp(links.data()) != nullptr) {
    link_folder_ = links;
    if (symlink(folder.c_str(), (links + "/lib").c_str()) == 0) path_ = links + "/lib" + name;
  }
  if (path_.empty()) say(fmt::format("LD_PRELOAD cannot hold the path {}, so MPI calls are not recorded", folder));
}

RecorderPath::~RecorderPath() {
  if (link_folder_.empty()) return;
  unlink((link_folder_ + "/lib").c_str());
  rmdir(link_folder_.c_str());
}

sys::Environment job_environment(sys::Environment variables, const std::string& mark, const std::string& recorder,
                                 const scheduler::Allocation& allocation, const std::vector<std::string>& command) {
  drop_other_recorders(variables);
  sys::Environment added{{"HANGDOG_MARK", mark}};
  if (!recorder.empty()) {
    added["LD_PRELOAD"] = recorder;
    if (sys::read_file("/proc/sys/kernel/yama/ptrace_scope") == "1\n") added["HANGDOG_GRANT_PTRACE"] = own_address();
  }
  for (const auto& [name, value] : added) {
    std::string& whole = variables[name];
    whole = whole.empty() || name.starts_with("HANGDOG_") ? value : whole.append(":").append(value);
  }
  if (!recorder.empty() && getpgrp() == getpid()) variables["HANGDOG_LEADS_THE_GROUP"] = std::to_string(getpid());
  allocation.scheduler->pass_on(added, allocation, command, variables);
  return variables;
}

std::map<std::string, std::string> inherited_identity(const sys::Environment& variables) {
  std::map<std::string, std::string> inherited;
  for (const std::string_view name : model::identity_variables()) {
    if (const auto found = variables.find(std::string(name)); found != variables.end()) inherited.insert(*found);
  }
  for (const auto& variable : variables) {
    if (!scheduler::job_id_variable(variable.first).empty()) inherited.insert(variable);
  }
  return inherited;
}

}  // namespace hangdog::supervisor
