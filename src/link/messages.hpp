// What the supervisor and its agents say to each other.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/health.hpp"
#include "model/snapshot.hpp"

namespace hangdog::model::wire {
class Pool;
}

namespace hangdog::link {

inline constexpr size_t largest_message = size_t{64} << 20;

// One connection to another node. An agent that reconnects gets a new one.
using Peer = std::string;

// Which processes are the job's, and how to watch them. The supervisor's answer to Hello, and to each new attempt.
struct Watch {
  std::string mark;                              // those with this HANGDOG_MARK,
  std::string job_variable;                      // or with this variable
  std::string job_id;                            // set to this,
  std::string root_host;                         // and on this host
  model::Pid root = 0;                           // this process and its descendants
  model::Pid supervisor = 0;                     // no member, though its children may be
  std::map<std::string, std::string> inherited;  // launchers' variables and job ids, set before the job began
  bool children_are_tasks = false;
  std::string progress_pattern;
  model::Seconds interval{1};
  std::map<std::string, uint64_t> earlier_output;  // how long our own output files were when the job began
  bool with_footprint = false;
  bool with_recorder = false;
  bool spans_nodes = false;
  bool with_profile = false;  // as if StartProfile followed
  HANGDOG_FIELDS(with_footprint, with_recorder, earlier_output, mark, job_variable, job_id, root_host, root, supervisor,
                 inherited, children_are_tasks, progress_pattern, interval, spans_nodes, with_profile)
};

// Tells the other side that this one is still there.
struct Ping {};

// Has the agent sample where the job's time goes, until the next deep look, which brings the profiles.
struct StartProfile {};

struct Look {
  uint32_t number = 0;
  bool deep = false;  // with stacks, files and settings
  model::Seconds window{};
  std::optional<std::vector<std::string>> tasks;  // only these, where "" is all that is in no task
  std::vector<std::string> mounts;                // to try, where no process of the job is stuck on them
  HANGDOG_FIELDS(number, deep, window, tasks, mounts)
};

struct Lookup {
  model::Module module;
  model::Pid pid = 0;
  std::vector<uint64_t> offsets;
  std::vector<std::vector<model::Place>> places;  // the answer, by offset; empty if the module did not open in time
  HANGDOG_FIELDS(module, pid, offsets, places)
};

// Goes to an agent, and comes back filled in.
struct Resolve {
  uint32_t number = 0;
  std::vector<Lookup> lookups;
  HANGDOG_FIELDS(number, lookups)
};

// Asks whether a permit's processes on this node are still as the last look found them. A pulse precedes the answer.
struct Confirm {
  uint32_t number = 0;
  std::string task;  // "" for the whole job
  std::vector<model::Target> targets;
  HANGDOG_FIELDS(number, task, targets)
};

struct Confirmed {
  uint32_t number = 0;
  bool unchanged = false;
  HANGDOG_FIELDS(number, unchanged)
};

// An agent ends only what it has itself confirmed under this number, or what is left of a command that has exited.
struct End {
  uint32_t number = 0;
  bool leftovers = false;
  bool amid_output = false;  // the job may be writing although it makes no progress
  model::Seconds patience{};
  HANGDOG_FIELDS(number, leftovers, amid_output, patience)
};

struct Goodbye {};

struct Hello {
  std::string host;
  std::string version;
  std::optional<int32_t> step;  // the Slurm step that it runs in
  uint64_t instance = 0;        // tells one agent's several connections from another agent
  HANGDOG_FIELDS(host, version, step, instance)
};

// Which ranks are on the node; sent when that changes.
struct Roster {
  std::vector<std::pair<std::string, model::RankSet>> ranks;
  HANGDOG_FIELDS(ranks)
};

struct Seen {
  uint32_t number = 0;
  model::Node node;
  HANGDOG_FIELDS(number, node)
};

// Sent once the signalled processes are gone, and again whenever this changes.
struct Ended {
  uint32_t number = 0;
  std::vector<model::Pid> survivors;  // they outlive SIGKILL
  bool cleaning_up = false;           // a trap or a handler is still at work
  bool line_runs_on = false;          // the launcher's shell could not be made to give up the task's line
  HANGDOG_FIELDS(number, survivors, cleaning_up, line_runs_on)
};

// For `check`.
struct Examine {
  uint32_t number = 0;
  std::vector<std::string> folders;
  std::string job_id;
  HANGDOG_FIELDS(number, folders, job_id)
};

struct Examined {
  uint32_t number = 0;
  model::Health health;
  HANGDOG_FIELDS(number, health)
};

using Message = std::variant<Watch, Ping, Look, Resolve, End, Goodbye, Hello, model::Pulse, Roster, Seen, Ended,
                             Examine, Examined, Confirm, Confirmed, StartProfile>;

std::string encode(const Message& message);
// Nothing if it is cut short, too long or garbage.
std::optional<Message> decode(std::string_view bytes, model::wire::Pool* pool = nullptr);

}  // namespace hangdog::link
