#include "probe/output.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::probe {
namespace {

bool tells_of_an_error(std::string_view line) {
  static const RE2 pattern(
      R"(\b[A-Z]\w*(Error|Exception)\b|(?i:\b(error|fatal)( in\b|:|\]|!| termination))|\b(ERROR|FATAL)\b|)"
      R"(Assertion .* failed|Segmentation fault|terminate called|what\(\):|(?i:out of memory|cannot (open|allocate|read))|)"
      R"(No such file or directory|No space left|quota exceeded|step creation (temporarily|still) disabled|\bKilled\b)");
  // "error: 1.2e-9" is a residual.
  static const RE2 measurement(R"((?i)error\W+[-+]?[0-9]*\.[0-9])");
  return RE2::PartialMatch(line, pattern) && !RE2::PartialMatch(line, measurement);
}

}  // namespace

std::vector<std::string> last_error_in(std::string_view end_of_output) {
  constexpr size_t most_lines_after = 60;
  constexpr size_t most_lines_quoted = 5;
  static const RE2 colour(R"(\x1b\[[0-9;]*[A-Za-z])");
  std::vector<std::string> lines;
  for (auto line : model::split(end_of_output, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.starts_with("hangdog: ") || model::trim(line).empty()) continue;
    lines.push_back(model::shortened(line.substr(line.rfind('\r') + 1), 400));
    RE2::GlobalReplace(&lines.back(), colour, "");
  }
  const auto horizon = lines.rbegin() + std::min(lines.size(), most_lines_after);
  const auto traceback = std::find_if(lines.rbegin(), horizon, [](const auto& line) {
    return model::contains(line, "Traceback (most recent call last)");
  });
  if (traceback != horizon) {
    // Its frames are indented, and the exception after them is not.
    const size_t margin = traceback->find("Traceback");
    const auto first = traceback.base();
    auto last =
        std::find_if(first, lines.end(), [&](const auto& line) { return line.size() > margin && line[margin] != ' '; });
    if (last != lines.end()) ++last;
    std::vector<std::string> quoted{*traceback};
    quoted.insert(quoted.end(), last - std::min<ptrdiff_t>(last - first, most_lines_quoted - 1), last);
    return quoted;
  }
  const auto last = std::find_if(lines.rbegin(), horizon, tells_of_an_error);
  if (last == horizon) return {};
  const auto before = std::find_if_not(last, last + std::min<ptrdiff_t>(lines.rend() - last, 3), tells_of_an_error);
  // "Fatal error:" says what it is on the next line.
  const bool goes_on = last != lines.rbegin() && model::trim(*last).ends_with(':');
  return {before.base(), last.base() + (goes_on ? 1 : 0)};
}

std::vector<std::pair<model::Rank, model::Place>> exceptions_of_ranks_in(std::string_view end_of_output) {
  static const RE2 frame_line(R"re(\[rank(\d+)\]: +File "(.*)", line (\d+), in (\S+))re");
  std::map<model::Rank, model::Place> places;
  for (const auto line : model::split(end_of_output, '\n')) {
    model::Rank rank = 0;
    model::Frame frame{.python = true};
    if (RE2::PartialMatch(line, frame_line, &rank, &frame.place.file, &frame.place.line, &frame.place.function) &&
        model::is_users_python(frame))
      places[rank] = std::move(frame.place);
  }
  return {places.begin(), places.end()};
}

std::vector<std::string> repeated_lines_in(std::string_view end_of_output) {
  constexpr size_t longest_block = 24;
  constexpr size_t least_rounds = 4;
  constexpr size_t least_lines = 8;
  auto lines =
      model::split(end_of_output.substr(end_of_output.size() - std::min(end_of_output.size(), repeats_horizon)), '\n');
  // A row of dots grows, and that is no repetition.
  if (const std::string_view unfinished = lines.back();
      std::none_of(lines.begin(), lines.end() - 1, [&](auto line) { return line.starts_with(unfinished); }))
    return {};
  lines.pop_back();
  std::erase_if(lines, [](auto line) { return model::trim(line).empty() || line.starts_with("hangdog: "); });
  // Several ranks may print the block at once, so its order is not asked for: only that each line keeps coming.
  std::map<std::string_view, size_t> counts;
  for (auto line = lines.rbegin(); line != lines.rend() && counts.size() <= longest_block; ++line) {
    ++counts[*line];
    if (static_cast<size_t>(line - lines.rbegin()) + 1 < least_lines ||
        std::ranges::any_of(counts, [](const auto& entry) { return entry.second < least_rounds; }))
      continue;
    std::vector<std::string> block;
    for (auto at = line.base() - 1; at != lines.end(); ++at) {
      if (counts.erase(*at) > 0) block.push_back(model::shortened(*at, 400));
    }
    return block;
  }
  return {};
}

