// Reports on a job that ends by no act of ours: at its time limit, by the scheduler's SIGTERM, or by itself.
#pragma once

#include "supervisor/last_words.hpp"
#include "supervisor/setting.hpp"

namespace hangdog::supervisor {

class Finale {
 public:
  Finale(const Setting& setting, Observer& observer, Outcome& outcome)
      : setting_(setting), reporter_(setting.reporter), observer_(observer), outcome_(outcome) {}

  void mind_the_time_limit();
  // Whether the scheduler has sent SIGTERM, and nothing has been saved on that.
  bool is_newly_terminated() const;
  void save_before_the_end(model::Occasion occasion);
  // The command has ended, with this status from wait(). Returns whether it crashed.
  bool conclude(int status, const OutputLengths& earlier_output);

 private:
  const Setting& setting_;
  Reporter& reporter_;
  Observer& observer_;
  Outcome& outcome_;
  sys::Instant next_limit_check_ = sys::now() + model::Seconds(1);
  std::optional<model::Evidence> before_the_end_;
  bool saved_on_sigterm_ = false;
};

}  // namespace hangdog::supervisor
