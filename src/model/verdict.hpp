// What the judge concludes. Members marked "in words" are left empty by it, and filled in by report::put_into_words().
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/duration.hpp"
#include "model/gate.hpp"
#include "model/id_set.hpp"
#include "model/identity.hpp"
#include "model/rerun.hpp"
#include "model/stack.hpp"

namespace hangdog::model {

enum class State { moving, suspect, hung, crashed, timed_out, finished };

enum class Cause {
  collective_mismatch,
  deadlock,
  rank_exited,
  left_behind,
  network,
  node_lost,
  file_system,
  lock,
  pipe,
  stopped,
  endless_loop,
  slow,
  starved,
  memory,
  gpu,
  launch,
  outside_wait,
  crash,
  unknown,
  leftover,
};

// As in report.json: "timed-out", "collective-mismatch".
std::string_view name_of(State state);
std::string_view name_of(Cause cause);

struct Culprits {
  RankSet ranks;
  std::vector<std::string> hosts;
  IdSet tasks;
  std::vector<Pid> pids;
  std::vector<std::string> paths;
  std::vector<std::string> devices;  // "GPU 1 on n2", "mlx5_0 port 1 on n2"
  HANGDOG_FIELDS(ranks, hosts, tasks, pids, paths, devices)
};

// One explanation of a standstill.
struct Finding {
  Cause cause = Cause::unknown;
  bool proven = false;
  Observations observations;  // the heart of the matter first, and then what bears it out
  Culprits culprits;
  // In words:
  std::string summary;
  std::vector<std::string> facts;
  std::vector<std::string> advice;
  HANGDOG_FIELDS(cause, proven, observations, culprits, summary, facts, advice)

  void add(Observation observation) { observations.push_back(std::move(observation)); }
};

struct Difference {
  using Values = std::vector<std::optional<std::string>>;  // the first few; nothing where it is not set
  std::string attribute;                                   // "cpu-affinity"
  Values culprits_have;
  Values others_have;
  // In words:
  std::string culprits;
  std::string others;
  HANGDOG_FIELDS(attribute, culprits_have, others_have, culprits, others)
};

// Ranks, or other processes, that stand at the same place.
struct Group {
  RankSet ranks;
  std::vector<Pid> pids;  // of those that are no ranks
  std::string program;
  std::vector<std::string> hosts;
  Observation activity;
  std::optional<Place> where;
  Shared<Stack> stack;
  bool culprit = false;
  IdSet waits_for;    // groups, by their place in the verdict
  std::string doing;  // in words: "MPI_Barrier", "computing"
  HANGDOG_FIELDS(ranks, pids, program, hosts, activity, where, stack, culprit, waits_for, doing)
};

// A line of one of the job's files.
struct Quote {
  std::string file;
  int64_t line = 0;  // 0 if only the file's end was read
  std::string text;
  HANGDOG_FIELDS(file, line, text)
};

enum class TaskState { moving, waiting_its_turn, suspect, hung, ended, unfinished, never_started };
std::string_view name_of(TaskState state);

// One task of a farm.
struct TaskVerdict {
  int32_t number = 0;
  std::string command;
  std::string folder;
  std::string host;
  TaskState state = TaskState::moving;
  std::optional<Finding> finding;
  std::optional<Place> where;
  std::optional<Seconds> age;
  std::optional<Seconds> silence;
  std::string part;  // its key in the evidence
  std::optional<Ground> ground;
  std::optional<Veto> veto;
  Invocation invocation;
  Farm farm = Farm::none;
  WorkflowRule rule;
  std::vector<Exemption> exemptions;
  HANGDOG_FIELDS(number, command, folder, host, state, finding, where, age, silence, part, ground, veto, invocation,
                 farm, rule, exemptions)
};

enum class Hindrance { imbalance, shared_cpus, file_system, memory, slow_node, gpu };
std::string_view name_of(Hindrance hindrance);

// What keeps a moving job from going faster.
struct HeldBack {
  Hindrance by = Hindrance::imbalance;
  RankSet ranks;
  std::vector<std::string> hosts;
  double waiting = 0;  // the share of the other ranks' time
  HANGDOG_FIELDS(by, ranks, hosts, waiting)
};

// Shares of the time of one rank, or of another process. The rest is sleep.
struct TimeUse {
  Rank rank = -1;
  Pid pid = 0;
  float computing = 0;
  float waiting = 0;  // for other ranks
  float io = 0;
  HANGDOG_FIELDS(rank, pid, computing, waiting, io)
};

struct Verdict {
  State state = State::moving;
  std::optional<Cause> cause;
  bool proven = false;
  Observations observations;
  Culprits culprits;
  std::optional<Place> where;
  std::vector<Difference> differences;
  std::vector<Group> groups;
  std::vector<TaskVerdict> tasks;
  std::vector<Quote> quotes;
  std::vector<std::string> unseen;  // what could not be looked at, or what logs cannot tell
  std::optional<Seconds> silence;
  std::vector<std::pair<std::string, RankSet>> placement;  // the ranks of each host
  std::vector<Rank> cycle;       // each of these waits for the next, and the last for the first
  std::optional<Ground> ground;  // why it is hung
  std::optional<Veto> veto;      // why it is only a suspect
  std::optional<HeldBack> held_back;
  std::vector<TimeUse> time_use;      // by rank
  std::vector<Exemption> exemptions;  // that `ground` rests on
  // In words:
  std::string summary;
  std::vector<std::string> facts;
  std::vector<std::string> advice;
  HANGDOG_FIELDS(state, cause, proven, observations, summary, facts, advice, culprits, where, differences, groups,
                 tasks, quotes, unseen, silence, placement, cycle, ground, veto, held_back, time_use, exemptions)

  // Those that `differences` and `where` are about.
  const RankSet& singled_out() const { return held_back ? held_back->ranks : culprits.ranks; }
  void adopt(Finding finding);
  void add(Observation observation) { observations.push_back(std::move(observation)); }
};

}  // namespace hangdog::model
