// Looks at a job from outside, one request after another, as `why` does.
#pragma once

#include "supervisor/loop/event_loop.hpp"
#include "supervisor/state/deep_look.hpp"

namespace hangdog::supervisor {

class Inspection {
 public:
  Inspection(const scheduler::Allocation& allocation, const model::Rules& rules, model::Job job,
             const link::Watch& watch);

  // Returns whether `done` came true. The limit is in counted time.
  bool wait_until(const std::function<bool()>& done, model::Seconds limit);
  model::Evidence look_lightly(model::Seconds window);
  Judged look_deeply(model::Evidence light_look);

  const Observer& observer() const { return observer_; }

 private:
  // `is_over` is asked whenever the loop has caught up.
  void run_until(const std::function<bool(Actions&)>& is_over, model::Seconds deadline = model::Seconds::max());

  sys::Children children_;
  EventLoop loop_;
  Observer observer_;
};

}  // namespace hangdog::supervisor
