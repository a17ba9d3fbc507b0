// The one way in which the supervisor has processes of the job ended.
#pragma once

#include "judge/gate/permit.hpp"
#include "supervisor/state/observer.hpp"

namespace hangdog::supervisor {

struct Remains {
  std::vector<std::string> survivors;      // what outlives SIGKILL, as "812 on n2"
  std::vector<std::string> unclear_hosts;  // with survivors, or with no word of them
};

class Ending {
 public:
  // Has every agent confirm that nothing has moved.
  Ending(Observer& observer, judge::gate::Permit permit, Actions& actions);
  // For what a command has left running after it exited, which takes no permit. It signals at once.
  static Ending of_leftovers(Observer& observer, Actions& actions);

  // Once all have confirmed, has all of them signal. False if any did not: then nothing has been touched. Nothing while
  // that is open.
  std::optional<bool> signal_if_confirmed(Observer& observer, Actions& actions);
  void hear(const std::string& host, const link::Message& message);

  // The signalled processes are gone, but for those that clean up; or their agents have had their time to say so.
  bool has_taken_effect(const Observer& observer) const;
  // An agent that still answers has not said yet whether anything cleans up, as on an overloaded node.
  bool awaits_a_word(const Observer& observer) const;
  bool is_cleaning_up(const Agents& agents) const;
  bool line_runs_on() const;
  Remains remains(const Agents& agents) const;
  // Kills the command itself, in case its agent was lost after it had confirmed.
  void finish_off(Actions& actions) const;

 private:
  explicit Ending(uint32_t number) : number_(number) {}
  void signal(const Observer& observer, Actions& actions);

  std::optional<judge::gate::Permit> permit_;
  uint32_t number_ = 0;  // 0 if the agents could not even be asked
  std::optional<model::Seconds> signalled_at_;
  std::map<std::string, std::optional<link::Ended>> states_;  // by host; nothing while there is no word
};

}  // namespace hangdog::supervisor
