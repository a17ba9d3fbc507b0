#include "recover/lammps/input.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "model/text.hpp"
#include "recover/whole.hpp"

namespace hangdog::recover::lammps {
namespace {

constexpr size_t longest_input = size_t{4} << 20;
constexpr int deepest_include = 4;

// Up to its comment. Quotes and $(...) keep their spaces.
std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words{""};
  char quote = 0;
  int depth = 0;
  for (const char letter : line) {
    if (quote == 0 && letter == '#') break;
    if (quote == 0 && depth == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      words.emplace_back();
      continue;
    }
    if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (quote == 0 && letter == '(' && (depth > 0 || words.back().ends_with('$'))) {
      ++depth;
    } else if (quote == 0 && letter == ')' && depth > 0) {
      --depth;
    }
    words.back() += letter;
  }
  std::erase(words, "");
  return words;
}

class InputReader {
 public:
  explicit InputReader(const LaunchLine& line) : folder_(line.folder) {
    const auto& arguments = line.arguments;
    for (size_t at = 0; at + 2 < arguments.size(); ++at) {
      if (!model::is_one_of(arguments[at], {"-var", "-v"})) continue;
      known_[arguments[at + 1]] = arguments[at + 2];
      constants_.insert(arguments[at + 1]);
    }
  }

  // False if there is nothing to read.
  bool read(const std::string& name, int depth) {
    const std::string text = bytes_at(path_from(folder_, name), 0, longest_input);
    Command command{.file = name, .is_included = depth > 0};
    std::string joined;
    for (const std::string_view raw : model::split(text, '\n')) {
      ++command.last_line;
      if (joined.empty()) command.first_line = command.last_line;
      joined += model::trim(raw);
      if (joined.ends_with('&')) {
        joined.back() = ' ';
        continue;
      }
      command.words = words_of(std::exchange(joined, ""));
      if (!command.words.empty()) add(command, depth);
    }
    return !text.empty();
  }

  std::vector<Command> commands;

 private:
  void add(Command command, int depth) {
    for (const std::string& word : command.words) command.values.push_back(value_of(word, command.freezes_state));
    if (command[0] == "variable") define(command);
    if (command[0] == "include" && depth < deepest_include && read(command[1], depth + 1)) return;
    commands.push_back(std::move(command));
  }

  bool is_constant(const std::string& formula) const {
    static const RE2 name(R"(\b([A-Za-z_]\w*))", RE2::Latin1);
    re2::StringPiece rest(formula);
    for (std::string word; RE2::FindAndConsume(&rest, name, &word);) {
      const bool is_mathematics = model::is_one_of(word, {"PI", "sqrt", "exp", "ln", "log", "abs", "sin", "cos", "tan",
                                                          "ceil", "floor", "round", "xlat", "ylat", "zlat", "dt"});
      if (!is_mathematics && !constants_.contains(word.starts_with("v_") ? word.substr(2) : word)) return false;
    }
    return true;
  }

  // LAMMPS puts no variables into text in quotes.
  std::string value_of(const std::string& word, bool& freezes_state) const {
    if (word.size() > 1 && model::contains("\"'", word.substr(0, 1))) return word.substr(1, word.size() - 2);
    static const RE2 reference(R"(([^$]*)(\$\{(\w+)\}|\$\(([^$:]*)(?::[^)]*)?\)|\$(\w)))", RE2::Latin1);
    std::string value;
    re2::StringPiece rest(word);
    for (std::string before, whole, name, formula, letter;
         RE2::Consume(&rest, reference, &before, &whole, &name, &formula, &letter);) {
      name += letter;
      const bool is_fixed = name.empty() ? is_constant(formula) : constants_.contains(name);
      freezes_state |= !is_fixed && !model::contains(word, mark_of_an_attempt);
      value += before + (known_.contains(name) ? known_.at(name) : whole);
    }
    return value.append(rest.data(), rest.size());
  }

  void define(const Command& command) {
    const std::string& name = command[1];
    const std::string& style = command[2];
    // An index keeps its first value, which may be the command line's.
    if (style == "index" && constants_.contains(name)) return;
    known_.erase(name);
    constants_.erase(name);
    const bool is_text = model::is_one_of(style, {"index", "string"});
    if (command.freezes_state || (!is_text && style != "getenv" && !(style == "equal" && is_constant(command[3]))))
      return;
    constants_.insert(name);
    if (is_text || model::to_number<int64_t>(command[3])) known_[name] = command[3];
  }

  std::string folder_;
  std::set<std::string> constants_;
  std::map<std::string, std::string> known_;  // the values of those, where no arithmetic is needed
};

}  // namespace

const std::string& Command::operator[](size_t at) const {
  static const std::string none;
  return at < values.size() ? values[at] : none;
}

std::optional<size_t> Command::find(std::string_view keyword, size_t from) const {
  for (size_t at = from; at < values.size(); ++at) {
    if (values[at] == keyword) return at;
  }
  return std::nullopt;
}

std::string Command::text() const { return model::join(words, " "); }

std::string Command::place() const {
  return fmt::format("line {} of {} (`{}`)", first_line, file, model::shortened(text(), 80));
}

std::vector<Command> read_input(const LaunchLine& line, const std::string& name) {
  InputReader reader(line);
  reader.read(name, 0);
  return std::move(reader.commands);
}

}  // namespace hangdog::recover::lammps
