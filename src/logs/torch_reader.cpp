#include "logs/torch_reader.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <deque>

#include "model/text.hpp"

namespace hangdog::logs {
namespace {

using Found = std::map<std::string, std::string>;

constexpr size_t most_pieces = 40;
constexpr size_t most_standings = 50000;
constexpr size_t most_torch_matches = 200000;  // in one file
constexpr size_t most_torch_events = 200;
constexpr size_t longest_lead = 700;

void append_squeezed(std::string& to, std::string_view text) {
  std::ranges::copy_if(text, std::back_inserter(to), [](char c) { return c != ' ' && c != '\t'; });
}

std::string squeezed(std::string_view text) {
  std::string result;
  append_squeezed(result, text);
  return result;
}

struct Compiled {
  explicit Compiled(const TorchPattern& row)
      : pattern(row), key(squeezed(row.key)), expression(squeezed(row.expression), RE2::Latin1) {}
  const TorchPattern& pattern;
  std::string key;
  RE2 expression;
};

const std::deque<Compiled>& compiled_patterns() {
  static const std::deque<Compiled> all(torch_patterns().begin(), torch_patterns().end());
  return all;
}

bool opens_a_message(std::string_view before, const Line& line) {
  static const RE2 prefix(R"(\[rank\d+\]|\[[a-z_]+\d+\]:|\[\d+,\d+\]<|\([^()]*pid=\d+)", RE2::Latin1);
  static const RE2 header(R"(\[[EWFI]\d* |[\w.]{4,}Error:|what\(\):|Traceback )", RE2::Latin1);
  re2::StringPiece text(line.body.data(), line.body.size());
  if (line.label || RE2::Consume(&text, prefix)) return true;
  return !before.ends_with("]:") && RE2::Consume(&text, header);
}

// The groups of the last match.
template <typename... Groups>
bool find_last(std::string_view text, const RE2& expression, Groups*... groups) {
  re2::StringPiece rest(text.data(), text.size());
  bool found = false;
  while (RE2::FindAndConsume(&rest, expression, groups...)) found = true;
  return found;
}

std::optional<int32_t> as_rank(std::string_view text) {
  const auto rank = model::to_number<int32_t>(text);
  return rank && *rank < most_torch_ranks ? rank : std::nullopt;
}

// Who speaks, by what stands before the message.
Standing speaker_in(std::string_view lead) {
  static const RE2 world(R"(\[rank(\d+)\[?\])", RE2::Latin1);
  static const RE2 tag(R"(\[[\w@.-]+,(\d+)\]<std)", RE2::Latin1);
  static const RE2 in_group(R"(\[Rank(\d+)\])", RE2::Latin1);
  // "PG ID" is counted by each process for itself. "PG GUID" is the same for all members.
  static const RE2 group(R"(\[PG(ID\d+PGGUID)?(\w{1,64}?)(?:\(([^()]{0,80})\))?Rank(\d+)\])", RE2::Latin1);
  Standing standing;
  std::string number;
  if (find_last(lead, world, &number)) standing.rank = as_rank(number);
  if (find_last(lead, tag, &number)) standing.task = as_rank(number);
  if (find_last(lead, in_group, &number)) standing.rank_in_group = as_rank(number);
  if (std::string unique, purpose; find_last(lead, group, &unique, &standing.group, &purpose, &number)) {
    standing.rank_in_group = as_rank(number);
    standing.purpose = model::printable(purpose);
  }
  return standing;
}

std::string_view group_in(const Found& found, const std::string& name) {
  const auto group = found.find(name);
  return group == found.end() ? std::string_view() : group->second;
}

void add_counts(Standing& standing, const Found& found) {
  const auto count = [&](const char* name) { return model::to_number<int64_t>(group_in(found, name)); };
  standing.enqueued = count("enqueued");
  // PyTorch 2.3 prints an arbitrary number until one has completed.
  if (count("completed") <= standing.enqueued) standing.completed = count("completed");
  for (auto* number : {&standing.enqueued, &standing.completed}) {
    if (*number) *number = std::max<int64_t>(**number, 0);
  }
  if (const auto rank = as_rank(group_in(found, "in_group"))) standing.rank_in_group = rank;
  if (const auto rank = as_rank(group_in(found, "rank"))) standing.rank = rank;
  for (const std::string_view piece : model::split(group_in(found, "misses"), ',')) {
    if (const auto rank = as_rank(piece)) standing.misses.add(*rank);
  }
  standing.waits_in = operation_of(count("number"), group_in(found, "operation"), count("elements"), "");
}

Event event_of(const TorchPattern& pattern, const Found& found, const Standing& standing) {
  Event event{.kind = Kind::collective_timeout, .quote = standing.quote};
  if (standing.rank) event.ranks = {*standing.rank};
  if (pattern.news == TorchNews::cut_off) {
    event.kind = Kind::peer_gone;
    event.what = "{who} lost its connection to {peer}";
  } else if (pattern.news == TorchNews::rendezvous) {
    event.kind = Kind::rendezvous;
    event.what = pattern.what;
    for (const auto& [name, value] : found) replace_all(event.what, "{" + name + "}", value.substr(0, 255));
    event.detail = group_in(found, "came");
  } else {
    event.what = pattern.news == TorchNews::counts ? "{who} learnt of a time-out in a collective operation"
                                                   : "{who} gave up waiting in a collective operation";
  }
  return event;
}

}  // namespace

void TorchReader::read(const Line& line, bool has_key) {
  if (has_key && matches_ < most_torch_matches) lines_to_look_at_ = lines_of_a_paste;
  if (lines_to_look_at_ == 0) return;
  --lines_to_look_at_;
  if (!pieces_.empty() &&
      (pieces_.size() == most_pieces || !may_continue(last_columns_, line.text) || opens_a_message(joined_, line)))
    end_message();
  if (pieces_.empty()) label_ = line.label;
  pieces_.push_back({line.number, joined_.size(), std::string(line.body)});
  append_squeezed(joined_, line.body);
  last_columns_ = columns_of(line.text);
  if (lines_to_look_at_ == 0) end_message();
}

void TorchReader::end_message() {
  std::vector<re2::StringPiece> groups;
  for (const auto& [pattern, key, expression] : compiled_patterns()) {
    if (!model::contains(joined_, key)) continue;
    ++matches_;
    groups.resize(expression.NumberOfCapturingGroups() + 1);
    for (size_t from = 0;
         expression.Match(joined_, from, joined_.size(), RE2::UNANCHORED, groups.data(), groups.size());) {
      Found found;
      for (const auto& [name, index] : expression.NamedCapturingGroups()) found[name] = std::string(groups[index]);
      const size_t start = groups[0].data() - joined_.data();
      const size_t end = start + groups[0].size();
      take(pattern, found, std::max(from, start - std::min(start, longest_lead)), start, end);
      from = end;
    }
  }
  if (matches_ >= most_torch_matches) standings_.some_left_out = true;
  joined_.clear();
  pieces_.clear();
}

void TorchReader::take(const TorchPattern& pattern, const Found& found, size_t from, size_t start, size_t end) {
  int32_t& size = standings_.ranks_at_least;
  size = std::max(
      {size, as_rank(group_in(found, "size")).value_or(0), as_rank(group_in(found, "highest")).value_or(-1) + 1});
  timed_out_ |= pattern.news == TorchNews::timed_out;
  nccl_failed_ |= pattern.news == TorchNews::nccl_error;
  if (pattern.news == TorchNews::torchrun) standings_.under_torchrun = true;
  if (pattern.news == TorchNews::folded && !spans_.empty() && spans_.back().first == pieces_.front().number)
    standings_.some_left_out = true;
  if (pattern.news >= TorchNews::job_size) return;

  Standing standing = speaker_in(std::string_view(joined_).substr(from, start - from));
  if (label_ && *label_ < most_torch_ranks) standing.task = label_;
  // The lines of a desync report follow the one that says whose it is.
  if (pattern.news == TorchNews::desync && !standing.rank && !standings_.all.empty() &&
      standings_.all.back().quote.file == file_) {
    const Standing& last = standings_.all.back();
    standing = {.rank = last.rank, .rank_in_group = last.rank_in_group, .group = last.group};
  }
  standing.quote = quote_of(start, end);
  add_counts(standing, found);
  standing.gave_up = pattern.news <= TorchNews::failed;
  if (pattern.news == TorchNews::counts) {
    standing.waits_in.reset();
    if (standing.completed && standing.completed < standing.enqueued)
      standing.waits_in = Operation{*standing.completed + 1};
  }
  if (spans_.size() < most_standings) spans_.emplace_back(pieces_.front().number, standing.quote.line);
  Event event = event_of(pattern, found, standing);
  if (++events_of_kind_[event.kind] <= most_torch_events) events_.push_back(std::move(event));
  if (pattern.news == TorchNews::rendezvous) return;
  if (standings_.all.size() < most_standings) {
    standings_.all.push_back(std::move(standing));
  } else {
    standings_.some_left_out = true;
  }
}

// From the line on which the message starts to that on which it ends, without a long progress bar before it.
model::Quote TorchReader::quote_of(size_t start, size_t end) const {
  constexpr size_t longest_prefix = 130;
  const auto first = std::ranges::upper_bound(pieces_, start, {}, &Piece::offset) - 1;
  size_t skipped = 0;
  if (start - first->offset > longest_prefix) {
    for (size_t at = first->offset; at < start; ++skipped)
      at += first->text[skipped] != ' ' && first->text[skipped] != '\t' ? 1 : 0;
  }
  std::string text(model::trim(std::string_view(first->text).substr(skipped)));
  for (auto piece = first + 1; piece != pieces_.end() && piece->offset < end; ++piece) text += " " + piece->text;
  return {file_, first->number, model::printable(model::shortened(text, 240))};
}

void TorchReader::finish(std::vector<Event>& events) {
  end_message();
  std::erase_if(events, [&](const Event& event) {
    return (event.kind == Kind::exception || event.kind == Kind::peer_gone) &&
           std::ranges::any_of(spans_, [&](const auto& span) {
             return span.first <= event.last_line && event.last_line <= span.second;
           });
  });
  // The watchdog gives its counts in the same words after an error, which is no hang.
  for (Event& event : events_) {
    if (timed_out_ || !nccl_failed_ || event.kind != Kind::collective_timeout) continue;
    event.kind = Kind::peer_gone;
    event.what = "{who} met an error of NCCL in a collective operation";
  }
  std::ranges::move(events_, std::back_inserter(events));
  std::ranges::stable_sort(events, {}, [](const Event& event) { return event.quote.line; });
}

}  // namespace hangdog::logs
