#include "recover/lammps/resuming.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "model/text.hpp"
#include "recover/lammps/commands.hpp"
#include "recover/lammps/outputs.hpp"

namespace hangdog::recover::lammps {
namespace {

using Kind = LineEdit::Kind;

struct InTheWay {
  const Command& command;
  std::string_view why;
};

// "melt.dcd" becomes "melt.from$(step).dcd", since LAMMPS goes by the ending.
std::string name_for_one_attempt(std::string name) {
  const size_t dot = name.rfind('.');
  const bool has_an_ending = dot != std::string::npos && dot > 0 && name.find_first_of("/)", dot) == std::string::npos;
  return name.insert(has_an_ending ? dot : name.size(), mark_of_an_attempt);
}

class Planner {
 public:
  Planner(const LaunchLine& line, const std::vector<Command>& commands, const Command& last_run)
      : line_(line), commands_(commands), last_run_(last_run) {
    for (const Command& command : before_the_last_run()) {
      if (command[0] == "restart") checkpoint_interval_ = model::to_number<int64_t>(command[1]);
    }
  }

  Resuming plan() {
    const std::string log = log_of(line_, commands_);
    const bool names_its_log =
        std::ranges::any_of(before_the_last_run(), [](const Command& one) { return one[0] == "log"; });
    if (!log.empty() && !names_its_log) result_.edits.push_back({Kind::insert_before, 1, 1, "log " + log + " append"});
    for (const Command& command : commands_) {
      const Role role = role_of(command);
      if (role == Role::unknown) throw InTheWay{command, "hangdog does not know what it would do after a restart"};
      if (&command < &last_run_) consider(command, role);
      if (&command == &last_run_) finish_the_run();
      if (&command > &last_run_ && role == Role::runs)
        throw InTheWay{command, "hangdog can tell how to resume only the last stage of an input"};
    }
    return std::move(result_);
  }

 private:
  std::span<const Command> before_the_last_run() const { return {commands_.data(), &last_run_}; }

  // Whether one of these commands, with the same id, comes between it and the last run.
  bool is_followed_by(const Command& command, std::string_view name, std::string_view keyword = "") const {
    return std::any_of(&command + 1, &last_run_, [&](const Command& later) {
      return later[0] == name && later[1] == command[1] && (keyword.empty() || later.find(keyword, 2));
    });
  }

  void edit(const Command& command, Kind kind, std::string text = "") {
    if (command.is_included) throw InTheWay{command, "it would have to change, and is in an included file"};
    LineEdit* previous = result_.edits.empty() ? nullptr : &result_.edits.back();
    if (kind == Kind::remove && previous != nullptr && previous->kind == kind && last_edited_ + 1 == &command) {
      previous->last = command.last_line;
    } else {
      result_.edits.push_back({kind, command.first_line, command.last_line, std::move(text)});
    }
    last_edited_ = &command;
  }

  void consider(const Command& command, Role role) {
    if (role == Role::makes_the_box && !has_a_box_) return read_the_checkpoint(command);
    if (role == Role::setting && !is_of_an_earlier_stage(command)) return keep(command);
    if (role == Role::runs) count_the_steps(command);
    if (command[0] == "reset_timestep") first_step_ = model::to_number<int64_t>(command[1]);
    if (command[0] == "write_restart") result_.early_checkpoints.push_back(command.words.back());
    const bool changes_state = role == Role::changes_state || role == Role::runs;
    if (changes_state && std::ranges::count(result_.removed, command[0]) == 0) result_.removed.push_back(command[0]);
    edit(command, Kind::remove);
  }

  // A dump or a fix that is gone by the last run, and the lines that change or end it. It would empty its file.
  bool is_of_an_earlier_stage(const Command& command) const {
    const std::string& name = command[0];
    if (name == "undump" || name == "unfix") return true;
    return (name.starts_with("dump") && is_followed_by(command, "undump")) ||
           (name.starts_with("fix") && is_followed_by(command, "unfix"));
  }

  void read_the_checkpoint(const Command& command) {
    has_a_box_ = true;
    if (command[0] == "read_restart") {
      result_.starts_from = path_from(line_.folder, command[1]);
      first_step_ = step_of_checkpoint(result_.starts_from);
    }
    const std::string lines = "read_restart ${checkpoint}";
    if (command.text() == lines) return;
    // A restart file drops a pair style whose coefficients it does not hold. It holds those of the lj styles.
    const bool has_coefficients =
        std::any_of(&command, &last_run_, [](const Command& one) { return one[0] == "pair_coeff"; });
    std::string styles;
    for (const Command& earlier : std::span(commands_.data(), &command)) {
      if (earlier[0] == "pair_style") styles = earlier[1].starts_with("lj/") ? "" : "\n" + earlier.text();
      if (earlier[0] == "pair_modify" && !styles.empty()) styles += "\n" + earlier.text();
    }
    edit(command, Kind::replace, has_coefficients ? lines + styles : lines);
  }

  void count_the_steps(const Command& run) {
    if (writes_checkpoints_)
      throw InTheWay{
          run, "checkpoints are written in more than one stage. Move the `restart` line to just before the last `run`"};
    const auto steps = run[0] == "run" ? model::to_number<int64_t>(run[1]) : std::nullopt;
    first_step_ = run.find("upto") ? steps : steps && first_step_ ? std::optional(*first_step_ + *steps) : std::nullopt;
  }

