// All that the supervisor's state learns of the world. Each turn of the loop is a Tick, then what has happened, and
// then CaughtUp.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "link/messages.hpp"

namespace hangdog::supervisor {

// A launcher of agents, or a trial of a node. Numbered from 1.
using HelperId = uint32_t;

struct Tick {
  model::Seconds passed{};
  double wall_clock = 0;  // seconds since 1970, for showing only
};

// Nothing more is pending. Decisions are taken only now, so that none overlooks news that had already come.
struct CaughtUp {};

struct Received {
  link::Peer peer;  // empty for the agent on this node
  link::Message message;
};

struct LocalAgentGone {};

struct HelperExited {
  HelperId id = 0;
  int status = 0;
};

struct CommandExited {
  model::Exit exit;
};

// It has been passed on to the job already.
struct SignalSeen {
  int number = 0;
};

// Output that we relay has shown a value for --progress.
struct PatternMatched {
  bool advanced = false;
  std::string value;
};

// The rest answer actions.
struct CommandStarted {
  model::Pid pid = 0;
};

struct CommandFailed {
  int status = 0;
};

struct TimeLeftKnown {
  std::optional<model::Seconds> left;
};

struct TaskListRead {
  std::string text;
};

// What the job has left in our own standard output and error.
struct LastWordsRead {
  std::vector<model::Output> outputs;
  std::vector<std::pair<std::string, model::Departure>>
      deaths;  // that its launcher tells of, with their hosts if known
};

using Event = std::variant<Tick, CaughtUp, Received, LocalAgentGone, HelperExited, CommandExited, SignalSeen,
                           PatternMatched, CommandStarted, CommandFailed, TimeLeftKnown, TaskListRead, LastWordsRead>;

}  // namespace hangdog::supervisor
