#include "logs/last_words.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <span>

#include "model/text.hpp"

namespace hangdog::logs {
namespace {

using KeptLines = std::span<const KeptLine>;

constexpr size_t most_lines_quoted = 6;

// A measured error, a count of none, a warning, and what launchers say of their own.
bool is_harmless(const KeptLine& line) {
  static const RE2 harmless(
      R"((?i)error\s*[:=]\s*([-+]?(\d*\.\d|\d+(e|\s*($|[,%])))|none|null)|\b(0|no|without) (errors?|exceptions?)\b|)"
      R"(^[^a-z]*(warn(ing)?|info|debug|note)\b|)"
      R"(\b(?-i:WARN(ING)?|INFO|DEBUG)\b|warning:|^(\[\S+\] ?)?(srun|slurmstepd\S*|sbatch|mpirun|mpiexec\S*|hangdog):|^\[(proxy|mpiexec)\b)",
      RE2::Latin1);
  return RE2::PartialMatch(line.text, harmless);
}

// After another word, as in "Test Error:", an error is mostly a figure.
bool sounds_like_an_error(const KeptLine& line) {
  static const RE2 error(
      R"(\b(ERROR|FATAL|PANIC|ABORT(ED|ING)?|Aborting)\b|\b[A-Z]\w*(Error|Exception)(:|$)|(?i:assertion\b.*\bfail|exception!)|)"
      R"((?i:(^|[^\w\s,]\s*|(fatal|runtime|internal|input|syntax) )(error|fatal|panic)(:|!|\]| in\b| on\b| at\b| termination)))",
      RE2::Latin1);
  return RE2::PartialMatch(line.text, error) && !is_harmless(line);
}

// Many a healthy job says such a thing and goes on.
bool tells_of_a_mishap(const KeptLine& line) {
  static const RE2 mishap(
      R"((?i:\b(cannot|could not|unable to|failed to) \w|[,;.] *(stopping|aborting|exiting|giving up)\b|)"
      R"(\b(diverged|blow-?up|blew up|NaN (detected|encountered|found))\b)|Permission denied|No such file or directory)",
      RE2::Latin1);
  return RE2::PartialMatch(line.text, mishap) && !is_harmless(line);
}

bool sounds_like_a_complaint(const KeptLine& line) {
  static const RE2 complaint(
      R"((?i)\b(stall(ed)?|missing ranks?|waiting (for|on)|retry(ing)?|timed out|not (yet )?(ready|responding|available)|warn(ing)?)\b)",
      RE2::Latin1);
  return RE2::PartialMatch(line.text, complaint) || sounds_like_an_error(line) || tells_of_a_mishap(line);
}

std::string shape_of(const KeptLine& line) {
  static const RE2 numbers(R"([-+]?[0-9][0-9.e+-]*\s*)", RE2::Latin1);
  std::string shape = line.text.substr(0, 400);
  RE2::GlobalReplace(&shape, numbers, "0");
  return shape;
}

// Any other number that changes may count steps of work.
std::string without_times(const KeptLine& line) {
  static const RE2 times(
      R"((?i)\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d([.,]\d+)?|\b(attempt|retry|try)\W+\d+|[\d.]+ ?(ms|s|secs?|seconds|min|minutes)\b)",
      RE2::Latin1);
  std::string text = line.text.substr(0, 400);
  RE2::GlobalReplace(&text, times, "");
  return text;
}

bool is_of_a_backtrace(const KeptLine& line) {
  static const RE2 frame(R"(0x[0-9a-f]|^\s*(\S+: ?)?(at |#\d|File "|from |\W*[Rr]ank \d))", RE2::Latin1);
  return RE2::PartialMatch(line.text, frame);
}

// As the lines of steps do, and those of a backtrace do not.
bool shows_work(KeptLines lines) {
  constexpr int many = 4;
  std::map<std::string, int> counts;
  return std::ranges::any_of(lines, [&](const KeptLine& line) {
    const std::string shape = shape_of(line);
    return model::contains(shape, "0") && !sounds_like_an_error(line) && !is_of_a_backtrace(line) &&
           ++counts[shape] >= many;
  });
}

model::Quote quote_of(const std::string& file, const KeptLine& line) {
  return {file, line.number, model::printable(model::shortened(line.text, 240))};
}

Event event_of(const std::string& file, KeptLines lines, std::string what, const KeptLine& telling) {
  Event event{.kind = Kind::error, .quote = quote_of(file, lines[0]), .what = std::move(what)};
  event.detail = model::printable(model::shortened(telling.text, 160));
  for (const KeptLine& line : lines.subspan(1, std::min(lines.size(), most_lines_quoted) - 1))
    event.context.push_back(quote_of(file, line));
  event.last_line = lines.back().number;
  return event;
}

model::RankSet ranks_named_in(KeptLines lines, const RE2& naming) {
  constexpr int32_t highest_rank = 1 << 24;
  for (const KeptLine& line : lines) {
    std::string list;
    if (!RE2::PartialMatch(line.text, naming, &list)) continue;
    std::erase(list, ' ');
    const auto ranks = model::IdSet::parse(list.substr(0, 2000));
    if (ranks && !ranks->empty() && ranks->ranges.back().second < highest_rank) return *ranks;
  }
  return {};
}

std::optional<Event> repeated_complaint(const std::string& file, KeptLines lines) {
  constexpr size_t longest_block = 16;
  std::vector<std::string> shapes;
  shapes.reserve(lines.size());
  for (const KeptLine& line : lines) shapes.push_back(without_times(line));
  for (size_t length = 1; length <= std::min(longest_block, lines.size() / 2); ++length) {
    size_t start = lines.size() - length;
    while (start > 0 && shapes[start - 1] == shapes[start - 1 + length]) --start;
    const KeptLines block = lines.subspan(start, length);
    const auto telling = std::find_if(block.rbegin(), block.rend(), sounds_like_a_complaint);
    // Two ranks often print the same line.
    if (lines.size() - start < std::max<size_t>(2 * length, 3) || telling == block.rend()) continue;
    static const RE2 time(R"(((?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d))", RE2::Latin1);
    std::string since;
    for (const KeptLine& line : block) {
      if (since.empty()) RE2::PartialMatch(line.text, time, &since);
    }
    Event event =
        event_of(file, block,
                 fmt::format("from line {}{}{} to its end, the log repeats \"{{detail}}\" ({} times)", block[0].number,
                             since.empty() ? "" : ", at " + since + ",",
                             start == 0 && block[0].number > 1 ? " or earlier" : "", (lines.size() - start) / length),
                 *telling);
    static const RE2 missing(R"((?i)\b(?:missing|waiting (?:for|on)) ranks?:? \[?(\d+(?:[,-] ?\d+)*))", RE2::Latin1);
    event.ranks = ranks_named_in(block, missing);
    return event;
  }
  return std::nullopt;
}

// From the first error with no work after it, or else from a mishap in the very last lines. Empty if there is neither.
KeptLines from_the_last_error(KeptLines lines, size_t most_lines_after) {
  constexpr size_t most_after_a_mishap = 2;
  constexpr size_t longest_backtrace = 300;
  size_t length = 0;
  for (size_t counted = 0; length < std::min(lines.size(), longest_backtrace) && counted < most_lines_after; ++length)
    counted += is_of_a_backtrace(lines[lines.size() - 1 - length]) ? 0 : 1;
  const KeptLines end = lines.last(length);
  for (size_t at = 0; at < end.size(); ++at) {
    if (sounds_like_an_error(end[at]) && !shows_work(end.subspan(at + 1))) return end.subspan(at);
  }
  for (size_t left = std::min(end.size(), most_after_a_mishap); left > 0; --left) {
    if (tells_of_a_mishap(end[end.size() - left])) return end.last(left);
  }
  return {};
}

std::optional<Event> last_error(const std::string& file, KeptLines lines, size_t most_lines_after) {
  lines = from_the_last_error(lines, most_lines_after);
  if (lines.empty()) return std::nullopt;
  // Under a banner such as "### ERROR ###", the message itself follows.
  const auto is_a_banner = [](const KeptLine& line) {
    return std::ranges::count_if(line.text, [](unsigned char letter) { return std::isalnum(letter) != 0; }) < 12;
  };
  const KeptLines block = lines.first(std::min(lines.size(), most_lines_quoted));
  auto telling = std::ranges::find_if(block, [&](const KeptLine& line) {
    return !is_a_banner(line) && (sounds_like_an_error(line) || tells_of_a_mishap(line));
  });
  if (telling == block.end()) telling = std::ranges::find_if_not(block, is_a_banner);
  Event event =
      event_of(file, block, "{who} printed an error: \"{detail}\"", telling == block.end() ? block[0] : *telling);
  static const RE2 speaker(R"((?i)(?:(?:^\W*|\bon |\[)(?:rank|processor|PE) |\b(?:rank|proc) ?[:=] ?)(\d+)\b)",
                           RE2::Latin1);
  event.ranks = ranks_named_in(is_a_banner(block[0]) ? block : block.first(1), speaker);
  if (std::string_view text = block[0].text; const auto label = take_label(text)) event.ranks = {*label};
  return event;
}

}  // namespace

