// All that the judge goes by. Saved with each incident, so that the verdict can be replayed.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/snapshot.hpp"

namespace hangdog::model {

// A limit is this many times the longest silence that is known to have been healthy.
inline constexpr int margin_of_a_stall = 5;
// Runs, or tasks, for --max-silence auto.
inline constexpr int enough_to_learn_from = 3;

struct Rules {
  Seconds patience{300};
  std::optional<Seconds> max_silence;
  bool progress_pattern = false;
  bool brief_watch = false;  // `why`: the watching time stands in for the patience, and the job's past is unknown
  bool learns = false;       // --max-silence auto; `max_silence` is then from the history
  HANGDOG_FIELDS(patience, max_silence, progress_pattern, brief_watch, learns)

  // The least silence that anything hangs on. Intervals and waits go by it.
  Seconds shortest_limit() const { return max_silence && *max_silence < patience ? *max_silence : patience; }
};

// One part's history of progress. Time during which it was suspended or waited its turn is left out.
struct Pace {
  Seconds age{};
  Seconds silence{};        // since its last progress
  Seconds stillness{};      // since its last activity, which is less only under --progress
  Seconds longest_stall{};  // that it came out of, start-up aside
  Seconds paused{};         // for how long all of it has been stopped
  int32_t outputs = 0;      // pulses in which it wrote
  Seconds writing_span{};   // from the first of them to the last
  uint64_t written = 0;
  bool outlived_a_proof = false;       // it made progress after some of it was proven stuck
  Seconds stirred_for{};               // before `stillness` began, for how long only its monitors were active
  std::optional<Seconds> in_view_for;  // since it last may have made progress unseen, if it ever may have
  bool awaits_a_match = false;         // of --progress; until then the ordinary measures count
  Seconds chattered_for{};             // before `silence` began, for how long there was only chatter
  uint8_t signs = 0;                   // of all its progress
  std::string value;                   // the last that --progress matched
  Seconds longest_silence{};           // of its task as a whole, start-up included; kept in the part that is no world
  std::optional<Seconds> siblings_limit;  // for --max-silence auto, from the finished tasks of its kind
  std::optional<Seconds> since_an_exit;   // since it last came to have fewer processes
  HANGDOG_FIELDS(age, silence, stillness, longest_stall, paused, outputs, writing_span, written, outlived_a_proof,
                 stirred_for, in_view_for, awaits_a_match, chattered_for, signs, value, longest_silence, siblings_limit,
                 since_an_exit)

  // Since the last activity of anything but a monitor.
  Seconds standstill() const { return stillness + stirred_for; }
  // Since the last progress of the threads that do its work.
  Seconds silence_of_work() const { return silence + chattered_for; }
};

struct Job {
  std::string id;         // as users write the scheduler's, else the pid of the command
  std::string scheduler;  // "Slurm"; empty without one
  std::vector<std::string> command;
  std::string folder;
  std::vector<std::string> hosts;
  int32_t cores = 0;
  Seconds age{};
  std::optional<Seconds> time_left;
  std::string mpi_library;
  std::string raw_id;  // as srun needs it, which for a task of an array is another
  int32_t gpus = 0;
  HANGDOG_FIELDS(id, scheduler, command, folder, hosts, cores, age, time_left, mpi_library, raw_id, gpus)
};

enum class Absence {
  silent,     // its agent has stopped answering
  lost,       // and a fresh one could not be started, although that works on other nodes
  unwatched,  // no agent can be had there, through no known fault of the node
};

struct AbsentNode {
  std::string host;
  Absence absence = Absence::silent;
  Seconds silence{};
  std::vector<std::pair<std::string, RankSet>> ranks;  // by world, as last seen there
  HANGDOG_FIELDS(host, absence, silence, ranks)
};

enum class Occasion { watch, time_limit, terminated, crash };

// What the tasks that are over looked like, to hold the others against.
struct FarmRecord {
  int32_t finished = 0;  // of those that lived long enough to be seen
  Seconds median_run{};
  Seconds longest_run{};
  uint64_t median_written = 0;
  std::vector<TaskVerdict> ended;                        // by hangdog
  std::vector<TaskVerdict> never_started;                // filled in at the time limit
  std::vector<std::pair<Task, Seconds>> first_finished;  // with how long each ran
  HANGDOG_FIELDS(finished, median_run, longest_run, median_written, ended, never_started, first_finished)
};

struct Evidence {
  Job job;
  Rules rules;
  Occasion occasion = Occasion::watch;
  double taken_at = 0;  // seconds since 1970, for showing only
  std::map<Part, Pace> paces;
  std::map<std::string, Task> tasks;
  FarmRecord farm;
  std::vector<Node> nodes;
  std::vector<AbsentNode> absent;
  std::vector<std::pair<std::string, Departure>> deaths;  // with their hosts, the first first
  Exit exit;                                              // of the command, for a crash
  std::optional<double> rate_fell_to;  // as a share of its earlier rate of progress, while that is low
  HANGDOG_FIELDS(job, rules, occasion, taken_at, paces, tasks, farm, nodes, absent, deaths, exit, rate_fell_to)

  std::vector<std::string> files_being_written() const {
    std::vector<std::string> paths;
    for (const Node& node : nodes) {
      for (const Output& output : node.outputs) paths.push_back(output.path);
    }
    return paths;
  }
};

}  // namespace hangdog::model
