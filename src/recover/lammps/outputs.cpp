#include "recover/lammps/outputs.hpp"

#include <array>
#include <cstring>

#include "model/text.hpp"
#include "recover/values.hpp"
#include "recover/whole.hpp"

namespace hangdog::recover::lammps {
namespace {

std::string row_start_of(const std::vector<Command>& commands) {
  bool begins_with_the_step = true;
  for (const Command& command : commands) {
    if (command[0] == "thermo_style") begins_with_the_step = command[1] != "custom" || command[2] == "step";
  }
  return begins_with_the_step ? R"(^(?:-+ Step +(\d+) |[ \t]*(\d+)(?:[ \t]+[-+.\de]+)+[ \t]*$))" : "";
}

}  // namespace

std::optional<int64_t> step_of_checkpoint(const std::string& path) {
  // After a mark and two numbers come fields, each with a number that says which it is.
  constexpr size_t first_field = 24;
  enum Field : int32_t { version = 0, units = 4, step = 5 };
  const std::string header = bytes_at(path, 0, 512);
  for (size_t at = first_field; at + 12 <= header.size();) {
    std::array<int32_t, 2> field{};
    std::memcpy(field.data(), &header[at], sizeof field);
    if (int64_t value = 0; field[0] == step) {
      std::memcpy(&value, &header[at + 4], sizeof value);
      return value;
    }
    const bool is_text = field[0] == version || field[0] == units;
    at += sizeof field + (is_text ? static_cast<uint32_t>(field[1]) : 0);
  }
  return std::nullopt;
}

std::string frame_start_of(const Command& dump) {
  const std::string& file = dump[5];
  const bool is_text = !file.ends_with(".gz") && !file.ends_with(".zst") && !file.ends_with("bin");
  if (!is_text || model::contains_any(file, {"$", "*", "%"})) return "";
  if (dump[3] == "xyz") return R"(^\d+\n ?Atoms\. Timestep: (\d+))";
  return model::is_one_of(dump[3], {"atom", "custom", "local"}) ? R"(^(?:ITEM: TIME\n.*\n)?ITEM: TIMESTEP\n(\d+)\n)"
                                                                : "";
}

std::string log_of(const LaunchLine& line, const std::vector<Command>& commands) {
  std::string log = "log.lammps";
  for (size_t at = 0; at + 1 < line.arguments.size(); ++at) {
    if (model::is_one_of(line.arguments[at], {"-log", "-l"})) log = line.arguments[at + 1];
  }
  std::string of_the_run = log;
  for (const Command& command : commands) {
    if (command[0] == "log") log = command[1];
    if (command[0] == "run") of_the_run = log;
  }
  return of_the_run == "none" ? "" : of_the_run;
}

std::vector<AppendRule> stepwise_outputs(const LaunchLine& line, const std::vector<Command>& commands) {
  std::vector<AppendRule> outputs;
  const auto add = [&](const std::string& file, const std::string& start) {
    if (!file.empty() && !start.empty()) outputs.push_back({{glob_escaped(path_from(line.folder, file))}, start});
  };
  add(log_of(line, commands), row_start_of(commands));
  for (const Command& command : commands) {
    if (command[0] == "dump") add(command[5], frame_start_of(command));
  }
  return outputs;
}

}  // namespace hangdog::recover::lammps
