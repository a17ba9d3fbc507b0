// Nodes that are named by --hosts or by mpirun's options, with no scheduler.
#include <fmt/core.h>

#include "model/text.hpp"
#include "scheduler/hosts.hpp"
#include "scheduler/scheduler.hpp"

namespace hangdog::scheduler {
namespace {

class Ssh : public Scheduler {
 public:
  Ssh() : Scheduler({.passes_input = true}) {}

  std::optional<Allocation> find_allocation(const Submission& submission) const override {
    if (!submission.hosts.empty()) return allocation_of(hosts_of_option(submission.hosts));
    Allocation allocation = allocation_of(hosts_of_command(submission.command));
    return allocation.other_hosts().empty() ? std::nullopt : std::optional(std::move(allocation));
  }

  // Open MPI passes none to the nodes that it reaches by ssh, but lets us say how its daemons start there.
  void pass_on(const Names& names, sys::Environment& variables) const override {
    // A shell there would expand the loader's name for a folder by kind of processor.
    constexpr std::string_view by_platform = "${PLATFORM}/";
    std::string prefix = "env";
    for (const std::string& name : names) {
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

 private:
  void wrap_launch(const Allocation& /*allocation*/, const Names& hosts, sys::Launch& launch) const override {
    const std::string line = "exec " + model::shell_line(launch.command);
    launch.command = {"ssh", "-T", "-x", "-o", "BatchMode=yes", "-o", "ControlPath=none", "--", hosts[0], line};
  }
};

}  // namespace

const Scheduler& ssh() {
  static const Ssh scheduler;
  return scheduler;
}

}  // namespace hangdog::scheduler
