// Nodes that are named by --hosts or by mpirun's options, with no scheduler.
#include "model/text.hpp"
#include "scheduler/hosts.hpp"
#include "scheduler/scheduler.hpp"

namespace hangdog::scheduler {
namespace {

class Ssh : public Scheduler {
 public:
  Ssh() : Scheduler({.secret_by = Delivery::input}) {}

  std::optional<Allocation> find_allocation(const Submission& submission) const override {
    if (!submission.hosts.empty()) return allocation_of(hosts_of_option(submission.hosts));
    Allocation allocation = allocation_of(hosts_of_command(submission.command));
    return allocation.other_hosts().empty() ? std::nullopt : std::optional(std::move(allocation));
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
