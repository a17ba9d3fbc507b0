#include "agent/identify.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agent/xargs.hpp"
#include "model/launchers.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::agent {
namespace {

using model::Farm;
using Command = std::vector<std::string>;

std::string command_line(const Command& command) {
  return command.size() == 3 && model::is_shell(command[0]) && command[1] == "-c" ? command[2]
                                                                                  : model::shell_line(command);
}

// With one of these options, an interpreter runs text from its command line or its input, and no script. Empty for a
// program that is no interpreter.
std::string_view letters_for_no_script(std::string_view program) {
  if (model::is_shell(program)) return "cs";
  if (program.starts_with("python")) return "c";
  return program.starts_with("perl") ? "eE" : "";
}

// As in `bash -eo pipefail` and `python -W ignore`.
bool is_an_options_value(const Command& command, size_t at) {
  const std::string& before = command[at - 1];
  if (!before.starts_with('-') || before.starts_with("--")) return false;
  if (model::is_shell(command[0])) return before.ends_with('o') || before.ends_with('O');
  return model::is_one_of(before, {"-I", "-W", "-X"}) && (before == "-I") != model::runs_python(command);
}

class Identifier {
 public:
  Identifier(const Newcomer& process, const link::Watch& watch, const std::string& host)
      : process_(process), watch_(watch), host_(host) {}

  Identified run() {
    const std::string program = program_name(process_.name, process_.command);
    model::Identity& identity = result_.identity;
    identity = process_.parent.identity.value_or(model::Identity{});
    identity.launcher = is_a_launcher(program);
    if (process_.parent.identity && model::starts_remotely(process_.parent.name))
      identity.launched_by = process_.parent.pid;
    if (is_task_of_a_step()) identity.srun_port = model::to_number<uint16_t>(value(steps_.caller)).value_or(0);
    if (identity.part.task.empty() && identity.rank < 0) find_task(program);
    if (!identity.launcher && !find_torch_rank()) find_rank();
    return result_;
  }

 private:
  // Someone's own script may have such a name. The gate asks more of one before it passes over its waits.
  bool is_a_launcher(const std::string& program) const {
    const model::Launcher* row = model::launcher_named(program);
    if (row != nullptr && row->farm == Farm::launcher) return process_.variables.contains(row->task_owner);
    if (row != nullptr && row->farm == Farm::parallel)
      return !process_.command.empty() && model::base_name(process_.command[0]).starts_with("perl");
    if (model::starts_remotely(program) && model::runs_python(process_.command)) return false;
    return model::is_launcher(program) || is_parallel_xargs(process_.name, process_.command);
  }

  std::string value(std::string_view name) const { return probe::value_of_variable(process_.variables, name); }

  std::optional<int32_t> number(std::string_view name) const { return model::to_number<int32_t>(value(name)); }

  // Whether they were set within the job, and not by whatever started hangdog.
  bool set_within(std::initializer_list<std::string_view> names) const {
    return std::ranges::any_of(names, [&](std::string_view name) {
      const auto outside = watch_.inherited.find(std::string(name));
      return !value(name).empty() && (outside == watch_.inherited.end() || outside->second != value(name));
    });
  }

  // MPI's own daemons are started as a step too, and their children inherit its variables.
  bool is_task_of_a_step() const {
    const bool is_its_child = process_.parent.name == steps_.daemon || number(steps_.task_pid) == process_.pid;
    return is_its_child && !result_.identity.launcher && number(steps_.step) >= 0 && set_within({steps_.step});
  }

  void begin_task(Farm farm, const std::string& key, int32_t number, std::string command) {
    result_.identity.part.task = key;
    result_.task = model::Task{farm, number, std::move(command)};
  }

