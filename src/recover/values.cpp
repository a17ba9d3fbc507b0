#include "recover/values.hpp"

#include <glob.h>
#include <re2/re2.h>

#include <algorithm>

#include "model/text.hpp"
#include "recover/whole.hpp"
#include "sys/process.hpp"

namespace hangdog::recover {
namespace {

using Words = std::vector<std::string>;

Words option_values(const Words& names, const Words& arguments) {
  for (size_t at = arguments.size(); at-- > 0;) {
    for (const std::string& name : names) {
      if (arguments[at] == name && at + 1 < arguments.size()) return {arguments[at + 1]};
      if (arguments[at].starts_with(name + "=")) return {arguments[at].substr(name.size() + 1)};
    }
  }
  return {};
}

Words values_in_file(const Source& source, const std::string& path) {
  // That reads regular files only: a pipe would take the program's input away.
  const std::string text = bytes_at(path, 0, size_t{4} << 20);
  const RE2 match(source.match, RE2::Latin1);
  const RE2 section(source.section, RE2::Latin1);
  std::vector<re2::StringPiece> groups(match.NumberOfCapturingGroups() + 1);
  Words found;
  bool within = source.section.empty();
  for (const std::string_view raw : model::split(text, '\n')) {
    const std::string line(model::trim(raw));
    if (!source.section.empty() && line.starts_with('['))
      within = RE2::FullMatch(line.substr(1, line.find(']') - 1), section);
    if (!within || !match.Match(line, 0, line.size(), RE2::UNANCHORED, groups.data(), groups.size())) continue;
    for (size_t group = 1; group < groups.size(); ++group) {
      std::string value(groups[group].data(), groups[group].size());
      if (value.size() > 1 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0])
        value = value.substr(1, value.size() - 2);
      if (!value.empty() && std::ranges::count(found, value) == 0) found.push_back(value);
    }
  }
  return found;
}

Words values_from(const Source& source, const LaunchLine& line, const Values& known) {
  if (!source.option.empty()) return option_values(source.option, line.arguments);
  if (!source.file.empty()) return values_in_file(source, path_from(line.folder, fill_text(source.file, known)));
  if (!source.variable.empty() || source.text == "{stdin}") {
    const std::string value =
        source.variable.empty() ? line.input : sys::variable(source.variable.c_str()).value_or("");
    return value.empty() ? Words() : Words{value};
  }
  if (source.argument.empty()) return {source.text};
  const RE2 expression(source.argument, RE2::Latin1);
  const auto found =
      std::ranges::find_if(line.arguments, [&](const std::string& word) { return RE2::FullMatch(word, expression); });
  return found == line.arguments.end() ? Words() : Words{*found};
}

std::string as_glob(std::string value, const ValueRule& rule) {
  if (!rule.wildcards.empty()) RE2::GlobalReplace(&value, RE2(rule.wildcards, RE2::Latin1), "\x01");
  value = glob_escaped(value);
  std::replace(value.begin(), value.end(), '\x01', '*');
  return value;
}

}  // namespace

Words paths_matching(const Words& patterns) {
  Words paths;
  for (const std::string& pattern : patterns) {
    glob_t found{};
    if (glob(pattern.c_str(), GLOB_BRACE, nullptr, &found) == 0)
      paths.insert(paths.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
  }
  return paths;
}

std::string glob_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (model::contains(R"(*?[]{}\)", std::string_view(&c, 1))) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

Values find_values(const Recipe& recipe, const LaunchLine& line) {
  Values values;
  // A file's name may be a value from the command line, so those come first.
  for (const bool from_files : {false, true}) {
    for (const auto& [name, rule] : recipe.values) {
      if (std::ranges::any_of(rule.from, [](const Source& source) { return !source.file.empty(); }) != from_files)
        continue;
      for (const Source& source : rule.from) {
        for (std::string value : values_from(source, line, values)) {
          if (value.ends_with(rule.strip)) value.resize(value.size() - rule.strip.size());
          if (!value.empty()) values[name].push_back(value + source.append);
        }
        if (values.contains(name)) break;
      }
    }
  }
  return values;
}

Words fill_patterns(const Words& patterns, const Recipe& recipe, const Values& values, const std::string& folder) {
  static const RE2 placeholder(R"((?s)(.*?)\{(\w+)\})");
  Words all;
  for (const std::string& pattern : patterns) {
    Words starts{""};
    re2::StringPiece rest(pattern);
    for (std::string before, name; RE2::Consume(&rest, placeholder, &before, &name);) {
      Words longer;
      if (values.contains(name)) {
        for (const std::string& start : starts) {
          for (const std::string& value : values.at(name))
            longer.push_back(start + before + as_glob(value, recipe.values.at(name)));
        }
      }
      starts = std::move(longer);
    }
    for (const std::string& start : starts)
      all.push_back(path_from(glob_escaped(folder), start + std::string(rest.data(), rest.size())));
  }
  return all;
}

std::string fill_text(std::string text, const Values& values) {
  for (const auto& [name, found] : values) {
    const std::string mark = "{" + name + "}";
    for (size_t at = 0; (at = text.find(mark, at)) != std::string::npos; at += found[0].size())
      text.replace(at, mark.size(), found[0]);
  }
  return text;
}

}  // namespace hangdog::recover
