// Where a process belongs: in which task of a farm, and in which MPI world.
#pragma once

#include <compare>
#include <string>

#include "model/fields.hpp"
#include "model/id_set.hpp"
#include "model/rerun.hpp"
#include "model/stack.hpp"

namespace hangdog::model {

// The processes that share one clock of progress. Both keys are the same on every node, and empty for "none".
struct Part {
  std::string task;
  std::string world;
  auto operator<=>(const Part&) const = default;
  HANGDOG_FIELDS(task, world)
};

enum class Farm { none, launcher, pylauncher, parallel, xargs, steps, declared, make, snakemake };

// Its launcher knows which tasks are done, and runs the others when it is started again.
inline bool is_a_workflow(Farm farm) { return farm == Farm::make || farm == Farm::snakemake; }

// What a workflow's task is there for. Empty where that is not known.
struct WorkflowRule {
  std::string name;
  std::string output;

  HANGDOG_FIELDS(name, output)
};

struct Task {
  Farm farm = Farm::none;
  int32_t number = 0;  // of its line in the launcher's list, from 1
  std::string command;
  std::string folder;
  std::string list;            // the launcher's input, where that is a file
  bool in_order = true;        // the launcher starts its tasks in the order of that list
  bool leads_a_group = false;  // the process that this was read from leads a process group
  uint16_t srun_port = 0;      // of a step: one on which its srun listens
  Invocation invocation;
  WorkflowRule rule;
  int32_t tries = 1;  // how often its launcher runs it while it fails, where that is known
  HANGDOG_FIELDS(farm, number, command, folder, list, in_order, leads_a_group, srun_port, invocation, rule, tries)
};

struct Identity {
  Part part;
  Rank rank = -1;  // a rank's wrappers and children have its number too
  int32_t world_size = 0;
  int32_t ranks_on_node = 0;  // as the launcher says; 0 if it does not
  bool launcher = false;      // it only starts and serves others: mpirun, srun, parallel
  uint16_t srun_port = 0;     // of the step that it is in
  Pid launched_by = 0;        // the nearest mpirun, or its like, among its ancestors
  HANGDOG_FIELDS(part, rank, world_size, ranks_on_node, launcher, srun_port, launched_by)
};

}  // namespace hangdog::model
