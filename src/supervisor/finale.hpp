// Reports on a job that ends by no act of ours: at its time limit, by the scheduler's SIGTERM, or by itself.
#pragma once

#include "supervisor/last_words.hpp"
#include "supervisor/setting.hpp"

namespace hangdog::supervisor {

class Finale {
 public:
  Finale(const Setting& setting, Observer& observer, Outcome& outcome)
      : setting_(setting), reporter_(setting.reporter), observer_(observer), outcome_(outcome) {}

  // What has been reported, and stands until the job or that task moves again.
  void note_diagnosis(const model::Verdict& verdict);
  void note_movement(const std::string& task);

  void mind_the_time_limit();
  // Whether the scheduler has sent SIGTERM, and nothing has been saved on that.
  bool is_newly_terminated() const;
  void save_before_the_end(model::Occasion occasion);
  // The command has ended, with this status from wait(). Returns whether it crashed.
  bool conclude(int status, const OutputLengths& earlier_output);

 private:
  void restore_diagnosis(model::Verdict& verdict) const;
  void look_again_for_checkpoints();

  const Setting& setting_;
  Reporter& reporter_;
  Observer& observer_;
  Outcome& outcome_;
  sys::Instant next_limit_check_ = sys::now() + model::Seconds(1);
  std::optional<model::Evidence> before_the_end_;
  std::optional<model::Verdict> diagnosis_;
  model::Seconds diagnosed_at_{};
  bool saved_on_sigterm_ = false;
};

}  // namespace hangdog::supervisor
