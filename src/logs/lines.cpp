#include "logs/lines.hpp"

#include <sys/stat.h>
#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <utility>
#include <vector>

#include "model/text.hpp"
#include "sys/file.hpp"

namespace hangdog::logs {
namespace {

constexpr char escape = '\x1b';
constexpr size_t bytes_kept = size_t{256} << 10;
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::string_view hard_space = "\xc2\xa0";

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\0'; }

// The length of the control sequence that `text` starts with.
size_t escape_length(std::string_view text) {
  if (text.size() < 2) return 1;
  if (text[1] == '(') return std::min<size_t>(3, text.size());
  if (text[1] != '[') return 1;
  size_t at = 2;
  while (at < text.size() && text[at] >= ' ' && text[at] < '@') ++at;
  return std::min(at + 1, text.size());
}

bool has_codes(std::string_view text) {
  return text.find(escape) != std::string_view::npos || model::contains(text, hard_space);
}

void copy_plain(std::string_view text, std::string& plain) {
  plain.resize(text.size());
  char* out = plain.data();
  while (!text.empty()) {
    if (text[0] == escape) {
      text.remove_prefix(escape_length(text));
    } else if (text[0] == hard_space[0] && text.starts_with(hard_space)) {
      *out++ = ' ';
      text.remove_prefix(hard_space.size());
    } else {
      *out++ = text[0];
      text.remove_prefix(1);
    }
  }
  plain.resize(out - plain.data());
}

// Zero bytes alone prove nothing: NFS leaves runs of them in logs, and Open MPI 5 prints some.
bool is_binary(std::string_view start) {
  start = start.substr(0, 4096);
  size_t odd = 0;
  for (size_t at = 0; at < start.size(); ++at) {
    const auto c = static_cast<unsigned char>(start[at]);
    const bool control = (c > 0 && c < '\a') || (c > '\r' && c < ' ' && c != escape);
    odd += control || (c == 0 && at > 0 && start[at - 1] != 0) ? 1 : 0;
  }
  return odd > 4 && odd * 25 > start.size();
}

}  // namespace

std::optional<int32_t> take_label(std::string_view& text) {
  size_t digits = 0;
  while (digits < text.size() && text[digits] >= '0' && text[digits] <= '9') ++digits;
  if (digits == 0 || digits == text.size() || text[digits] != ':') return std::nullopt;
  if (digits + 1 < text.size() && text[digits + 1] != ' ') return std::nullopt;
  const auto label = model::to_number<int32_t>(text.substr(0, digits));
  if (label) text = model::trim(text.substr(digits + 1));
  return label;
}

void LineCutter::feed(std::string_view bytes) {
  if (recent_.size() >= 8 * bytes_kept) {
    recent_.erase(0, recent_.size() - bytes_kept);
  }
  recent_ += bytes;
  // Most blocks have none of these, and one search of the block is much faster than one for each line.
  const bool has_returns = model::contains(bytes, "\r");
  has_codes_ = has_codes(bytes) || has_codes(head_) || has_codes(tail_) || bytes.starts_with(hard_space[1]);
  while (!bytes.empty()) {
    const size_t end = bytes.find('\n');
    std::string_view line = bytes.substr(0, end);
    for (size_t at = 0; has_returns && (at = line.find('\r')) != std::string_view::npos; line.remove_prefix(at + 1)) {
      end_line(line.substr(0, at));
      if (!has_line_feeds_) ++number_;
    }
    if (end == std::string_view::npos) return hold(line);
    if (!std::exchange(has_line_feeds_, true)) number_ = 1;
    end_line(line);
    ++number_;
    bytes.remove_prefix(end + 1);
  }
}

void LineCutter::finish() { end_line({}); }

StreamEnd LineCutter::end() const {
  StreamEnd end{long_lines_};
  LineCutter again([&](const Line& line) { end.last_lines.push_back({line.number, std::string(line.text)}); });
  again.feed(std::string_view(recent_).substr(recent_.size() - std::min(recent_.size(), bytes_kept)));
  again.finish();
  if (recent_.size() > bytes_kept && !end.last_lines.empty()) end.last_lines.erase(end.last_lines.begin());
  for (KeptLine& line : end.last_lines) line.number += number_ - again.number_;
  return end;
}

void LineCutter::hold(std::string_view piece) {
  const size_t room = std::min(line_limit - head_.size(), piece.size());
  head_ += piece.substr(0, room);
  piece.remove_prefix(room);
  tail_ += piece.substr(piece.size() - std::min(piece.size(), line_limit));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), line_limit));
}

void LineCutter::end_line(std::string_view piece) {
  if (head_.empty() && piece.size() <= line_limit) return emit(piece, false);
  hold(piece);
  emit(head_, !tail_.empty());
  if (!tail_.empty()) {
    ++long_lines_;
    // A message may straddle the limit.
    if (tail_.size() < line_limit) tail_.insert(0, head_, tail_.size());
    emit(tail_, false);
  }
  head_.clear();
  tail_.clear();
}

void LineCutter::emit(std::string_view text, bool cut) {
  if (text.empty()) return;
  if (has_codes_ && has_codes(text)) {
    copy_plain(text, plain_);
    text = plain_;
  }
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  while (!text.empty() && (is_blank(text.front()) || text.front() == '>')) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  if (text.empty()) return;
  Line line{.number = number_, .text = text, .body = text, .cut = cut};
  line.label = take_label(line.body);
  visit_(line);
}

StreamEnd read_lines(const std::string& path, const LineCutter::Visit& visit,
                     const std::function<bool(std::string_view)>& divert) {
  const sys::Fd file = path == "-" ? sys::Fd(dup(STDIN_FILENO)) : sys::open_to_read(path);
  if (!file) sys::fail("it cannot be opened");
  if (struct stat status{}; path != "-" && fstat(file.get(), &status) == 0 &&
                            (S_ISBLK(status.st_mode) || S_ISCHR(status.st_mode)) && isatty(file.get()) == 0 &&
                            path != "/dev/null")
    throw std::runtime_error("it is a device, not a file");
  bool any = false;
  LineCutter cutter([&](const Line& line) {
    any = true;
    visit(line);
  });
  std::vector<char> block(size_t{256} << 10);
  for (bool first = true, diverted = false;;) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count == 0) break;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0 && errno == EISDIR)
      throw std::runtime_error("it is a folder, and has no saved incident (evidence.json) and no Flight Recorder dump");
    if (count < 0) sys::fail("it cannot be read");
    const std::string_view bytes(block.data(), count);
    if (divert && (first || diverted) && divert(bytes)) {
      any = diverted = true;
      continue;
    }
    if (std::exchange(first, false) && is_binary(bytes)) {
      throw std::runtime_error("it is binary, not plain text (unpack a compressed file; save UTF-16 as UTF-8)");
    }
    cutter.feed(bytes);
  }
  cutter.finish();
  if (!any) throw std::runtime_error("it is empty");
  return cutter.end();
}

std::string shown_path(const std::string& path) { return path == "-" ? "standard input" : model::printable(path); }

}  // namespace hangdog::logs
