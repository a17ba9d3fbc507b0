#include "recover/launch_line.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "model/text.hpp"

namespace hangdog::recover {
namespace {

using Words = std::vector<std::string>;

bool name_matches(const std::string& word, const RE2& expression) {
  return RE2::FullMatch(std::string(model::base_name(word)), expression);
}

// Options of srun and mpirun whose value may happen to be a program's name.
bool takes_a_name(std::string_view option) {
  return model::is_one_of(option, {"-J", "--job-name", "-o", "--output", "-e", "--error", "-p", "--partition", "-A",
                                   "--account", "-w", "--nodelist", "-H", "-host", "--host", "--comment", "-x"});
}

bool sets_the_folder(std::string_view option) {
  return model::is_one_of(option, {"-D", "--chdir", "-wdir", "--wdir", "-wd", "--wd"});
}

}  // namespace

std::string path_from(const std::string& folder, const std::string& path) {
  if (path.starts_with("./")) return path_from(folder, path.substr(2));
  return path.starts_with('/') ? path : folder + "/" + path;
}

std::optional<LaunchLine> find_program(const Recipe& recipe, const Words& command, const std::string& folder) {
  static const RE2 launcher(
      R"((srun|mpirun|mpiexec|orterun|prterun|aprun|jsrun|ibrun|charmrun|flux|env|time|timeout|nice|nohup|stdbuf|numactl|taskset|singularity|apptainer|shifter|python)[\w.-]*)");
  const RE2 program(recipe.program);
  const RE2 required(recipe.required);
  LaunchLine line{.folder = folder};
  for (size_t at = 0; at < command.size(); ++at) {
    const std::string& word = command[at];
    if (at > 0 && sets_the_folder(command[at - 1])) {
      line.folder = path_from(folder, word);
    } else if (const size_t equals = word.find('='); equals != std::string::npos) {
      if (sets_the_folder(word.substr(0, equals))) line.folder = path_from(folder, word.substr(equals + 1));
    } else if (name_matches(word, program) && (at == 0 || !takes_a_name(command[at - 1]))) {
      const auto meets = [&](const std::string& other) { return name_matches(other, required); };
      if (!recipe.required.empty() && std::none_of(command.begin() + at, command.end(), meets)) return std::nullopt;
      line.launcher.assign(command.begin(), command.begin() + at + 1);
      line.arguments.assign(command.begin() + at + 1, command.end());
      return line;
    } else if (word.ends_with(".py") || (at == 0 && !name_matches(word, launcher))) {
      break;  // what follows are the arguments of another program
    }
  }
  return std::nullopt;
}

bool has_option(const LaunchLine& line, const std::string& option) {
  return std::ranges::any_of(line.arguments,
                             [&](const std::string& word) { return word == option || word.starts_with(option + "="); });
}

}  // namespace hangdog::recover
