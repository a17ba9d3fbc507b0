#include "logs/matcher.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <memory>

#include "logs/patterns.hpp"
#include "logs/torch_patterns.hpp"
#include "logs/wrapping.hpp"
#include "model/host_list.hpp"
#include "model/text.hpp"

namespace hangdog::logs {
namespace {

constexpr size_t most_tries = 50000;  // of one pattern in one file
constexpr size_t most_windows = 64;
constexpr size_t most_window_bytes = 32768;
constexpr size_t most_event_hosts = 256;
constexpr size_t longest_key = 32;
constexpr int32_t highest_rank = 1 << 24;

constexpr std::pair<std::string_view, std::string_view> shorthands[] = {
    {" ?", R"(\s*)"},
    {" ", R"(\s+)"},
    {"~", "(?s:.*?)"},
    {"{rank}", R"((?P<ranks>\d+))"},
    {"{ranks}", R"((?P<ranks>[\d,-]+))"},
    {"{host}", R"((?P<hosts>\w(?:[\w.-]*\w)?))"},
    {"{hosts}", R"((?P<hosts>[\w.,\[\]-]+))"},
    {"{peer}", R"((?P<peer>\w(?:[\w.-]*\w)?))"},
    {"{peer_rank}", R"((?P<peer_rank>\d+))"},
    {"{pid}", R"((?P<pid>\d+))"},
    {"{job}", R"((?P<job>\d+))"},
    {"{code}", R"((?P<code>-?\d+))"},
    {"{signal}", R"((?P<signal>\d+))"},
    {"{signal_name}", R"((?P<signal_name>[A-Z][A-Za-z/]+))"},
    {"{word}", R"((?P<detail>\w+))"},
    {"{words}", R"((?P<detail>[^'()\n]+))"},
    {"{rest}", R"((?P<detail>.+))"},
};

// How strsignal() starts the names of those that end jobs.
constexpr std::pair<std::string_view, int> signal_words[] = {
    {"Hangup", SIGHUP},  {"Interrupt", SIGINT}, {"Illegal", SIGILL}, {"Trace/", SIGTRAP},       {"Aborted", SIGABRT},
    {"Bus", SIGBUS},     {"Floating", SIGFPE},  {"Killed", SIGKILL}, {"Segmentation", SIGSEGV}, {"Terminated", SIGTERM},
    {"Broken", SIGPIPE}, {"File", SIGXFSZ},     {"Bad", SIGSYS},
};

std::optional<int32_t> signal_called(std::string_view name) {
  for (const auto& [word, number] : signal_words) {
    if (name.starts_with(word) || name == model::signal_name(number)) return number;
  }
  return std::nullopt;
}

// Hashes the text four bytes at a time. Wherever a key starts, one such word lies within its first seven characters.
class KeyIndex {
 public:
  KeyIndex() {
    for (size_t index = 0; index < patterns().size(); ++index) add(patterns()[index].key, index);
    for (const TorchPattern& pattern : torch_patterns()) add(pattern.key, of_pytorch);
  }

  static constexpr size_t of_pytorch = SIZE_MAX;

  template <typename Visit>
  void find(std::string_view text, Visit visit) const {
    for (size_t at = 0; at + stride <= text.size(); at += stride) {
      const uint16_t slot = slots_[hash(text.data() + at)];
      if (slot == 0) continue;
      for (const Entry& entry : buckets_[slot]) {
        if (at >= entry.offset && text.substr(at - entry.offset).starts_with(entry.key)) visit(entry.pattern);
      }
    }
  }

 private:
  struct Entry {
    std::string_view key;
    size_t offset;
    size_t pattern;
  };
  static constexpr size_t stride = sizeof(uint32_t);
  static_assert(shortest_key >= 2 * stride - 1);

  void add(std::string_view key, size_t pattern) {
    for (size_t offset = 0; offset < stride; ++offset) {
      uint16_t& slot = slots_[hash(key.data() + offset)];
      if (slot == 0) {
        slot = buckets_.size();
        buckets_.emplace_back();
      }
      buckets_[slot].push_back({key, offset, pattern});
    }
  }

  static size_t hash(const char* bytes) {
    uint32_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word * 2654435761U >> 17;
  }

