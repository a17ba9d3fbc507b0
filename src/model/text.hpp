// Small operations on text that every part needs.
#pragma once

#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace hangdog::model {

// Every piece between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);
// The pieces between runs of white space.
std::vector<std::string_view> words(std::string_view text);
std::string_view trim(std::string_view text);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
std::string_view base_name(std::string_view path);

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices);
// A name that ends in '*' stands for all that begin so.
bool is_among(std::string_view name, const std::vector<std::string_view>& names);
bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes);
bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts);

// The whole of `text` as a number.
template <typename T>
std::optional<T> to_number(std::string_view text, int base = 10) {
  T value{};
  const char* end = text.data() + text.size();
  std::from_chars_result result{};
  if constexpr (std::is_floating_point_v<T>) {
    result = std::from_chars(text.data(), end, value);
  } else {
    result = std::from_chars(text.data(), end, value, base);
  }
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

// One line that is safe on a terminal: control characters and invalid UTF-8 become '?'.
std::string printable(std::string_view text);
// At most `limit` bytes, ending in "..." where it was cut.
std::string shortened(std::string_view text, size_t limit);
// One word for a POSIX shell.
std::string shell_quoted(std::string_view word);
std::string shell_line(const std::vector<std::string>& command);

// "4,790"
std::string with_commas(uint64_t number);
// "1 rank", "94 ranks"
std::string counted(uint64_t number, std::string_view noun);
// "512 bytes", "1.5 GB"
std::string spoken_bytes(uint64_t bytes);
// "a", "a and b", "a, b and c"
std::string listed(const std::vector<std::string>& items);
std::string capitalised(std::string text);
// "SIGSEGV", by Linux's numbering.
std::string signal_name(int number);

}  // namespace hangdog::model
