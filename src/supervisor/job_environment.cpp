#include "supervisor/job_environment.hpp"

#include <fmt/core.h>

#include <random>

#include "model/runtimes.hpp"
#include "model/text.hpp"
#include "supervisor/console.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

// The loader's name for a folder by kind of processor.
constexpr std::string_view by_platform = "${PLATFORM}/";

bool fits_ld_preload(const std::string& path) { return path.find_first_of(" :$(") == std::string::npos; }

// Open MPI passes neither variable to the nodes that it reaches by ssh, but lets us say how its daemons start there.
void carry_over_ssh(sys::Environment& variables) {
  std::string prefix = "env";
  for (const char* name : {"HANGDOG_MARK", "HANGDOG_GRANT_PTRACE", "LD_PRELOAD", "ASAN_OPTIONS"}) {
    const auto found = variables.find(name);
    if (found == variables.end()) continue;
    std::string value = found->second;
    if (const size_t at = value.find(by_platform); at != std::string::npos) value.erase(at, by_platform.size());
    if (model::shell_quoted(value).find_first_of(" \\$\"") == std::string::npos)
      prefix += fmt::format(" {}={}", name, value);
  }
  variables.try_emplace("OMPI_MCA_orte_launch_agent", prefix + " orted");
  variables.try_emplace("PRTE_MCA_prte_launch_agent", prefix + " prted");
}

}  // namespace

std::string make_mark() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

RecorderPath::RecorderPath(const scheduler::Allocation& allocation) {
  const std::string program = sys::own_executable();
  const std::string folder = program.substr(0, program.rfind('/', program.rfind('/') - 1)) + "/lib";
  const auto is_there = [&](const std::string& name) { return access((folder + name).c_str(), R_OK) == 0; };
  if (!is_there("/libhangdog.so")) {
    say(fmt::format("{}/libhangdog.so is missing, so MPI calls are not recorded", folder));
    return;
  }
  const std::string name = is_there("/hangdog-preload/libhangdog.so")
                               ? fmt::format("/hangdog-preload/{}libhangdog.so", by_platform)
                               : "/libhangdog.so";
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
                                 scheduler::Kind launcher) {
  variables["HANGDOG_MARK"] = mark;
  if (!recorder.empty()) {
    std::string& preload = variables["LD_PRELOAD"];
    preload += (preload.empty() ? "" : ":") + recorder;
    // The recorder tells AddressSanitizer the same, unless the program has defaults of its own.
    std::string& sanitizer = variables["ASAN_OPTIONS"];
    sanitizer += (sanitizer.empty() ? "" : ":") + std::string("verify_asan_link_order=0");
    if (sys::read_file("/proc/sys/kernel/yama/ptrace_scope") == "1\n") variables["HANGDOG_GRANT_PTRACE"] = "1";
  }
  if (launcher == scheduler::Kind::ssh) carry_over_ssh(variables);
  return variables;
}

std::map<std::string, std::string> inherited_identity(const sys::Environment& variables) {
  std::map<std::string, std::string> inherited;
  for (const char* name : {"LAUNCHER_JID", "PARALLEL_SEQ", "PARALLEL_PID", "SLURM_STEP_ID", "OMPI_COMM_WORLD_RANK",
                           "MV2_COMM_WORLD_RANK", "PMI_RANK", "PALS_RANKID"}) {
    if (const auto found = variables.find(name); found != variables.end()) inherited.insert(*found);
  }
  for (const auto& variable : variables) {
    if (!model::job_id_variable(variable.first).empty()) inherited.insert(variable);
  }
  return inherited;
}

}  // namespace hangdog::supervisor
