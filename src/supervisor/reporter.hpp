// Turns verdicts into saved reports and words for the user.
#pragma once

#include "scheduler/allocation.hpp"
#include "supervisor/archive.hpp"
#include "supervisor/checkpoints.hpp"
#include "supervisor/run.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {

class Reporter {
 public:
  Reporter(const RunOptions& options, const scheduler::Allocation& allocation, Archive& archive,
           const Checkpoints& checkpoints)
      : options_(options), allocation_(allocation), archive_(archive), checkpoints_(checkpoints) {}

  // Saves it, and unless it only `revises` the last one, runs the user's --notify command.
  void save(model::Evidence evidence, model::Verdict verdict, std::string action, bool revises);
  // The two halves of that, for a job that is being ended between them.
  void save_quietly(model::Evidence evidence, model::Verdict verdict, std::string action, bool revises);
  void notify();
  // So that `why` does not present a standstill that has passed as the job's end.
  void note_recovery();
  // Saves the last again, with the checkpoints that are there now that the job is over.
  void revise_checkpoints(model::Evidence evidence, model::Verdict verdict);
  // The whole of what was saved last. A line of it goes to the scheduler too, where no script can lose it.
  void print_report() const;
  // The short notice for a suspect: the job, or one task of the last report.
  void print_notice(const model::TaskVerdict* task) const;
  const std::string& folder() const { return folder_; }

  void note(model::EventKind kind, std::string text);
  // Times are of the present attempt, which began with the last `start` or `restart`.
  void note_progress(const std::vector<std::pair<model::Seconds, model::Seconds>>& stretches, model::Seconds clock);

 private:
  void store(model::Evidence evidence, model::Verdict verdict, bool revises);
  void keep_a_copy() const;
  void tell_the_scheduler() const;

  const RunOptions& options_;
  const scheduler::Allocation& allocation_;
  Archive& archive_;
  const Checkpoints& checkpoints_;
  model::Incident incident_;
  std::map<std::string, std::string> kill_commands_;  // by task, as of the last report
  std::string folder_;
  std::string job_folder_ = sys::read_link("/proc/self/cwd").value_or("");
  bool is_news_ = false;  // to --notify
  std::vector<model::Event> timeline_;
  model::Seconds attempt_began_{};
  model::Seconds now_{};
};

// "Ended the job, which saves 4,790 core-hours of its time limit."
std::string words_on_ending(const model::Job& job, const model::Verdict& verdict, bool may_restart);

}  // namespace hangdog::supervisor
