// All that the supervisor's state has done in the world, in the order given.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "model/incident.hpp"
#include "supervisor/state/events.hpp"

namespace hangdog::supervisor {

struct Say {
  std::string line;
};

// To the agents.
struct Send {
  std::vector<link::Peer> peers;
  link::Message message;
};

struct StartLocalAgent {};

struct StartAgents {
  HelperId id = 0;
  std::vector<std::string> hosts;
};

// Has that launcher give its step back, or stop asking for one.
struct WithdrawAgents {
  HelperId id = 0;
};

// Runs a command that does nothing there.
struct TryNode {
  HelperId id = 0;
  std::string host;
};

struct DropHelper {
  HelperId id = 0;
};

// With what the launcher has complained of.
struct TellOfUnwatched {
  std::string host;
};

// Those that the link holds once for all nodes.
struct ForgetSharedValues {};

// On the job's command.
struct StartCommand {};

// In case its agent was lost after it had confirmed an ending.
struct KillCommand {};

// Each of these three is answered by an event.
struct AskTimeLeft {};

struct ReadTaskList {
  std::string path;
};

struct ReadLastWords {};

// On reports.
struct NoteProgress {
  std::vector<std::pair<model::Seconds, model::Seconds>> stretches;
  model::Seconds clock{};
};

struct NoteEvent {
  model::EventKind kind = model::EventKind::start;
  std::string text;
};

// What a report says that hangdog, or the scheduler, has done.
enum class Deed { nothing, left_job, left_job_as_asked, left_tasks, ended_job, ended_tasks, time_limit, sigterm };

struct SaveReport {
  model::Evidence evidence;
  model::Verdict verdict;
  Deed deed = Deed::nothing;
  bool revises = false;  // the last one, rather than telling of something new
};

// Saves the last again, with the checkpoints that are there now that the job is over.
struct ReviseCheckpoints {
  model::Evidence evidence;
  model::Verdict verdict;
};

struct Notify {};

struct PrintReport {};

struct PrintNotice {
  std::vector<model::TaskVerdict> tasks;  // with one cause and place; none for the job
};

// One line on tasks that were ended, or that are stuck as an earlier one was.
struct PrintTasks {
  std::vector<model::TaskVerdict> tasks;  // with one cause and place
};

struct PrintSlowdown {};

struct NoteRecovery {};

using Action = std::variant<Say, Send, StartLocalAgent, StartAgents, WithdrawAgents, TryNode, DropHelper,
                            TellOfUnwatched, ForgetSharedValues, StartCommand, KillCommand, AskTimeLeft, ReadTaskList,
                            ReadLastWords, NoteProgress, NoteEvent, SaveReport, ReviseCheckpoints, Notify, PrintReport,
                            PrintNotice, PrintTasks, PrintSlowdown, NoteRecovery>;
using Actions = std::vector<Action>;

}  // namespace hangdog::supervisor
