// OpenPBS and PBS Professional.
#include <algorithm>

#include "scheduler/hosts.hpp"
#include "scheduler/scheduler.hpp"

namespace hangdog::scheduler {
namespace {

class Pbs : public Scheduler {
 public:
  Pbs()
      : Scheduler({.name = "PBS",
                   .job_variable = "PBS_JOBID",
                   .submit_folder_variable = "PBS_O_WORKDIR",
                   .cancel_program = "qdel",
                   .secret_by = Delivery::file}) {}

  std::optional<Allocation> find_allocation(const Submission& submission) const override {
    const std::string id = submission.value(traits.job_variable);
    if (id.empty()) return std::nullopt;
    Names slots = hosts_of_file(submission.value("PBS_NODEFILE"));
    Allocation allocation = allocation_of(slots);
    allocation.job_id = id;
    allocation.cores = static_cast<int>(slots.size());
    allocation.slots = std::move(slots);
    return allocation;
  }

 private:
  void wrap_launch(const Allocation& allocation, const Names& hosts, sys::Launch& launch) const override {
    const auto slot = std::ranges::find(allocation.slots, hosts[0]);
    const auto index = slot == allocation.slots.end() ? 0 : slot - allocation.slots.begin();
    // pbsdsh returns 0 whatever becomes of its task, and prints something only if that has failed.
    const char* fail_on_a_word = R"(said=$("$@" 2>&1) && [ -z "$said" ] || { echo "$said" >&2; exit 1; })";
    launch.command.insert(launch.command.begin(),
                          {"/bin/sh", "-c", fail_on_a_word, "sh", "pbsdsh", "-n", std::to_string(index), "--"});
  }
};

}  // namespace

const Scheduler& pbs() {
  static const Pbs scheduler;
  return scheduler;
}

}  // namespace hangdog::scheduler
