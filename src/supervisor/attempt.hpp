// One run of the job's command, from its start to its end.
#pragma once

#include "scheduler/placement.hpp"
#include "supervisor/last_words.hpp"
#include "supervisor/lookout.hpp"
#include "supervisor/observer.hpp"
#include "supervisor/relay.hpp"
#include "supervisor/reporter.hpp"
#include "supervisor/signals.hpp"

namespace hangdog::supervisor {

// What all attempts share.
struct Setting {
  const RunOptions& options;
  const scheduler::Allocation& allocation;
  std::string job_id;
  std::string recorder;
  Signals& signals;
  sys::Children& children;
  Fleet& fleet;
  Reporter& reporter;
  scheduler::Placement& placement;
};

struct Outcome {
  int status = 0;
  model::Job job;
  std::optional<model::Verdict> verdict;  // if it hung, crashed or was cut off
  std::string program;                    // its ranks', if a snapshot showed it
  bool reached_its_limit = false;
  std::optional<Ending> ending;                        // if we ended what was left of it
  std::optional<std::vector<std::string>> open_files;  // at that moment, if known
};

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
  void act_on_job(model::Evidence evidence, model::Verdict verdict);
  void act_on_tasks(model::Evidence evidence, model::Verdict verdict, const std::vector<std::string>& looked_at);
  void end_job();
  void outwait_survivors();
  void moves_again(const std::string& task);
  void mind_the_time_limit();
  void save_before_the_end(model::Occasion occasion);
  void conclude();
  void note(model::EventKind kind, std::string text);
  void update_time_left();

  const Setting& setting_;
  const RunOptions& options_;
  Reporter& reporter_;
  Relay relay_;
  Observer observer_;
  Lookout lookout_;
  OutputLengths earlier_output_ = own_output_lengths();
  pid_t pid_ = 0;
  Outcome outcome_;
  bool ended_by_us_ = false;
  std::map<std::string, Episode> episodes_;
  std::map<std::string, int32_t> task_numbers_;  // of the episodes
  sys::Instant next_limit_check_ = sys::now() + model::Seconds(1);
  std::optional<model::Evidence> before_the_end_;
  bool saved_on_sigterm_ = false;
};

}  // namespace hangdog::supervisor
