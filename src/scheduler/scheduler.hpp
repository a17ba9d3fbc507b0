// All that hangdog asks of whatever gave a job its nodes. Each scheduler is one file, and a line of schedulers.def.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/duration.hpp"
#include "sys/process.hpp"

namespace hangdog::scheduler {

using Names = std::vector<std::string>;

class Scheduler;

#define HANGDOG_SCHEDULER(name) const Scheduler& name();
#include "scheduler/schedulers.def"
#undef HANGDOG_SCHEDULER

// Nodes that are alike for a launch.
struct NodeGroup {
  Names hosts;
  std::optional<int> component;  // of a heterogeneous job
  std::optional<int> gpus;       // that the job has on each
};

struct Allocation {
  const Scheduler* scheduler = &local();
  std::string job_id;
  std::string own_host;
  Names hosts;           // each once; it may lack `own_host`, as under salloc
  Names slots;           // a host for each task, where the scheduler goes by those
  int cores = 0;         // 0 if unknown
  std::string job_name;  // as users write it: "33_2" for a task of an array, whose id may be that of the whole array

  std::vector<NodeGroup> groups;  // none if all nodes are alike

  Names other_hosts() const;
  // An empty one if it is in none.
  const NodeGroup& group_of(const std::string& host) const;
  int gpus() const;
};

// What an allocation is found from.
struct Submission {
  const sys::Environment& variables;
  const std::string& hosts;  // --hosts
  const Names& command;

  // Empty if it is not set.
  std::string value(std::string_view variable) const;
};

// A job as the scheduler's queue has it.
struct QueuedJob {
  enum class State { pending, running, suspended, other };

  std::string name;  // as users write it: "4711", or "4711_3" in an array
  std::string id;    // as its processes carry it
  State state = State::other;
  std::string state_name;
  unsigned user = 0;
  Names hosts;
  int cores = 0;
  model::Seconds age{};
  std::optional<model::Seconds> time_left;
  std::string title;
};

// It is over, or never was one of this scheduler's.
struct NoSuchJob : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// An option that a launcher must be given, wherever the job calls it.
struct LauncherOption {
  std::string program;
  std::string option;
};

// Where a scheduler's command fails, these throw std::runtime_error with its complaint.
class Scheduler {
 public:
  // How a secret can reach what it launches. A command line is for all to read.
  enum class Delivery { variable, input, file };

  struct Traits {
    std::string_view name;           // "Slurm"; empty where there is no scheduler, only nodes
    std::string_view job_variable;   // in which a job's processes carry its id
    std::string_view node_variable;  // with its own name for the node, where that may differ from the host's
    std::string_view submit_folder_variable;
    std::string_view cancel_program;
    bool launches_many = false;  // one launch can serve the hosts of a group
    Delivery secret_by = Delivery::variable;
    bool avoids_nodes = false;  // it has keep_to() and resubmit()
  };
  const Traits traits;

  virtual ~Scheduler() = default;

  // Nothing if the job is not this scheduler's. Throws std::invalid_argument if --hosts cannot be read.
  virtual std::optional<Allocation> find_allocation(const Submission& submission) const = 0;
  // Whether a process that has this variable belongs to the job whose id it holds.
  virtual bool names_a_job(std::string_view variable) const { return variable == traits.job_variable; }
  // Sees to it that what hangdog has `added` to the job's variables reaches its ranks, however they are launched.
  virtual void pass_on(const sys::Environment& added, const Allocation& allocation, const Names& command,
                       sys::Environment& variables) const;

  // One copy of `command` on each of `hosts`, beside the job and at no cost to it.
  sys::Launch launch_on(const Allocation& allocation, const Names& hosts, const Names& command) const;
  // What a user types before a command, to have it run on that node of the job.
  virtual std::string way_onto(const Allocation& /*allocation*/, const std::string& host) const {
    return "ssh " + host;
  }

  // Nothing if there is no limit, or the scheduler does not say so within seconds.
  virtual std::optional<model::Seconds> time_left(const Allocation& /*allocation*/) const { return std::nullopt; }
  // The files to which the batch script's output and errors go, in that order. None outside a batch job.
  virtual Names output_files(const Allocation& allocation) const;
  // Leaves a few words in its record of the job, where no script can lose them.
  virtual void mark_job(const Allocation& /*allocation*/, const std::string& /*mark*/) const {}
  // Of an array, this task alone.
  virtual sys::Launch cancellation(const Allocation& allocation) const;

  // Has the job's launchers keep to these of its nodes. `after_a_failure`: a step may be left on one of the others.
  virtual LauncherOption keep_to(const Allocation& allocation, const Names& hosts, bool after_a_failure,
                                 sys::Environment& variables) const;
  // The batch script again, without the `bad` nodes and with `extra` variables. Returns the new job's id.
  virtual std::string resubmit(const Allocation& allocation, const Names& bad, const sys::Environment& extra) const;

  // For looking at a job from outside.
  virtual std::vector<NodeGroup> groups_of(const std::string& /*job_id*/, model::Seconds /*limit*/) const { return {}; }
  virtual QueuedJob find_job(const std::string& name, model::Seconds limit) const;
  // Of one user, or of all.
  virtual std::vector<QueuedJob> running_jobs(std::optional<unsigned> /*user*/, model::Seconds /*limit*/) const {
    return {};
  }
  // In any state: one job, or the tasks of an array. Throws NoSuchJob rather than give none.
  virtual std::vector<QueuedJob> jobs_named(const std::string& name, model::Seconds limit) const {
    return {find_job(name, limit)};
  }
  // Whether its commands need this variable to find it. Never one that holds a secret.
  virtual bool is_found_by(std::string_view /*variable*/) const { return false; }

 protected:
  explicit Scheduler(const Traits& given) : traits(given) {}

  // Puts the launcher's own words around `launch.command`.
  virtual void wrap_launch(const Allocation& allocation, const Names& hosts, sys::Launch& launch) const = 0;
  // On this host, and on each of these once.
  Allocation allocation_of(const Names& hosts) const;
};

// Throws std::invalid_argument if `hosts`, a list or a host file, cannot be read.
Allocation find_allocation(const sys::Environment& variables, const std::string& hosts, const Names& command);
// The one whose jobs `why` can be asked about.
inline const Scheduler& of_the_queue() { return slurm(); }

// The variable in which a scheduler's processes carry the job id that `variable` holds; empty if it holds none.
std::string_view job_id_variable(std::string_view variable);
std::vector<std::string_view> job_id_variables();
std::vector<std::string_view> submit_folder_variables();
// As the scheduler that started this process has it.
std::string own_node_name();
// What a scheduler's command prints.
std::string answer_of(sys::Launch launch, model::Seconds limit);

}  // namespace hangdog::scheduler