  std::array<uint16_t, 1 << 15> slots_{};
  std::vector<std::vector<Entry>> buckets_{1};
};

const KeyIndex& key_index() {
  static const KeyIndex index;
  return index;
}

// Latin-1 lets "." match any byte, so invalid UTF-8 hides nothing.
// Where lines are glued together, the space at a break may be lost.
const RE2& expression_of(size_t pattern, bool glued) {
  static std::vector<std::array<std::unique_ptr<RE2>, 2>> all(patterns().size());
  std::unique_ptr<RE2>& compiled = all[pattern][glued ? 1 : 0];
  if (!compiled) {
    std::string text(patterns()[pattern].expression);
    for (const auto& [mark, meaning] : shorthands) replace_all(text, mark, glued && mark == " " ? R"(\s*)" : meaning);
    RE2::Options options(RE2::Latin1);
    options.set_max_mem(1 << 19);
    compiled = std::make_unique<RE2>(text, options);
  }
  return *compiled;
}

// Without the line breaks that a terminal may have made.
std::string glued_lines(std::string_view text) {
  std::string glued;
  size_t columns = 0;
  for (const std::string_view line : model::split(text, '\n')) {
    if (!glued.empty() && !may_continue(columns, line)) glued += '\n';
    glued += line;
    columns = columns_of(line);
  }
  return glued;
}

void set_member(Event& event, std::string_view name, std::string_view value) {
  if (name == "ranks") {
    const auto ranks = model::IdSet::parse(value.substr(0, 2000));
    if (ranks && !ranks->empty() && ranks->ranges.back().second < highest_rank) event.ranks = *ranks;
  } else if (name == "hosts") {
    const auto hosts = model::expand_hosts(value).value_or(std::vector<std::string>{});
    for (size_t i = 0; i < std::min(hosts.size(), most_event_hosts); ++i) event.hosts.push_back(node_name(hosts[i]));
  }
  if (name == "peer") event.peer = node_name(value);
  if (name == "peer_rank") event.peer_rank = model::to_number<int32_t>(value);
  // Open MPI often says 0 for a pid.
  if (name == "pid" && model::to_number<int32_t>(value) > 0) event.pid = model::to_number<int32_t>(value);
  if (name == "code") event.code = model::to_number<int32_t>(value);
  if (name == "signal") event.signal = model::to_number<int32_t>(value);
  if (name == "signal_name") event.signal = signal_called(value);
  if (name == "job") event.job = value.substr(0, 20);
  if (name == "detail") {
    event.detail = model::shortened(value, 160);
    replace_all(event.detail, "\n", " ");
    event.detail = model::printable(event.detail);
  }
}

// A process that speaks for itself is known by the prefix of its line.
void add_speaker(Event& event, std::string_view first_line, std::optional<int32_t> label) {
  static const RE2 host(R"(\[([A-Za-z][\w.-]*):(?:mpi_rank_\d+\]|(\d+)\s*[\]:]))", RE2::Latin1);
  static const RE2 rank(R"((?:\[rank|Rank |:mpi_rank_|^\[(?:[\w@.-]+,)?)(\d{1,7})\])", RE2::Latin1);
  const re2::StringPiece line(first_line.data(), first_line.size());
  std::string name;
  std::string pid;
  if (event.hosts.empty() && RE2::PartialMatch(line, host, &name, &pid)) {
    event.hosts = {node_name(name)};
    if (!event.pid) set_member(event, "pid", pid);
  }
  if (!event.ranks.empty() || model::contains(first_line, "slurmstepd")) return;
  if (int number = 0; RE2::PartialMatch(line, rank, &number)) label = number;
  if (label && *label < highest_rank) event.ranks = {*label};
}

size_t most_events(Kind kind) { return kind == Kind::rank_failed ? 10000 : 200; }

// False if it turns out to be no event.
bool refine(Event& event) {
  if (event.kind == Kind::declared_dead) event.detail = event.ranks.named();
  if (event.kind != Kind::crash) return true;
  if (!event.signal) return false;
  if (*event.signal == SIGKILL) event.kind = Kind::killed;
  for (const int sent : {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE}) {
    if (*event.signal == sent) event.kind = Kind::clean_up;
  }
  return true;
}

// MPICH gives the node in a banner, with an "exit code" that a later line reveals as a signal. A banner may instead
// describe a process that was killed in cleaning up, and then only a lone banner's node can be trusted.
void join_banners(std::vector<Event>& events) {
  std::vector<Event*> banners;
  for (Event& event : events) {
    if (event.kind == Kind::exit && event.code && model::contains(event.quote.text, "BAD TERMINATION"))
      banners.push_back(&event);
    if (!event.signal || !model::contains(event.quote.text, "EXIT STRING")) continue;
    for (Event* banner : banners) {
      if (*banner->code % 128 != *event.signal) {
        if (banners.size() > 1) continue;
        banner->pid.reset();
        banner->ranks = {};
      }
      banner->kind = event.kind;
      banner->what = event.what;
      banner->signal = event.signal;
    }
    banners.clear();
  }
}

}  // namespace

Matcher::Matcher(std::string file) : file_(std::move(file)), tallies_(patterns().size()) {}

bool Matcher::read(const Line& line) {
  if (serial_ < lines_of_a_paste) open_at_break(line);
  ++serial_;
  if (!windows_.empty()) std::erase_if(windows_, [&](Window& window) { return !extend(window, line); });
  bool of_pytorch = false;
  if (line.body.size() < shortest_key) return false;
  key_index().find(line.body, [&](size_t pattern) {
    if (pattern == KeyIndex::of_pytorch) {
      of_pytorch = true;
    } else if (std::exchange(tallies_[pattern].seen_at, serial_) != serial_) {
      open(pattern, line);
    }
  });
  return of_pytorch;
}

// Finds the keys that wrapping has split between the last line and this one.
void Matcher::open_at_break(const Line& line) {
  if (!line.label && !previous_.text.empty() && may_continue(columns_of(previous_.text), line.text)) {
    const std::string_view head = line.body.substr(0, longest_key);
    for (const char* gap : {"", " "}) {
      const std::string seam =
          previous_.text.substr(previous_.text.size() - std::min(previous_.text.size(), longest_key))
              .append(gap)
              .append(head);
      key_index().find(seam, [&](size_t pattern) {
        if (pattern != KeyIndex::of_pytorch && !model::contains(head, patterns()[pattern].key) &&
            std::exchange(tallies_[pattern].seen_at, serial_) != serial_)
          open(pattern, {.number = previous_.number, .label = previous_.label, .body = previous_.text});
      });
    }
  }
  previous_.number = line.number;
  previous_.label = line.label;
  previous_.text = line.body;
}

bool Matcher::extend(Window& window, const Line& line) {
  // What follows a carriage return takes the place of the progress bar before it.
  if (line.number == window.last_added) {
    window.text.resize(window.text.rfind('\n'));
    window.numbers.pop_back();
    ++window.lines_left;
    window.last_added = 0;
  }
  if (window.lines_left == 0 || window.patience-- == 0 || window.text.size() > most_window_bytes) {
    close(window);
    return false;
  }
  // Labels keep the lines of ranks that print at once apart.
  const bool wrapped =
      window.label && !line.label && window.had_last_line &&
      may_continue(columns_of(std::string_view(window.text).substr(window.text.rfind('\n') + 1)), line.text);
  window.had_last_line = window.label == line.label || wrapped;
  if (window.had_last_line) {
    window.text.append("\n").append(line.body);
    window.numbers.push_back(line.number);
    --window.lines_left;
    window.last_added = line.number;
  }
  return true;
}

void Matcher::open(size_t pattern, const Line& line) {
  Tally& tally = tallies_[pattern];
  if (tally.found >= most_events(patterns()[pattern].kind) || tally.tried >= most_tries) {
    tally.last.pattern = pattern;
    tally.last.number = line.number;
    tally.last.label = line.label;
    tally.last.text = line.body;
    return;
  }
  ++tally.tried;
  const int more = patterns()[pattern].lines - 1;
  Window window{pattern, line.number, line.label, std::string(line.body), more, more + 200};
  if (more == 0 || windows_.size() >= most_windows) return close(window);
  windows_.push_back(std::move(window));
}

void Matcher::close(const Window& window) {
  if (match(window, window.text, false) || window.numbers.empty()) return;
  if (const std::string glued = glued_lines(window.text); glued.size() < window.text.size()) match(window, glued, true);
}

bool Matcher::match(const Window& window, std::string_view text, bool glued) {
  const Pattern& pattern = patterns()[window.pattern];
  const RE2& expression = expression_of(window.pattern, glued);
  const std::string_view first_line = text.substr(0, window.text.find('\n'));
  std::vector<re2::StringPiece> groups(expression.NumberOfCapturingGroups() + 1);
  if (!expression.Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, groups.data(), groups.size()))
    return false;
  const size_t start = groups[0].data() - text.data();
  if (start >= first_line.size()) return false;  // a later message, which has a window of its own

