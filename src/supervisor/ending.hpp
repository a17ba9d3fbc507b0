// The one way in which the supervisor has processes of the job ended.
#pragma once

#include "judge/gate/permit.hpp"
#include "supervisor/observer.hpp"

namespace hangdog::supervisor {

struct Remains {
  std::vector<std::string> survivors;      // what outlives SIGKILL, as "812 on n2"
  std::vector<std::string> unclear_hosts;  // with survivors, or with no word of them
};

class Ending {
 public:
  Ending(Observer& observer, Fleet& fleet, const model::Rules& rules);
  Ending(const Ending&) = delete;
  ~Ending() { observer_.listener = nullptr; }

  // Has every agent confirm that nothing has moved, and then has all of them signal. False if any did not confirm: then
  // nothing has been touched.
  bool begin(const judge::gate::Permit& permit);
  // For what a command has left running after it exited, which takes no permit.
  void begin_on_leftovers();

  // Until the signalled processes are gone, but for those that clean up.
  void await_signalled();
  bool is_cleaning_up() const;
  bool line_runs_on() const;
  Remains remains() const;
  // Kills the command itself, in case its agent was lost after it had confirmed.
  void finish_off(sys::Children& children, pid_t command) const;

 private:
  void signal(uint32_t number, bool leftovers);

  Observer& observer_;
  Fleet& fleet_;
  model::Rules rules_;
  uint32_t number_ = 0;
  std::map<std::string, std::optional<link::Ended>> states_;  // by host; nothing while there is no word
};

}  // namespace hangdog::supervisor
