#include "recover/repeats/repeats.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <unordered_map>

#include "model/text.hpp"

namespace hangdog::recover {
namespace {

using OutputLines = std::vector<OutputLine>;
using Tally = std::unordered_map<size_t, size_t>;

// So much on each side of the seam is compared line by line.
constexpr size_t most_compared = size_t{64} << 20;

Tally tally_of(const OutputLines& lines, size_t OutputLine::*digest) {
  Tally tally;
  for (const OutputLine& line : lines) ++tally[line.*digest];
  return tally;
}

bool are_the_same_step(const OutputLine& one, const OutputLine& other) { return one.step == other.step; }

// One line over and over, such as "ok", looks the same from whichever step it starts.
bool tells_its_place(std::span<const OutputLine> lines, const OutputLines& later) {
  const auto is_like_the_first = [&](const OutputLine& line) { return are_the_same_step(line, lines[0]); };
  return !std::ranges::all_of(lines, is_like_the_first) || std::ranges::count_if(later, is_like_the_first) == 1;
}

size_t common_bytes(std::string_view one, std::string_view other) {
  return std::ranges::mismatch(one, other).in1 - one.begin();
}

Repeats in_binary(std::string_view earlier, std::string_view later, Start start) {
  constexpr size_t telling_bytes = 16;
  const size_t common = common_bytes(earlier, later);
  if (start != Start::checkpoint && common == std::min(earlier.size(), later.size()))
    return {.opening = common, .has_caught_up = common == earlier.size()};
  if (start == Start::beginning) return {.in_earlier = {{0, earlier.size()}}, .is_void = true};
  const std::string_view mark = later.substr(0, telling_bytes);
  const size_t at = earlier.find(mark);
  if (mark.size() < telling_bytes || at == std::string::npos || at != earlier.rfind(mark)) return {};
  const size_t repeated = earlier.size() - at;
  if (!later.starts_with(earlier.substr(at))) return {};
  return {.in_earlier = {{at, earlier.size()}}, .in_later = {{0, repeated}}, .has_caught_up = true};
}

// The lines of one form, where their first numbers go up, as steps do.
struct Count {
  std::vector<size_t> lines;
  bool goes_up = true;
};

std::map<size_t, Count> counts_in(const OutputLines& lines, bool only_the_last_run) {
  std::map<size_t, Count> counts;
  for (size_t at = 0; at < lines.size(); ++at) {
    if (!lines[at].number) continue;
    Count& count = counts[lines[at].form];
    const bool falls = !count.lines.empty() && lines[at].number <= lines[count.lines.back()].number;
    if (falls && only_the_last_run) count.lines.clear();
    count.goes_up &= !falls || only_the_last_run;
    count.lines.push_back(at);
  }
  std::erase_if(counts, [](const auto& entry) { return !entry.second.goes_up; });
  return counts;
}

class Finder {
 public:
  Finder(std::string_view earlier, std::string_view later, const Comparison& comparison)
      : earlier_text_(earlier), later_text_(later), comparison_(comparison) {
    const size_t skipped = earlier.size() > most_compared ? earlier.find('\n', earlier.size() - most_compared) + 1 : 0;
    earlier_ = output_lines(earlier, skipped, earlier.size(), comparison.is_ours);
    later_ = output_lines(later, 0, std::min(later.size(), most_compared), comparison.is_ours);
  }

  Repeats find() {
    if (comparison_.has_older_content) skip_older_content();
    skip_the_opening();
    found_.has_caught_up = earlier_.empty();
    const bool opens_alike = !earlier_.empty() && !later_.empty() && earlier_[0].form == later_[0].form;
    keep_the_shared_forms();
    if (!earlier_.empty() && !find_the_same_start() && !find_the_same_steps()) find_the_same_lines();
    const bool is_unexplained = !found_.has_caught_up && found_.in_earlier.size() < earlier_.size();
    if (comparison_.start == Start::beginning && opens_alike && is_unexplained)
      return {.in_earlier = {{0, earlier_text_.size()}}, .is_void = true};
    find_the_broken_line();
    return std::move(found_);
  }

