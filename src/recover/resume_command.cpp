#include "recover/resume_command.hpp"

#include <re2/re2.h>

#include "model/text.hpp"

namespace hangdog::recover {
namespace {

constexpr std::string_view mark = "{checkpoint}";

// Follows the shell's quoting, to know how a variable must be written to give exactly its value. Where it is misled,
// the path is split into words, but never run.
class Rewriter {
 public:
  explicit Rewriter(std::string_view command) : rest_(command) {
    while (!rest_.empty()) step();
  }

  std::string text;
  bool is_inside_text = false;   // some mark is part of a longer quoted text or a here-document
  bool is_out_of_reach = false;  // or of a here-document in which nothing is expanded

 private:
  void take(size_t count) {
    text += rest_.substr(0, count);
    rest_.remove_prefix(std::min(count, rest_.size()));
  }

  void put_variable(std::string_view before, std::string_view after) {
    text.append(before).append("${hangdog_checkpoint}").append(after);
    rest_.remove_prefix(mark.size());
  }

  void take_here_documents() {
    for (const auto& [end, is_quoted] : std::exchange(documents_, {})) {
      while (!rest_.empty() && model::trim(rest_.substr(0, rest_.find('\n'))) != end) {
        while (!rest_.empty() && rest_[0] != '\n') {
          is_inside_text |= rest_.starts_with(mark);
          is_out_of_reach |= is_quoted && rest_.starts_with(mark);
          rest_.starts_with(mark) ? put_variable("", "") : take(1);
        }
        take(1);
      }
      take(end.size() + 1);
    }
  }

  void step() {
    static const RE2 here_document(R"(<<-?\s*(['"\\]?)(\w+)['"]?)");
    const char letter = rest_[0];
    const char inner = open_.back();
    const bool is_quoted = inner == '\'' || inner == '"';
    std::string quote;
    std::string end;
    re2::StringPiece after(rest_.data(), rest_.size());
    if (rest_.starts_with(mark)) {
      is_inside_text |= is_quoted && (text.back() != inner || !rest_.substr(mark.size()).starts_with(inner));
      put_variable(inner == '\'' ? "'\"" : inner == '"' ? "" : "\"", inner == '\'' ? "\"'" : inner == '"' ? "" : "\"");
    } else if (!is_quoted && letter == '#' &&
               (text.empty() || model::contains(" \t\n;&|(", text.substr(text.size() - 1)))) {
      take(rest_.find('\n'));
    } else if (!is_quoted && letter == '<' && RE2::Consume(&after, here_document, &quote, &end)) {
      documents_.emplace_back(end, !quote.empty());
      take(rest_.size() - after.size());
    } else {
      if (letter == inner && open_.size() > 1) {
        open_.pop_back();
      } else if (inner != '\'' && (letter == '"' || letter == '`' || (letter == '\'' && inner != '"'))) {
        open_ += letter;
      } else if (inner != '\'' && letter == '(' && (inner != '"' || text.ends_with('$'))) {
        open_ += ')';
      }
      take(letter == '\\' && inner != '\'' ? 2 : 1);
      if (letter == '\n' && !is_quoted) take_here_documents();
    }
  }

  std::string_view rest_;
  std::string open_ = " ";  // the marks that will close each quote or substitution that we are in
  std::vector<std::pair<std::string, bool>>
      documents_;  // that begin on the next line: the last word, and if it is quoted
};

}  // namespace

std::vector<std::string> resume_command(std::string_view command, const std::string& path) {
  static const RE2 reads_its_arguments_as_code(R"(\b(eval|ssh|su|parallel|watch)\s)");
  static const RE2 runs_an_interpreter(
      R"(\b((ba|da|z|k|t?c)?sh|python[\d.]*|perl|Rscript|julia)\b\s*(-\w*[cse]\b|-?\s*<<|$|\n))");
  std::string text(command);
  if (model::shell_quoted(path) == path) {
    for (size_t at = 0; (at = text.find(mark, at)) != std::string::npos; at += path.size())
      text.replace(at, mark.size(), path);
    return {"/bin/sh", "-c", text};
  }
  const Rewriter rewritten(command);
  const bool could_be_run = path.find_first_of("$`;&|<>()\\'\"\n") != std::string::npos;
  const bool is_read_again = RE2::PartialMatch(text, reads_its_arguments_as_code) ||
                             (rewritten.is_inside_text && RE2::PartialMatch(text, runs_an_interpreter));
  if (rewritten.is_out_of_reach || (could_be_run && is_read_again)) return {};
  return {"/bin/sh", "-c", "hangdog_checkpoint=$1; shift; " + rewritten.text, "/bin/sh", path};
}

}  // namespace hangdog::recover
