// Watches one attempt of a job through the fleet: keeps time, takes in pulses, and gathers evidence on request.
#pragma once

#include <functional>
#include <set>

#include "judge/judge.hpp"
#include "judge/pacing.hpp"
#include "supervisor/fleet.hpp"
#include "supervisor/symbolizer.hpp"
#include "supervisor/task_book.hpp"
#include "supervisor/traces.hpp"

namespace hangdog::supervisor {

model::Seconds pulse_interval(const model::Rules& rules, size_t nodes = 1);
Fleet::Timing fleet_timing(const model::Rules& rules, size_t nodes = 1);

class Observer {
 public:
  // What else the caller must attend to during any wait. `attend` returns false to cut the wait short.
  struct Duty {
    std::vector<int> descriptors;
    std::function<bool()> attend = [] { return true; };
  };
  Observer(Fleet& fleet, sys::Children& children, const model::Rules& rules, model::Job job);

  // Returns whether `done` came true. The limit is in counted time.
  bool wait_until(const std::function<bool()>& done, model::Seconds limit);
  // Counted time, which stands still while we are suspended.
  model::Seconds clock() const { return clock_; }

  using Tasks = std::optional<std::vector<std::string>>;  // all, if not given; "" is what is in no task
  model::Evidence look_lightly(const Tasks& tasks, model::Seconds window);
  // A light look must come first, for this one to compare with. `earlier` is freed while the agents work, so that
  // two looks are never held at once.
  model::Evidence look_deeply(const Tasks& tasks, const std::vector<std::string>& mounts = {},
                              model::Evidence earlier = {});
  // Sends a request under a new number to every agent that answers, and waits for them. Returns that number, or
  // nothing if any of them has not agreed.
  std::optional<uint32_t> ask_all(
      const std::function<link::Message(uint32_t number, const std::string& host)>& request);
  uint32_t new_number() { return ++request_; }

  Duty duty;
  model::Job job;
  judge::Pacing pacing;
  TaskBook tasks;
  Traces traces;
  bool recorder_pushed_out = false;
  std::function<void(const std::string& host, const link::Message&)> listener;  // for what is not the observer's own
  std::vector<std::pair<model::Seconds, model::Seconds>> progress;              // stretches of it, for the timeline

 private:
  void hear(const std::string& host, link::Message message);
  void hear_pulse(const std::string& host, model::Pulse& pulse);
  void await_answers(const std::vector<std::string>& hosts, model::Seconds limit);
  model::Evidence look(link::Look request, model::Evidence earlier = {});

  Fleet& fleet_;
  sys::Children& children_;
  model::Rules rules_;
  model::Seconds clock_{};
  sys::Instant last_tick_ = sys::now();
  model::Seconds untended_{};
  uint32_t request_ = 0;
  std::set<std::string> awaited_;
  std::vector<model::Node> nodes_;
  bool refused_ = false;
  std::vector<std::pair<std::string, model::Departure>> deaths_;
  Symbolizer symbolizer_;
};

// A deep look and its verdict. It looks again where one look is not enough: before an unproven `hung`, and to try a
// stuck mount from the other nodes.
judge::Judgement examine(Observer& observer, const Observer::Tasks& tasks, model::Evidence& evidence);

}  // namespace hangdog::supervisor
