// Takes a snapshot of a node, in bounded time. A light look only reads counters; a deep one adds stacks and files.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "agent/members.hpp"
#include "agent/outputs.hpp"
#include "agent/process_reading.hpp"

namespace hangdog::agent {

class Snapshotter {
 public:
  explicit Snapshotter(std::shared_ptr<probe::StackReader> stacks);

  // Adds to `active` the parts whose ranks, with no recorder, were seen to pass messages through shared memory.
  model::Node look(const link::Look& request, Members& members, Outputs& outputs, std::set<model::Part>& active);
  // Whether these processes are as the last look found them, and nothing else has joined them.
  bool confirm(const link::Confirm& request, Members& members) const;

 private:
  struct Past {
    std::map<model::Pid, probe::Schedule> threads;
    std::optional<model::RankRecord> mpi;
    std::optional<uint64_t> shared_digest;
    CallHistory in_this_call;
    std::set<model::Pid> asleep;  // its threads that had not run since the look before, helpers and MPI's calls aside
    std::weak_ptr<void> blocked_step;  // alive while an abandoned step has not returned
  };
  struct Subject {
    Member* member;
    Past* past;
    ProcessReading look;
    std::map<model::Pid, probe::Schedule> at_start;
    sys::Instant started;
    uint64_t major_faults = 0;
  };
  using Step = std::function<void(ProcessReading&)>;

  std::vector<Subject> choose(const link::Look& request, Members& members);
  static void drop_the_ended(std::vector<Subject>& subjects);
  void read_cgroups(std::vector<Subject>& subjects);
  static void read_threads(Subject& subject, Members& members);
  void look_deeply(std::vector<Subject>& subjects, Members& members, model::Node& node);
  static void watch_data_of_ranks(std::vector<Subject>& subjects, sys::Instant deadline);
  static bool is_as_it_was(const Member& member, const Past& past);
  static void attempt(std::vector<Subject>& subjects, const Step& step, sys::Instant deadline);

  std::shared_ptr<probe::StackReader> stacks_;
  std::map<model::ProcessRef, Past> past_;
  std::map<std::string, probe::CgroupFacts> cgroups_;  // at the previous look
  uint64_t kills_before_ = 0;
  uint64_t kills_in_job_before_ = 0;
};

}  // namespace hangdog::agent
