// The programs that start ranks and tasks, and the variables in which they tell each what it is.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/identity.hpp"

namespace hangdog::model {

// A name that ends in '*' stands for all that begin so.
struct Launcher {
  using Names = std::vector<std::string_view>;

  Names commands;  // they have programs started by a daemon, perhaps on another node, and do no work of their own
  Names helpers;   // daemons and scripts, which do none either
  Names runtimes;  // of containers: helpers that stand between a rank and its launcher
  Names servers;   // helpers that start nothing
  Names relays;    // they have programs started elsewhere too, but may do more than that
  Names wrappers;  // they run a command, and have no plan of their own for its hang
  std::string_view wraps_with;      // the word with which they do
  bool starts_torch_ranks = false;  // they watch over what they start, and keep up a traffic of their own
  bool has_a_shell = false;         // built in, so that more may follow a command that fails
  Names farm_commands;              // launchers only where identify.cpp finds that they run a farm
  Names python_packages;            // that hold its code, if it is written in Python
  Names ending_functions;  // of those packages: in them it gives its ranks a time of grace, and then kills them
  Names libraries;         // whose threads have timers; each is a part of a path

  bool ticks = false;  // its idle loop wakes on a timer, whether or not it has a time-out
  Names time_out_options;
  Names time_out_variables;
  std::string_view restarts;  // the variable in which it tells its children how often it may start them again
  Names flags;                // common options that take no value, so that the next word is the program
  std::string_view caller;    // the variable in which its daemon tells what it starts who has asked

  std::string_view rank;
  std::string_view world_size;
  std::string_view ranks_on_node;
  Names world;                  // the first that is set names it
  std::string_view store_port;  // must be set too, where the other names are common words

  Farm farm = Farm::none;
  std::string_view task_number;
  std::string_view task_owner;  // with the number, it tells a task from those of other farms
  Names workflows;              // the children of these are the tasks

  // Of a scheduler's own launcher. Its variables count only in the children of its daemon, since others inherit them.
  std::string_view daemon;
  std::string_view task_pid;  // tells those children where the daemon cannot be seen
  std::string_view job;
  std::string_view step;

  Names own_variables;         // which differ from rank to rank or from run to run, and mean nothing to the program
  bool owns_them_all = false;  // no user sets one of those, and a command that is run again must do without them
};

std::span<const Launcher> launchers();
// One whose tasks carry a number: of `launcher`, `parallel` or `steps`.
const Launcher& launcher_of(Farm farm);

// By the name of a program or script.
const Launcher* launcher_named(std::string_view name);
// It only carries a command to another host, which need not be the job's.
bool is_relay(std::string_view name);
bool is_launcher(std::string_view name);
bool only_serves(std::string_view name);
bool runs_a_container(std::string_view name);
bool starts_remotely(std::string_view name);
Farm workflow_of(std::string_view name);
bool only_runs_a_command(std::string_view name, const std::vector<std::string>& command);
bool starts_torch_ranks(std::string_view name, const std::vector<std::string>& command);
// The row with the variables of their ranks.
const Launcher& torchrun();
struct TorchrunOptions {
  std::optional<int32_t> least_nodes;
  std::string address;  // of its rendezvous
  std::string nodes;    // "2", or "1:4" if it starts its ranks anew whenever a node joins
};
TorchrunOptions read_torchrun_options(const std::vector<std::string>& command);
// It starts a scheduler's steps, as srun does.
bool starts_steps(std::string_view name);
// Whether this line of output is that command's complaint that its step has to wait.
bool says_that_a_step_waits(std::string_view line);

// The words after its name, which may itself follow an interpreter. All of them if none names it.
std::span<const std::string> arguments_of(const Launcher& launcher, std::span<const std::string> command);
// The first of `options` that the launcher itself is given, as against the program that it starts. Empty if none.
std::string option_among(const Launcher::Names& options, const Launcher& launcher,
                         const std::vector<std::string>& command);

// Null if no launcher sets it.
const Launcher* launcher_that_sets(std::string_view variable);
// Those by which a process is known as a rank or a task.
std::vector<std::string_view> identity_variables();

}  // namespace hangdog::model
