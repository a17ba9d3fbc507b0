// What a report is made from: the verdict, and what hangdog did about it.
#pragma once

#include <string>
#include <vector>

#include "model/evidence.hpp"

namespace hangdog::model {

enum class EventKind { start, progress, checkpoint, suspect, moving_again, ended_task, ended_job, restart };

// For the timeline. Progress is a stretch; the others are moments.
struct Event {
  EventKind kind = EventKind::start;
  Seconds from{};  // since the first attempt began
  Seconds to{};
  std::string text;
  HANGDOG_FIELDS(kind, from, to, text)
};

struct Incident {
  Job job;
  double taken_at = 0;
  std::optional<Seconds> watched_for;  // by `why`, which goes by the job's files for the time before
  Verdict verdict;
  std::vector<std::string> checkpoint_advice;
  std::string action;  // "Ended the job, which saves 4,790 core-hours of its time limit."
  std::vector<Event> timeline;
  HANGDOG_FIELDS(job, taken_at, watched_for, verdict, checkpoint_advice, action, timeline)
};

}  // namespace hangdog::model