  void find_task(const std::string& program) {
    const Relative& parent = process_.parent;
    const std::string line = command_line(process_.command);
    const std::string own_key = fmt::format("{}:{}:{}", host_, parent.pid, process_.pid);
    const model::Launcher& tacc = model::launcher_of(Farm::launcher);
    const model::Launcher& parallel = model::launcher_of(Farm::parallel);
    if (program == "launcher" || std::ranges::count(tacc.helpers, program) > 0) return;
    if (set_within({tacc.task_number})) {
      begin_task(Farm::launcher, fmt::format("launcher:{}:{}", value(tacc.task_owner), value(tacc.task_number)),
                 number(tacc.task_number).value_or(0), value("CMD").empty() ? line : value("CMD"));
      result_.task->list = value(tacc.task_owner);
      result_.task->in_order = !model::is_one_of(value("LAUNCHER_SCHED"), {"interleaved", "block"});
    } else if (set_within({parallel.task_number, parallel.task_owner}) && number(parallel.task_number)) {
      begin_task(Farm::parallel, fmt::format("parallel:{}:{}", value(parallel.task_owner), value(parallel.task_number)),
                 number(parallel.task_number).value_or(0), line);
    } else if (find_pylauncher_task(process_.command) || find_pylauncher_task(parent.command)) {
      return;
    } else if (parent.identity && is_parallel_xargs(parent.name, parent.command)) {
      begin_task(Farm::xargs, "xargs:" + own_key, 0, line);
    } else if (const Farm workflow = workflow_above(program); workflow != Farm::none) {
      begin_task(workflow, "workflow:" + own_key, 0, line);
    } else if (watch_.children_are_tasks && parent.pid == watch_.root && host_ == watch_.root_host) {
      begin_task(Farm::declared, "child:" + own_key, 0, line);
    } else if (!watch_.children_are_tasks && is_task_of_a_step() && number(steps_.world_size) == 1) {
      begin_task(Farm::steps, "step:" + value(steps_.step), number(steps_.step).value_or(0) + 1, line);
      result_.task->srun_port = model::to_number<uint16_t>(value(steps_.caller)).value_or(0);
    }
  }

  // Whose task it is. One that has not yet called exec is looked at again when it has.
  Farm workflow_above(const std::string& program) const {
    const Relative& parent = process_.parent;
    if (!parent.identity || process_.command.empty() || process_.command == parent.command) return Farm::none;
    const Farm farm = model::workflow_of(program_name(parent.name, parent.command));
    if (farm == Farm::make) {
      const bool side_by_side = model::contains(" " + value("MAKEFLAGS"), " -j");
      return side_by_side && model::workflow_of(program) != Farm::make ? farm : Farm::none;
    }
    const auto is_of_a_helper = [](const std::string& word) { return word.starts_with("from multiprocessing."); };
    return std::ranges::any_of(process_.command, is_of_a_helper) ? Farm::none : farm;
  }

  // PyLauncher writes each task into a script, pylauncher_tmp<job>/exec<id>, and counts from 0.
  bool find_pylauncher_task(const Command& command) {
    for (const auto& word : command) {
      const std::string_view name = model::base_name(word);
      const auto id = name.starts_with("exec") ? model::to_number<int32_t>(name.substr(4)) : std::nullopt;
      if (!id || !model::contains(word, "pylauncher_tmp")) continue;
      begin_task(Farm::pylauncher, fmt::format("pylauncher:{}:{}", word.substr(0, word.size() - name.size()), *id),
                 *id + 1, model::shell_quoted(word));
      return true;
    }
    return false;
  }

  // The values of these options of its parent.
  std::string told_to_the_proxy(std::initializer_list<std::string_view> options) const {
    const Command& proxy = process_.parent.command;
    std::string key;
    for (size_t at = 0; at + 1 < proxy.size(); ++at) {
      if (model::is_one_of(proxy[at], options)) key += ":" + proxy[at + 1];
    }
    return key;
  }

  std::string name_of_world(const model::Launcher& own) const {
    for (const std::string_view name : own.world) {
      if (!value(name).empty()) return value(name) + told_to_the_proxy({"--pgid"});
    }
    // MPICH's Hydra gives its ranks no name for their world, but its proxies on all nodes dial the same port.
    if (const std::string key = told_to_the_proxy({"--control-port", "--upstream-port", "--pgid"}); !key.empty())
      return "hydra" + key;
    for (const model::Launcher& launcher : model::launchers()) {
      for (const std::string_view name : launcher.world) {
        if (!value(name).empty()) return value(name);
      }
    }
    return fmt::format("{}:{}", host_, process_.parent.pid);
  }