  Event event{.kind = pattern.kind, .what = std::string(pattern.what), .advice = std::string(pattern.advice)};
  for (const auto& [name, index] : expression.NamedCapturingGroups()) {
    if (!groups[index].empty()) set_member(event, name, {groups[index].data(), groups[index].size()});
  }
  if (model::contains(pattern.what, "{who}")) add_speaker(event, first_line, window.label);
  if (!refine(event)) return true;
  const auto breaks = std::ranges::count(text.substr(0, start + groups[0].size() - 1), '\n');
  event.last_line = breaks == 0 ? window.number : window.numbers[breaks - 1];

  // The quote is the whole of a short message, and the first line of a long one, without the progress bar before it.
  const size_t from = start > 100 ? start : 0;
  const size_t end = std::min(text.find('\n', start + groups[0].size() - 1), text.size());
  std::string quoted(text.substr(from, (end - from > 240 ? first_line.size() : end) - from));
  std::replace(quoted.begin(), quoted.end(), '\n', ' ');
  event.quote = {file_, window.number, model::printable(model::shortened(quoted, 240))};
  ++tallies_[window.pattern].found;
  events_.push_back(std::move(event));
  return true;
}

std::vector<Event> Matcher::finish() {
  for (const Window& window : windows_) close(window);
  windows_.clear();
  for (const Tally& tally : tallies_) {
    if (!tally.last.text.empty()) close(tally.last);
  }
  std::stable_sort(events_.begin(), events_.end(),
                   [](const Event& a, const Event& b) { return a.quote.line < b.quote.line; });
  join_banners(events_);
  return std::move(events_);
}

}  // namespace hangdog::logs
