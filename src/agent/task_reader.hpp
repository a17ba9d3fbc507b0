// Reads what a farm's new task is: its number, its place in the list, and how it could be run again.
#pragma once

#include <map>

#include "agent/identify.hpp"
#include "agent/xargs.hpp"

namespace hangdog::agent {

class TaskReader {
 public:
  explicit TaskReader(bool under_run) : under_run_(under_run) {}

  // Completes `task`, which `process` heads. Nothing if it is a step of a workflow that is no task of its own.
  std::optional<model::Task> read(model::Task task, const Newcomer& process);
  // Once a process that may have started tasks has ended.
  void forget(model::Pid launcher) { sequences_.erase(launcher); }

 private:
  bool under_run_;
  std::map<model::Pid, Sequence> sequences_;  // by the parent of tasks that carry no number
};

}  // namespace hangdog::agent
