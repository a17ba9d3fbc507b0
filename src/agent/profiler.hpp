// Takes the profile of a node and of the job's processes on it: samples, and the kernel's accounts over the same time.
#pragma once

#include <map>

#include "agent/members.hpp"
#include "agent/sampling.hpp"

namespace hangdog::agent {

class Profiler {
 public:
  explicit Profiler(std::shared_ptr<probe::StackReader> stacks);

  // With each pulse.
  void follow(Members& members);
  bool wants_gpus() const { return sys::now() >= next_gpu_reading_; }
  void add(const std::vector<model::Gpu>& gpus);

  struct Result {
    model::NodeProfile node;
    std::map<model::Pid, model::Profile> processes;

    void move_into(model::Node& snapshot);
  };
  Result finish(Members& members);

 private:
  struct Accounts {
    sys::Instant read;
    std::map<model::Pid, probe::Schedule> threads;
    uint64_t major_faults = 0;
    model::Seconds cpu{};  // with that of the children that it has waited for
    uint64_t times_throttled = 0;
  };
  Accounts accounts_of(model::Pid pid);
  static void add_accounts(model::Pid pid, const Accounts& start, const Accounts& end, model::Profile& profile);
  void try_cores(Members& members);
  std::vector<model::Rival> find_rivals(Members& members) const;

  Sampling sampling_;
  sys::Instant began_ = sys::now();
  std::map<model::ProcessRef, Accounts> at_start_;
  std::map<model::Pid, std::vector<double>> core_speeds_;
  model::Pid last_tried_ = 0;
  std::map<model::Pid, model::Seconds> cpu_at_start_;  // of every process of the node
  uint64_t refaults_at_start_;
  std::map<std::string, uint64_t> throttlings_;  // by cgroup, for one round of readings
  std::map<int32_t, model::GpuLoad> gpus_;       // with sums in place of means
  sys::Instant next_gpu_reading_;
};

}  // namespace hangdog::agent
