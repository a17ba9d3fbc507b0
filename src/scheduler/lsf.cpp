// IBM Spectrum LSF.
#include "model/text.hpp"
#include "scheduler/scheduler.hpp"

namespace hangdog::scheduler {
namespace {

class Lsf : public Scheduler {
 public:
  Lsf()
      : Scheduler(
            {.name = "LSF", .job_variable = "LSB_JOBID", .cancel_program = "bkill", .secret_by = Delivery::input}) {}

  std::optional<Allocation> find_allocation(const Submission& submission) const override {
    const std::string id = submission.value(traits.job_variable);
    if (id.empty()) return std::nullopt;
    // "n1 48 n2 48"
    const std::string list = submission.value("LSB_MCPU_HOSTS");
    const auto words = model::words(list);
    Names hosts;
    int cores = 0;
    for (size_t at = 0; at + 1 < words.size(); at += 2) {
      hosts.emplace_back(words[at]);
      cores += model::to_number<int>(words[at + 1]).value_or(0);
    }
    Allocation allocation = allocation_of(hosts);
    allocation.job_id = id;
    allocation.cores = cores;
    if (const std::string task = submission.value("LSB_JOBINDEX"); !task.empty() && task != "0")
      allocation.job_name = id + "[" + task + "]";
    return allocation;
  }

 private:
  void wrap_launch(const Allocation& /*allocation*/, const Names& hosts, sys::Launch& launch) const override {
    launch.command.insert(launch.command.begin(), {"blaunch", "-no-shell", "-z", hosts[0]});
  }
};

}  // namespace

const Scheduler& lsf() {
  static const Lsf scheduler;
  return scheduler;
}

}  // namespace hangdog::scheduler
