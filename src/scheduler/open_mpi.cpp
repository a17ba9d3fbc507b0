#include "scheduler/open_mpi.hpp"

#include <fmt/core.h>

#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::scheduler {

void mark_ranks_of_open_mpi(sys::Environment& variables) { variables["OMPI_HANGDOG_MARK"] = variables["HANGDOG_MARK"]; }

bool has_open_mpi_use_ssh(const Names& command, const sys::Environment& variables) {
  const auto is_ssh = [](std::string_view choice) {
    return model::is_one_of(choice, {"rsh", "ssh", "^slurm", "^tm", "^lsf"});
  };
  for (const char* name : {"OMPI_MCA_plm", "PRTE_MCA_plm"}) {
    if (const auto found = variables.find(name); found != variables.end() && is_ssh(found->second)) return true;
  }
  for (size_t at = 1; at < command.size(); ++at) {
    if (command[at - 1] == "plm" && is_ssh(command[at])) return true;
  }
  return false;
}

void carry_over_ssh(const sys::Environment& added, sys::Environment& variables) {
  std::string prefix = "env";
  for (auto [name, value] : added) {
    // As the shell there would, unless it is a csh, which would fail.
    if (const size_t at = value.find(model::by_platform); at != std::string::npos)
      value.erase(at, model::by_platform.size());
    if (model::shell_quoted(value).find_first_of(" \\$\"") == std::string::npos)
      prefix += fmt::format(" {}={}", name, value);
  }
  variables.try_emplace("OMPI_MCA_orte_launch_agent", prefix + " orted");
  variables.try_emplace("PRTE_MCA_prte_launch_agent", prefix + " prted");
}

}  // namespace hangdog::scheduler
