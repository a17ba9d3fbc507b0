// What an attempt can be waiting for. Each phase ends by its deadline, or by that of
// the look or ending that it waits on.
//
//   AwaitingAgents -> Watching <-> CheckingTimeLimit, LookingLightly, LookingDeeply       (watching.cpp)
//   a hung job:       PreparingToEnd -> ConfirmingJob -> EndingJob -> CleaningUp -> AwaitingSurvivors   (hung_job.cpp)
//   hung tasks:       ConfirmingTask -> EndingTask, for each, and back to Watching        (hung_tasks.cpp)
//   any other end:    the rest                                                            (job_end.cpp)
#pragma once

#include <variant>

#include "supervisor/state/deep_look.hpp"
#include "supervisor/state/ending.hpp"

namespace hangdog::supervisor {

struct AwaitingAgents {};

struct Watching {};

struct CheckingTimeLimit {};

struct LookingLightly {
  std::vector<std::string> tasks;
  Scope scope;
  std::vector<std::string> due;  // those of the tasks that brought on this look
  bool goes_deep = false;        // whatever it finds
};

struct LookingDeeply {
  std::vector<std::string> tasks;
  DeepLook look;
};

struct PreparingToEnd {
  Judged judged;
};

struct ConfirmingJob {
  Judged judged;
  Ending ending;
};

struct EndingJob {
  Ending ending;
};

struct CleaningUp {
  Ending ending;
  bool told_of_it = false;
};

struct AwaitingSurvivors {
  Ending ending;
};

// The tasks of one verdict are dealt with one after another.
struct TaskRound {
  Judged judged;
  size_t at = 0;
  std::vector<model::TaskVerdict> news;

  model::TaskVerdict& task() { return judged.judgement.verdict.tasks[at]; }
};

struct ConfirmingTask {
  TaskRound round;
  Ending ending;
};

struct EndingTask {
  TaskRound round;
  Ending ending;
};

struct LookingBeforeTheEnd {
  model::Occasion occasion = model::Occasion::terminated;
  bool is_deep = false;
};

struct ReadingTaskList {
  model::Evidence evidence;
};

struct AwaitingSchedulersSignal {};

struct AwaitingLastCheckpoint {};

struct LookingAfterTheEnd {};

struct AwaitingInquiry {
  model::Evidence evidence;
};

struct ReadingLastWords {
  model::Evidence evidence;
};

struct Finished {};

using Phase = std::variant<AwaitingAgents, Watching, CheckingTimeLimit, LookingLightly, LookingDeeply, PreparingToEnd,
                           ConfirmingJob, EndingJob, CleaningUp, AwaitingSurvivors, ConfirmingTask, EndingTask,
                           LookingBeforeTheEnd, ReadingTaskList, AwaitingSchedulersSignal, AwaitingLastCheckpoint,
                           LookingAfterTheEnd, AwaitingInquiry, ReadingLastWords, Finished>;

}  // namespace hangdog::supervisor
