// Turns verdicts into saved reports and words for the user.
#pragma once

#include "supervisor/archive.hpp"
#include "supervisor/checkpoints.hpp"
#include "supervisor/run.hpp"

namespace hangdog::supervisor {

class Reporter {
 public:
  Reporter(const RunOptions& options, Archive& archive, const Checkpoints& checkpoints)
      : options_(options), archive_(archive), checkpoints_(checkpoints) {}

  // Saves it, and unless it only `revises` the last one, runs the user's --notify command.
  void save(model::Evidence evidence, model::Verdict verdict, std::string action, bool revises);
  // The two halves of that, for a job that is being ended between them.
  void save_quietly(model::Evidence evidence, model::Verdict verdict, std::string action, bool revises);
  void notify();
  // The whole of what was saved last.
  void print_report() const;
  // The short notice for a suspect: the job, or one task of the last report.
  void print_notice(const model::TaskVerdict* task) const;
  const std::string& folder() const { return folder_; }

  void note(model::EventKind kind, std::string text);
  // Times are of the present attempt, which began with the last `start` or `restart`.
  void note_progress(const std::vector<std::pair<model::Seconds, model::Seconds>>& stretches, model::Seconds clock);

 private:
  const RunOptions& options_;
  Archive& archive_;
  const Checkpoints& checkpoints_;
  model::Incident incident_;
  std::map<std::string, std::string> kill_commands_;  // by task, as of the last report
  std::string folder_;
  bool is_news_ = false;  // to --notify
  std::vector<model::Event> timeline_;
  model::Seconds attempt_began_{};
  model::Seconds now_{};
};

// "Ended the job, which saves 4,790 core-hours of its time limit."
std::string words_on_ending(const model::Job& job, const model::Verdict& verdict, bool may_restart);

}  // namespace hangdog::supervisor
