#include "model/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace hangdog::model {
namespace {

bool is_white_space(char letter) { return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n'; }

// The length of the harmless character that `text` starts with, or 0.
size_t harmless_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const size_t length = lead >= 0xf8 ? 0 : lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 0;
  if (length == 0 || length > text.size()) return 0;
  uint32_t code = lead & (0xffU >> (length + 1));
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3fU);
  }
  constexpr uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};  // 0x80-0x9f are controls too
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < least[length] || code > 0x10ffff || reorders || surrogate ? 0 : length;
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t at = 0; (at = text.find(separator)) != std::string_view::npos; text.remove_prefix(at + 1)) {
    pieces.push_back(text.substr(0, at));
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> pieces;
  size_t start = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (at < text.size() && text[at] != ' ' && (text[at] < '\t' || text[at] > '\r')) continue;
    if (at > start) pieces.push_back(text.substr(start, at - start));
    start = at + 1;
  }
  return pieces;
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_white_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_white_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string text;
  for (const auto& piece : pieces) {
    if (&piece != pieces.data()) text += separator;
    text += piece;
  }
  return text;
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

bool is_among(std::string_view name, const std::vector<std::string_view>& names) {
  return std::ranges::any_of(names, [&](std::string_view known) {
    return known.ends_with('*') ? name.starts_with(known.substr(0, known.size() - 1)) : name == known;
  });
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  // The names of libraries all begin alike, so the last letter rules most out.
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) {
    return prefix.empty() ||
           (prefix.size() <= text.size() && text[prefix.size() - 1] == prefix.back() && text.starts_with(prefix));
  });
}

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return contains(text, part); });
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t length = harmless_length(text);
    safe += length > 0 ? text.substr(0, length) : text[0] == '\t' ? " " : "?";
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return safe;
}

std::string shortened(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  size_t keep = limit < 3 ? 0 : limit - 3;
  while (keep > 0 && (static_cast<unsigned char>(text[keep]) & 0xc0) == 0x80) --keep;
  return std::string(text.substr(0, keep)) + "...";
}

std::string shell_quoted(std::string_view word) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || contains("_-+=/.,:@%", std::string(1, c)); };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string shell_line(const std::vector<std::string>& command) {
  std::vector<std::string> quoted;
  quoted.reserve(command.size());
  for (const auto& word : command) quoted.push_back(shell_quoted(word));
  return join(quoted, " ");
}

std::string with_commas(uint64_t number) {
  return number < 1000 ? std::to_string(number) : fmt::format("{},{:03}", with_commas(number / 1000), number % 1000);
}

std::string counted(uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(number), noun, number == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string spoken_bytes(uint64_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  auto value = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGTPE";
  for (; value >= 1024; value /= 1024) ++unit;
  return fmt::format("{:.{}f} {}B", value, value < 10 ? 1 : 0, *unit);
}

std::string listed(const std::vector<std::string>& items) {
  if (items.size() < 2) return join(items, "");
  return fmt::format("{} and {}", join({items.begin(), items.end() - 1}, ", "), items.back());
}

std::string capitalised(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::string signal_name(int number) {
  static const auto names = words(
      "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU URG "
      "XCPU XFSZ VTALRM PROF WINCH IO PWR SYS");
  if (number < 1 || number > static_cast<int>(names.size())) return fmt::format("signal {}", number);
  return fmt::format("SIG{}", names[number - 1]);
}

}  // namespace hangdog::model