 private:
  // What the earlier attempt wrote begins where the lines from there to the end are the later one's first.
  void skip_older_content() {
    for (auto start = earlier_.begin(); start != earlier_.end(); ++start) {
      if (std::mismatch(start, earlier_.end(), later_.begin(), later_.end(), are_the_same_step).first != earlier_.end())
        continue;
      earlier_.erase(earlier_.begin(), start);
      return;
    }
    start_is_known_ = false;
  }

  void skip_the_opening() {
    const auto is_common = [this](const OutputLine& one, const OutputLine& other) {
      return one.content == other.content && (start_is_known_ || !one.number);
    };
    const auto [earlier_rest, later_rest] = std::ranges::mismatch(earlier_, later_, is_common);
    if (later_rest == later_.begin()) return;
    if (comparison_.start != Start::beginning && !tells_its_place({later_.begin(), later_rest}, later_)) return;
    found_.opening = later_rest[-1].to;
    earlier_.erase(earlier_.begin(), earlier_rest);
    later_.erase(later_.begin(), later_rest);
  }

  // A line of a form that only one attempt has is no repeat: a word of resuming, an error, another writer's.
  void keep_the_shared_forms() {
    const Tally earlier_forms = tally_of(earlier_, &OutputLine::form);
    const Tally later_forms = tally_of(later_, &OutputLine::form);
    std::erase_if(earlier_, [&](const OutputLine& line) { return !later_forms.contains(line.form); });
    std::erase_if(later_, [&](const OutputLine& line) { return !earlier_forms.contains(line.form); });
  }

  void note(const OutputLine& earlier, const OutputLine& later) {
    found_.in_earlier.push_back({earlier.from, earlier.to});
    found_.in_later.push_back({later.from, later.to});
  }

  // It began again, and has other values in the same steps.
  bool find_the_same_start() {
    const bool is_a_prefix = std::ranges::mismatch(earlier_, later_, are_the_same_step).in1 == earlier_.end();
    if (comparison_.start == Start::checkpoint || !is_a_prefix || !tells_its_place(earlier_, later_)) return false;
    for (size_t at = 0; at < earlier_.size(); ++at) note(earlier_[at], later_[at]);
    found_.has_caught_up = true;
    return true;
  }

  // It went back to a step that the earlier one had written. Of several counts, the longest is that of the steps.
  bool find_the_same_steps() {
    const auto earlier_counts = counts_in(earlier_, !start_is_known_);
    const auto later_counts = counts_in(later_, false);
    const Count* before = nullptr;
    const Count* after = nullptr;
    bool any_goes_on = false;
    for (const auto& [form, count] : earlier_counts) {
      const auto next = later_counts.find(form);
      if (next == later_counts.end()) continue;
      const auto first = later_[next->second.lines.front()].number;
      if (first > earlier_[count.lines.back()].number) goes_on_.push_back(form);
      // Two numbers may be alike, or go up, by chance.
      if (count.lines.size() + next->second.lines.size() < 3) continue;
      any_goes_on |= counts_on(form);
      // After a checkpoint, what starts from the same number again is a list in a header, or a count of its own.
      const bool starts_over = first <= earlier_[count.lines.front()].number && found_.opening == 0;
      const bool is_longest = before == nullptr || count.lines.size() > before->lines.size();
      if (!is_longest || counts_on(form) || (comparison_.start == Start::checkpoint && starts_over)) continue;
      before = &count;
      after = &next->second;
    }
    if (before != nullptr && note_the_steps(*before, *after)) return true;
    found_.has_caught_up = any_goes_on;
    return false;
  }

  bool counts_on(size_t form) const { return std::ranges::count(goes_on_, form) > 0; }

