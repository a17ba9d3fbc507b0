// Keeps each part's history of progress, from the pulses.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/evidence.hpp"

namespace hangdog::judge {

// The patience, stretched by the stalls that the part has already come out of.
model::Seconds patience_for(const model::Rules& rules, const model::Pace& pace);

// Of all parts of a task, where "" is the job: since any but a monitor was active.
model::Seconds standstill_of(const std::map<model::Part, model::Pace>& paces, const std::string& task);
// Since a process of its script, or of the script around its farm, has ended during that standstill.
std::optional<model::Seconds> since_a_silent_exit(const std::map<model::Part, model::Pace>& paces,
                                                  const std::string& task);
// The standstill for --max-silence: how long it has been seen to make no progress. Beside an MPI world, what the
// script's monitors write is none.
model::Seconds silence_in_view(const std::map<model::Part, model::Pace>& paces, const std::string& task);
// The same, where what monitors write is no progress.
model::Seconds silence_beside_loops(std::map<model::Part, model::Pace> paces, const std::string& task);

// The --max-silence that holds for it. One that was learned stretches with its own stalls, as the patience does.
std::optional<model::Seconds> silence_limit(const model::Rules& rules, const std::map<model::Part, model::Pace>& paces,
                                            const std::string& task);

class Pacing {
 public:
  explicit Pacing(const model::Rules& rules) : rules_(rules) {}

  // `elapsed` leaves out any time during which the whole job was suspended.
  void advance(model::Seconds elapsed);
  // Returns whether it shows progress.
  bool hear(const std::string& host, const std::vector<model::PartPulse>& parts);
  // What it tells of the output of Slurm steps.
  void hear_of_steps(const model::Pulse& pulse);
  // A value for --progress that cannot be pinned on one part, in relayed output.
  void match_all(bool advanced, const std::string& value = "");
  // Whether some of the work has gone on for the shortest limit with no value for --progress.
  bool lacks_a_match() const;
  // After a gap in the watching.
  void restart_clocks();
  // Stops the clocks of these tasks, and starts those of all others in `looked_at` afresh if they were stopped.
  void hold_tasks(const std::set<std::string>& waiting, const std::set<std::string>& looked_at);
  void note_proof(const std::string& task);
  void set_siblings_limits(const std::function<std::optional<model::Seconds>(const std::string&)>& limit_of_task);

  struct Track {
    model::Pace pace;
    uint64_t waiters = 0;  // summed over its nodes
    int32_t processes = 0;
    bool waits_its_turn = false;
    bool beside_a_proof = false;
    bool started = false;  // a stall before this is start-up
    int32_t nodes = 0;
    int32_t nodes_at_large = 0;  // on which some of it is not stopped
    model::Seconds first_output{};
    model::Seconds last_output{};
    model::Seconds unmatched_for{};
    model::Seconds handover_left{};  // until then, a match may be the last words of a world that has ended
  };
  const std::map<model::Part, Track>& tracks() const { return tracks_; }
  std::map<model::Part, model::Pace> paces() const;
  // Of the job or of any task, from its start until now.
  model::Seconds longest_silence() const { return longest_silence_; }
  // Tasks that have left their last node since the previous call.
  std::vector<std::pair<std::string, model::Pace>> take_finished();

 private:
  void note_silences();
  void count(const model::PartPulse& pulse, int sign);
  void credit(Track& track, bool only_chatter = false) const;
  void begin(const model::Part& part);
  static void match(Track& track, bool advanced, const std::string& value);
  void match(const std::string& task, bool advanced, const std::string& value);
  void await_a_new_match(const std::string& task);

  model::Rules rules_;
  std::map<model::Part, Track> tracks_;
  std::map<std::string, std::vector<model::PartPulse>> latest_;  // by host
  std::vector<std::pair<std::string, model::Pace>> finished_;
  std::map<uint16_t, std::string> steps_;  // the tasks that are steps, by the port of their srun
  model::Seconds longest_silence_{};
  bool matched_before_any_pulse_ = false;
};

}  // namespace hangdog::judge
