// Turns verdicts into saved reports and words for the user.
#pragma once

#include "scheduler/scheduler.hpp"
#include "supervisor/checkpoints/checkpoints.hpp"
#include "supervisor/reporting/archive.hpp"
#include "supervisor/state/actions.hpp"
#include "supervisor/state/options.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {

class Reporter {
 public:
  Reporter(const RunOptions& options, const scheduler::Allocation& allocation, Archive& archive,
           const Checkpoints& checkpoints)
      : options_(options), allocation_(allocation), archive_(archive), checkpoints_(checkpoints) {}

  void perform(SaveReport order);
  // Runs the user's --notify command, unless the last report only revised another.
  void perform(Notify order);
  // So that `why` does not present a standstill that has passed as the job's end.
  void perform(NoteRecovery order);
  void perform(ReviseCheckpoints order);
  // The whole of what was saved last. A line of it goes to the scheduler too, where no script can lose it.
  void perform(PrintReport order);
  // The short notice for a suspect: the job, or one task of the last report.
  void perform(const PrintNotice& order) const;
  static void perform(const PrintTasks& order);
  void perform(PrintSlowdown order) const;
  void perform(NoteEvent order);
  // Times are of the present attempt, which began with the last `start` or `restart`.
  void perform(const NoteProgress& order);

  // Without --out, reports are kept out of the job's folder until one of these two. They go there then if something
  // was ended or crashed, or the time ran out.
  void note_exit_of_the_command(bool on_sigterm);
  void finish();

  const std::string& folder() const { return folder_; }

 private:
  void store(model::Evidence evidence, model::Verdict verdict, bool revises);
  void bring_to_the_jobs_folder();
  void keep_a_copy() const;
  void tell_the_scheduler() const;

  const RunOptions& options_;
  const scheduler::Allocation& allocation_;
  Archive& archive_;
  const Checkpoints& checkpoints_;
  model::Incident incident_;
  std::map<std::string, std::string> kill_commands_;  // by task, as of the last report
  model::Rules rules_;
  std::map<model::Part, model::Pace> paces_;  // as of the last report
  std::string folder_;
  std::string printed_folder_;  // that the last whole report has named
  bool has_failed_ = false;     // something was ended or crashed, or the time ran out
  bool is_over_ = false;        // the command has exited, and no attempt follows
  bool is_aside_ = options_.out.empty();
  // The last report and its rerun.txt, while those may yet go to the job's folder.
  std::optional<std::pair<model::Saved, std::string>> to_bring_;
  std::string job_folder_ = sys::read_link("/proc/self/cwd").value_or("");
  bool is_news_ = false;  // to --notify
  std::vector<model::Event> timeline_;
  model::Seconds attempt_began_{};
  model::Seconds now_{};
};

}  // namespace hangdog::supervisor
