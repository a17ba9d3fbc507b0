#include "recover/repeats/lines.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <string>

#include "model/text.hpp"

namespace hangdog::recover {
namespace {

OutputLine read_output_line(std::string_view text) {
  // The last is seconds since 1970.
  static const RE2 date_or_time(R"(\d{4}[-/]\d\d[-/]\d\dT?|\b\d\d?:\d\d:\d\d(\.\d+)?|\b1[7-9]\d{8}\.\d+)", RE2::Latin1);
  std::string content(text);
  RE2::GlobalReplace(&content, date_or_time, "");
  OutputLine line{.content = std::hash<std::string>()(content)};
  std::string form;
  std::string counters;
  bool values_have_begun = false;
  const char* end = content.data() + content.size();
  for (const char* at = content.data(); at < end;) {
    const bool has_a_sign = *at == '-' && at + 1 < end;
    if (std::isdigit(static_cast<unsigned char>(at[has_a_sign ? 1 : 0])) == 0) {
      if (std::isspace(static_cast<unsigned char>(*at)) == 0) form += *at;
      ++at;
      continue;
    }
    double number = 0;
    // In a name such as case-3, the dash is no sign.
    const char* digits = at + (has_a_sign ? 1 : 0);
    at = std::from_chars(digits, end, number).ptr;
    values_have_begun |= line.number && std::find(digits, at, '.') != at;
    if (!values_have_begun) counters.append(digits, at) += ' ';
    if (!line.number) line.number = number;
    form += '#';
  }
  line.form = std::hash<std::string>()(form);
  line.step = std::hash<std::string>()(form + counters);
  return line;
}

}  // namespace

std::vector<OutputLine> output_lines(std::string_view output, size_t from, size_t to, const LineFilter& left_out) {
  std::vector<OutputLine> lines;
  for (size_t end = 0; (end = output.find('\n', from)) < to; from = end + 1) {
    const std::string_view text = output.substr(from, end - from);
    if (left_out && left_out(text)) continue;
    lines.push_back(read_output_line(text));
    lines.back().from = from;
    lines.back().to = end + 1;
  }
  return lines;
}

}  // namespace hangdog::recover