std::string ProgressPattern::value() const {
  return recent_.empty() ? "" : model::printable(model::shortened(recent_.back(), 80));
}

ProgressPattern::ProgressPattern(const std::string& pattern) : pattern_(std::make_shared<RE2>(pattern, RE2::Quiet)) {
  if (!pattern_->ok()) throw std::invalid_argument(pattern_->error());
  RE2::Options options(RE2::Quiet);
  options.set_never_nl(true);
  if (!model::contains_any(pattern, {R"(\A)", R"(\z)", "(?-"}))
    across_lines_ = std::make_shared<RE2>("(?m)" + pattern, options);
}

bool ProgressPattern::is_new_in(std::string_view line) {
  // Several, since ranks that are stuck at different steps may print in turn. Few, since a count may start again.
  constexpr size_t remembered = 8;
  const int group = std::min(1, pattern_->NumberOfCapturingGroups());
  re2::StringPiece match[2];
  if (line.starts_with("hangdog: ") || !pattern_->Match(line, 0, line.size(), RE2::UNANCHORED, match, group + 1)) {
    return false;
  }
  matched_ = true;
  const std::string value(match[group]);
  if (std::find(recent_.begin(), recent_.end(), value) != recent_.end()) return false;
  recent_.push_back(value);
  if (recent_.size() > remembered) recent_.pop_front();
  return true;
}

std::optional<ProgressPattern::Match> ProgressPattern::next_match(std::string_view& lines) const {
  re2::StringPiece match(lines.data(), 0);
  if (lines.empty() || (across_lines_ && !across_lines_->Match(lines, 0, lines.size() - 1, RE2::UNANCHORED, &match, 1)))
    return std::nullopt;
  const size_t at = match.data() - lines.data();
  const size_t start = lines.substr(0, at).rfind('\n') + 1;
  const size_t end = lines.find('\n', at);
  const std::string_view line = lines.substr(start, end - start);
  lines.remove_prefix(end + 1);
  return Match{line, across_lines_ ? std::string_view(match.data(), match.size()) : line};
}

bool ProgressPattern::is_new_in_lines(std::string_view lines) {
  // Once one value is new, only the last ones matter. Where they come thick, they are in so many bytes.
  constexpr size_t tail_bytes = 2048;
  bool advanced = false;
  std::optional<std::string_view> known;
  while (const auto match = next_match(lines)) {
    if (match->line.starts_with("hangdog: ") || std::exchange(known, match->text) == match->text) continue;
    if (!is_new_in(match->line) || std::exchange(advanced, true) || lines.size() <= tail_bytes) continue;
    const std::string_view tail = lines.substr(lines.find('\n', lines.size() - tail_bytes) + 1);
    if (std::string_view rest = tail; !model::contains(tail, "hangdog: ") && across_lines_ && next_match(rest))
      lines = tail;
  }
  return advanced;
}

bool ProgressPattern::advances_in_line(std::string_view line) {
  const bool advanced = advances(line);
  unfinished_line_.clear();
  return advanced;
}

bool ProgressPattern::advances(std::string_view bytes) {
  constexpr size_t longest_line = 4096;
  matched_ = false;
  unfinished_line_ += bytes;
  for (size_t at = 0; (at = unfinished_line_.find('\r', at)) != std::string::npos;) unfinished_line_[at] = '\n';
  std::string_view rest = unfinished_line_;
  const size_t whole = rest.rfind('\n') + 1;
  bool advanced = is_new_in_lines(rest.substr(0, whole));
  rest.remove_prefix(whole);
  // A progress bar may never end its line, and redraws it after an escape code instead.
  if (const size_t redraw = rest.rfind('\x1b'); redraw != std::string_view::npos) {
    advanced |= is_new_in(rest.substr(0, redraw));
    rest.remove_prefix(redraw);
  }
  // So may a row of steps. A match that reaches the end may not be whole yet.
  for (re2::StringPiece match;
       !rest.starts_with("hangdog: ") && pattern_->Match(rest, 0, rest.size(), RE2::UNANCHORED, &match, 1);) {
    const size_t end = match.data() + match.size() - rest.data();
    if (match.empty() || end == rest.size()) break;
    advanced |= is_new_in(rest);
    rest.remove_prefix(end);
  }
  if (rest.size() > longest_line) {
    advanced |= is_new_in(rest);
    rest = {};
  }
  unfinished_line_ = std::string(rest);
  return advanced;
}

}  // namespace hangdog::probe