  // Scripts export these names for purposes of their own, so they count only in a Python or under a launcher.
  bool find_torch_rank() {
    const model::Launcher& torchrun = model::torchrun();
    model::Identity& identity = result_.identity;
    const Relative& parent = process_.parent;
    const int32_t rank = number(torchrun.rank).value_or(-1);
    const int32_t size = number(torchrun.world_size).value_or(0);
    const bool launched = model::starts_torch_ranks(program_name(parent.name, parent.command), parent.command);
    const bool by_hand = identity.rank < 0 && size > 1 && model::runs_python(process_.command) &&
                         set_within({torchrun.rank}) && !is_task_of_a_step() && !has_rank_of_another_launcher();
    if (rank < 0 || rank >= size || value(torchrun.store_port).empty() || !(launched || by_hand)) return false;
    identity.rank = rank;
    identity.world_size = size;
    identity.ranks_on_node = number(torchrun.ranks_on_node).value_or(0);
    identity.part.world =
        fmt::format("torch:{}:{}:{}", identity.ranks_on_node == size ? host_ : "", value(torchrun.store_port), size);
    return true;
  }

  bool has_rank_of_another_launcher() const {
    return std::ranges::any_of(model::launchers(), [this](const model::Launcher& launcher) {
      return launcher.daemon.empty() && launcher.store_port.empty() && number(launcher.rank) >= 0;
    });
  }

  void find_rank() {
    model::Identity& identity = result_.identity;
    const Relative& parent = process_.parent;
    if (identity.rank >= 0 &&
        (!parent.identity->launcher || model::runs_a_container(program_name(parent.name, parent.command))))
      return;
    if (is_task_of_a_step()) {
      if (number(steps_.world_size) <= 1) return;
      identity.rank = number(steps_.rank).value_or(-1);
      identity.world_size = number(steps_.world_size).value_or(0);
      identity.part.world = fmt::format("step:{}.{}", value(steps_.job), value(steps_.step));
      return;
    }
    for (const model::Launcher& launcher : model::launchers()) {
      if (launcher.rank.empty() || !launcher.daemon.empty() || !launcher.store_port.empty() ||
          number(launcher.rank) < 0)
        continue;
      identity.rank = number(launcher.rank).value_or(-1);
      identity.world_size = number(launcher.world_size).value_or(0);
      identity.ranks_on_node = set_within({launcher.rank}) ? number(launcher.ranks_on_node).value_or(0) : 0;
      identity.part.world = name_of_world(launcher);
      return;
    }
  }

  const Newcomer& process_;
  const link::Watch& watch_;
  const std::string& host_;
  const model::Launcher& steps_ = model::launcher_of(Farm::steps);
  Identified result_;
};

}  // namespace

std::string program_name(const std::string& name, const Command& command) {
  // A process may set its title, and with that its name, to any text. Only the first word of that names it.
  const auto first_word = [](std::string_view text) {
    return std::string(text.substr(0, text.find_first_of(" \t\n=")));
  };
  if (command.empty()) return first_word(name);
  // Its own name, `starter`, could be any program's.
  if (model::starts_with_any(command[0], {"Apptainer runtime parent", "Singularity runtime parent"}))
    return "container-runtime";
  const std::string_view first = model::base_name(command[0]);
  const std::string_view letters = letters_for_no_script(first);
  // The kernel keeps 15 letters of the name.
  const bool is_its_file = first.starts_with(name);
  if (letters.empty() && is_its_file && model::contains(command[0], "/")) return std::string(first);
  if (letters.empty()) return first_word(is_its_file ? first : name);
  for (size_t at = 1; at < command.size() && command[at] != "-"; ++at) {
    const std::string& word = command[at];
    if (!word.starts_with('-')) {
      if (!is_an_options_value(command, at)) return std::string(model::base_name(word));
    } else if (!word.starts_with("--") && word.find_first_of(letters) != std::string::npos) {
      break;
    }
  }
  // PyTorch renames its threads, the main one too.
  return first_word(name.starts_with("pt_") ? first : name);
}

Identified identify(const Newcomer& process, const link::Watch& watch, const std::string& host) {
  return Identifier(process, watch, host).run();
}

}  // namespace hangdog::agent
