// One run of the job's command: starts it, watches it, and acts on the verdicts.
#pragma once

#include "supervisor/finale.hpp"
#include "supervisor/lookout.hpp"
#include "supervisor/relay.hpp"

namespace hangdog::supervisor {

class Attempt {
 public:
  Attempt(const Setting& setting, std::vector<std::string> command);
  Outcome run();

 private:
  // What the user has been told of the job (""), or of one task.
  struct Episode {
    model::State state = model::State::moving;
    std::optional<model::Cause> cause;
    bool lasting = false;  // it can stay stuck while others make progress
    int revisions = 0;
    std::vector<std::string> facts;  // of ranks left behind, whose story goes on
  };

  std::optional<int> start();
  bool is_over() const { return setting_.children.status(pid_).has_value(); }
  void watch_once();
  void tell_of_the_recorder();
  void act_on_job(model::Evidence evidence, judge::Judgement judgement);
  void tell_of_job(model::Evidence evidence, model::Verdict verdict);
  void end_job(model::Evidence evidence, model::Verdict verdict, const judge::gate::Permit& permit);
  void act_on_tasks(model::Evidence evidence, judge::Judgement judgement, const std::vector<std::string>& looked_at);
  bool end_task(const model::TaskVerdict& task, const judge::gate::Permit& permit);
  void await_the_end(Ending& ending);
  void look_again_in(const std::string& task, model::Seconds delay);
  void moves_again(const std::string& task);
  void conclude();
  void note(model::EventKind kind, std::string text);

  const Setting& setting_;
  const RunOptions& options_;
  Reporter& reporter_;
  Relay relay_;
  Observer observer_;
  Lookout lookout_;
  OutputLengths earlier_output_ = own_output_lengths();
  pid_t pid_ = 0;
  Outcome outcome_;
  Finale finale_;
  bool ended_by_us_ = false;
  bool told_of_no_match_ = false;
  bool told_of_the_recorder_ = false;
  std::map<std::string, Episode> episodes_;
  std::map<std::string, int32_t> task_numbers_;  // of the episodes
};

}  // namespace hangdog::supervisor
