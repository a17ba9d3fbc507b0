// Works out from a process's variables, command and parent which rank or task it is.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "link/messages.hpp"
#include "probe/proc.hpp"

namespace hangdog::agent {

struct Relative {
  model::Pid pid = 0;
  std::string name;
  std::vector<std::string> command;
  std::optional<model::Identity> identity;  // if it is one of the job's
};

struct Newcomer {
  model::Pid pid = 0;
  std::string name;
  std::vector<std::string> command;
  probe::Variables variables;
  Relative parent;
};

struct Identified {
  model::Identity identity;
  // Set if it is the first process of its task on this node. Its number is 0 where only the order of starts can tell.
  std::optional<model::Task> task;
};

// The keys of one farm's tasks agree up to their last colon.
Identified identify(const Newcomer& process, const link::Watch& watch, const std::string& host);

// The name of the script, for an interpreter that runs one.
std::string program_name(const std::string& name, const std::vector<std::string>& command);

}  // namespace hangdog::agent