  bool note_the_steps(const Count& before, const Count& after) {
    const auto first = std::ranges::find_if(
        before.lines, [&](size_t at) { return earlier_[at].number == later_[after.lines.front()].number; });
    if (first == before.lines.end()) return false;
    const auto is_the_same = [this](size_t one, size_t other) { return earlier_[one].number == later_[other].number; };
    const auto [earlier_rest, later_rest] =
        std::mismatch(first, before.lines.end(), after.lines.begin(), after.lines.end(), is_the_same);
    found_.has_caught_up = earlier_rest == before.lines.end();
    if (!found_.has_caught_up && later_rest != after.lines.end()) return false;
    // A step may be a block of lines, with its number in any of them.
    size_t from = *first;
    size_t later_from = after.lines.front();
    const size_t earliest = first == before.lines.begin() ? 0 : first[-1] + 1;
    for (; from > earliest && later_from > 0 && earlier_[from - 1].form == later_[later_from - 1].form; --from)
      --later_from;
    const size_t to = found_.has_caught_up ? earlier_.size() : *earlier_rest;
    const size_t next_step = later_rest == after.lines.end() ? later_.size() : *later_rest;
    const size_t later_to = std::min(later_rest[-1] + (to - earlier_rest[-1]), next_step);
    add_spans(earlier_, from, to, found_.in_earlier);
    add_spans(later_, later_from, later_to, found_.in_later);
    found_.has_caught_up &= later_to < later_.size();
    return true;
  }

  void add_spans(const OutputLines& lines, size_t from, size_t to, std::vector<Span>& spans) const {
    for (size_t at = from; at < to; ++at) {
      if (!counts_on(lines[at].form)) spans.push_back({lines[at].from, lines[at].to});
    }
  }

  // In any order, as from tasks that run side by side. Only a form whose lines never recur can tell a repeat from
  // chance.
  void find_the_same_lines() {
    Tally recurring;
    for (const OutputLines* lines : {&earlier_, &later_}) {
      const Tally contents = tally_of(*lines, &OutputLine::content);
      for (const OutputLine& line : *lines) recurring[line.form] += contents.at(line.content) - 1;
    }
    const Tally later_forms = tally_of(later_, &OutputLine::form);
    std::unordered_map<size_t, const OutputLine*> again;
    for (const OutputLine& line : later_) again[line.content] = &line;
    const bool has_them_all =
        std::ranges::all_of(earlier_, [&](const OutputLine& line) { return again.contains(line.content); });
    for (const OutputLine& line : earlier_) {
      const bool is_a_row = has_them_all || later_forms.at(line.form) > 1;
      if (is_a_row && recurring[line.form] == 0 && again.contains(line.content)) note(line, *again[line.content]);
    }
    std::ranges::sort(found_.in_later, {}, &Span::from);
  }

  // The earlier attempt was ended in the middle of a line, which the later one has whole.
  void find_the_broken_line() {
    const size_t from = earlier_text_.rfind('\n') + 1;
    const std::string_view piece = earlier_text_.substr(from);
    const size_t next = found_.in_later.empty() ? found_.opening : found_.in_later.back().to;
    const bool is_continued = later_text_.substr(next).starts_with(piece);
    if (piece.empty() || (!is_continued && found_.in_earlier.empty())) return;
    found_.in_earlier.push_back({from, earlier_text_.size()});
    if (is_continued) found_.in_later.push_back({next, next + piece.size()});
  }

  std::string_view earlier_text_;
  std::string_view later_text_;
  const Comparison& comparison_;
  OutputLines earlier_;  // those that are yet to be explained
  OutputLines later_;
  bool start_is_known_ = true;
  std::vector<size_t> goes_on_;  // the forms whose count the later attempt takes up where the earlier one left it
  Repeats found_;
};

}  // namespace

Repeats find_repeats(std::string_view earlier, std::string_view later, const Comparison& comparison) {
  if (earlier.empty() || later.empty()) return {.has_caught_up = earlier.empty()};
  constexpr size_t telling_bytes = 4096;
  const bool is_binary = model::contains(earlier.substr(0, telling_bytes), {"\0", 1});
  const bool is_too_long_for_lines = earlier.size() > most_compared && comparison.start != Start::checkpoint &&
                                     (comparison.start == Start::beginning || later.starts_with(earlier));
  if (is_binary || is_too_long_for_lines) return in_binary(earlier, later, comparison.start);
  return Finder(earlier, later, comparison).find();
}

std::vector<std::string_view> all_but(std::string_view output, size_t from, const std::vector<Span>& spans) {
  std::vector<std::string_view> pieces;
  for (const Span& span : spans) {
    if (span.from > from) pieces.push_back(output.substr(from, span.from - from));
    from = span.to;
  }
  if (from < output.size()) pieces.push_back(output.substr(from));
  return pieces;
}

}  // namespace hangdog::recover