  void keep(const Command& command) {
    const std::string& name = command[0];
    if (command.freezes_state)
      throw InTheWay{command, "it takes a value from the simulation, which would be another after a restart"};
    const bool is_in_use = name == "fix" || (name == "compute" && !is_followed_by(command, "uncompute"));
    if (is_in_use && !survives_a_restart(command, checkpoint_interval_))
      throw InTheWay{command, "hangdog does not know that it goes on as it was after a restart"};
    if (is_inexact(command))
      result_.caveat =
          fmt::format("LAMMPS does not restore {} exactly, so the atoms take other paths, with the same averages.",
                      command.place());
    if (name == "restart") writes_checkpoints_ = command[1] != "0";
    if (name == "thermo_modify" && command.find("flush")) flushes_ = true;
    if (name == "thermo_style") flushes_ = false;
    if (name == "log" && command[1] != "none" && command[2] != "append")
      edit(command, Kind::replace, command.text() + " append");
    if (const auto file = name == "fix" ? command.find("file", 4) : std::nullopt)
      give_a_file_of_its_own(command, *file + 1);
    if (name != "dump" || model::contains(command[5], "*")) return;
    if (frame_start_of(command).empty()) return give_a_file_of_its_own(command, 5);
    if (!is_followed_by(command, "dump_modify", "append"))
      edit(command, Kind::insert_after, fmt::format("dump_modify {} append yes", command.words[1]));
  }

  void give_a_file_of_its_own(const Command& command, size_t at) {
    if (at >= command.words.size() || model::contains(command.words[at], mark_of_an_attempt)) return;
    if (command.words[at].ends_with('"') || command.words[at].ends_with('\''))
      throw InTheWay{command, "its file would be written anew"};
    std::vector<std::string> words = command.words;
    words[at] = name_for_one_attempt(words[at]);
    edit(command, Kind::replace, model::join(words, " "));
  }

  // With start and stop, what changes in the course of the run, such as a temperature, goes on from where it was.
  void finish_the_run() {
    const Command& run = last_run_;
    if (!has_a_box_ || run.freezes_state || run.find("every") || run.find("pre"))
      throw InTheWay{run, "hangdog cannot tell how to go on with it"};
    if (run.find("upto") && run.find("start")) return;
    const auto steps = model::to_number<int64_t>(run[1]);
    const bool gives_its_end = run.find("upto") || first_step_ == 0;
    if (!first_step_ || (!steps && !gives_its_end))
      throw InTheWay{run, "hangdog cannot tell at which step it ends. Put `reset_timestep 0` before it"};
    std::vector<std::string> words = run.words;
    if (!gives_its_end) words.at(1) = std::to_string(*first_step_ + *steps);
    if (!run.find("upto")) words.insert(words.begin() + 2, "upto");
    if (!run.find("start")) words.insert(words.end(), {"start", std::to_string(*first_step_)});
    if (!run.find("stop")) words.insert(words.end(), {"stop", std::string(words[1])});
    edit(run, Kind::replace, (flushes_ ? "" : "thermo_modify flush yes\n") + model::join(words, " "));
  }

  const LaunchLine& line_;
  const std::vector<Command>& commands_;
  const Command& last_run_;
  std::optional<int64_t> checkpoint_interval_;
  std::optional<int64_t> first_step_ = 0;  // of the next run, if known
  bool writes_checkpoints_ = false;
  bool flushes_ = false;
  bool has_a_box_ = false;
  const Command* last_edited_ = nullptr;
  Resuming result_;
};

}  // namespace

Resuming how_to_resume(const LaunchLine& line, const std::vector<Command>& commands) {
  const auto is_a_run = [](const Command& command) { return command[0] == "run" && command.words.size() > 1; };
  const auto last_run = std::find_if(commands.rbegin(), commands.rend(), is_a_run);
  if (last_run == commands.rend())
    return {.obstacle = "hangdog finds no `run` in the input, so it cannot tell how to resume it."};
  try {
    return Planner(line, commands, *last_run).plan();
  } catch (const InTheWay& obstacle) {
    return {.obstacle = fmt::format("{} is in the way of resuming: {}.", model::capitalised(obstacle.command.place()),
                                    obstacle.why)};
  }
}

std::string fault_of_resuming_input(const std::vector<Command>& commands) {
  const auto branches = [](const Command& command) { return model::is_one_of(command[0], {"if", "jump"}); };
  auto command = std::ranges::find_if(commands, [](const Command& one) { return one[0] == "read_restart"; });
  if (std::ranges::any_of(commands, branches)) return "";
  for (; command != commands.end(); ++command) {
    const Command& one = *command;
    const bool sets_velocities = one[0] == "velocity" && model::is_one_of(one[2], {"create", "ramp", "scale"});
    if (sets_velocities || model::is_one_of(one[0], {"create_atoms", "displace_atoms", "replicate", "reset_timestep"}))
      return fmt::format("{} would change the state that it has read from the checkpoint. Delete that line.",
                         model::capitalised(one.place()));
    if (one[0] != "run" || one[1] == "0") continue;
    const bool runs_too_far = !one.find("upto") && model::to_number<int64_t>(one[1]);
    return runs_too_far
               ? fmt::format("{} would take all those steps once more. Add `upto`.", model::capitalised(one.place()))
               : "";
  }
  return "";
}

std::vector<std::string> resuming_arguments(const LaunchLine& line, const std::string& copy,
                                            const std::string& checkpoint) {
  // The copy opens the log, to append to it.
  std::vector<std::string> arguments{"-log", "none", "-in", copy, "-var", "checkpoint", checkpoint};
  for (size_t at = 0; at < line.arguments.size(); ++at) {
    const std::string& word = line.arguments[at];
    if (model::is_one_of(word, {"-in", "-i", "-log", "-l"})) {
      ++at;
    } else if (model::is_one_of(word, {"-var", "-v"}) && at + 1 < line.arguments.size() &&
               line.arguments[at + 1] == "checkpoint") {
      at += 2;
    } else {
      arguments.push_back(word);
    }
  }
  return arguments;
}

}  // namespace hangdog::recover::lammps
