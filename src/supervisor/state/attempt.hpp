// One run of the job's command, as a state machine. It does no I/O and reads no clock: events in, actions out.
#pragma once

#include <set>

#include "supervisor/state/look_schedule.hpp"
#include "supervisor/state/options.hpp"
#include "supervisor/state/outcome.hpp"
#include "supervisor/state/phases.hpp"

namespace hangdog::supervisor {

struct Attempt {
  // What the user has been told of the job, or of one task.
  struct Episode {
    model::State state = model::State::moving;
    std::optional<model::Cause> cause;
    bool lasting = false;  // it can stay stuck while others make progress
    int revisions = 0;
    std::vector<std::string> facts;  // of ranks left behind, whose story goes on
    int32_t task_number = 0;
    bool told_of_a_loop = false;
  };

  // What has been reported, and stands until the job or that task moves again.
  struct Diagnosis {
    model::Verdict verdict;
    model::Seconds at{};
  };

  // `watch` lacks only the command's pid. Attempts are numbered from 1.
  Attempt(RunOptions options, Agents& agents, model::Job job, link::Watch watch, uint32_t number);

  RunOptions options;
  link::Watch watch;
  Observer observer;
  LookSchedule looks;

  Phase phase;
  model::Seconds deadline;      // of the phase, on the observer's clock
  std::optional<Event> answer;  // to the action that the phase waits on

  std::optional<model::Exit> exit;  // of the command
  std::set<int> signals;
  std::map<std::string, Episode> episodes;  // by task, where "" is the job
  std::optional<Diagnosis> diagnosis;
  // One that the job has stirred since, at `at`, as it does when a time-out of its own brings it down.
  std::optional<Diagnosis> withdrawn;
  bool ended_the_job = false;
  bool told_of_no_match = false;
  bool told_of_the_recorder = false;
  bool told_of_siblings = false;
  std::set<std::string> places_told_of;  // at which tasks were suspects, each with the cause

  std::optional<model::Seconds> profile_ends;  // while the agents take one, on the observer's clock
  model::Seconds next_profile{};               // none begins before that
  int profiles = 0;
  bool told_of_a_slowdown = false;

  model::Seconds until_limit_check;  // in real time, as the scheduler counts
  std::optional<model::Evidence> before_the_end;
  bool saved_on_sigterm = false;
  model::Seconds being_ended_until{};  // by the scheduler, on the observer's clock
  bool concluding = false;             // the command's exit has been acted on

  Outcome outcome;  // whole once it has finished

  bool is_finished() const { return std::holds_alternative<Finished>(phase); }
  // The user or the scheduler wants the job over.
  bool told_to_end() const;
  // To an ending, with no later run of them that has succeeded.
  bool has_lost_tasks() const;
  // Before the next Tick.
  model::Seconds longest_sleep() const;
};

Actions step(Attempt& attempt, Event event);
// Fills in the rest of its outcome. step() does, unless it throws.
void sum_up(Attempt& attempt);

}  // namespace hangdog::supervisor