void add_last_words(const std::string& file, const std::vector<KeptLine>& last_lines, std::vector<Event>& events) {
  const auto is_the_end = [](const Event& event) {
    return is_failure(event.kind) || is_ending(event.kind) || event.kind == Kind::clean_up;
  };
  const auto end = std::ranges::find_if(events, is_the_end);
  if (std::ranges::count(events, Kind::success, &Event::kind) > 0) return;
  // A failure that says what it is needs nothing before it.
  if (end != events.end() && end->kind <= Kind::declared_dead && end->kind != Kind::abort && end->kind != Kind::crash)
    return;
  // Those that have lost a peer complain in many ways.
  if (end != events.end() && end->kind == Kind::peer_gone) return;
  const auto lines_before = [&](int64_t number) {
    const auto is_before = [&](const KeptLine& line) { return line.number < number; };
    return KeptLines(last_lines).first(std::ranges::count_if(last_lines, is_before));
  };
  const KeptLines lines = end == events.end() ? last_lines : lines_before(end->quote.line);
  const auto repeated = end == events.end() || !is_failure(end->kind) ? repeated_complaint(file, lines) : std::nullopt;
  // A crash or a repeated complaint is news by itself, so only an error just before it has to do with it.
  const bool has_news = repeated || (end != events.end() && end->kind == Kind::crash && end->signal != SIGABRT);
  const size_t reach = has_news ? 5 : 40;
  const auto error = last_error(file, repeated ? lines_before(repeated->quote.line) : lines, reach);
  const auto at = repeated ? events.insert(end, *repeated) : end;
  if (error) events.insert(at, *error);
}

}  // namespace hangdog::logs
