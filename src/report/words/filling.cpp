#include "report/words/filling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "report/wording.hpp"

namespace hangdog::report {
namespace {

using model::Value;
using Texts = std::vector<std::string>;

Texts texts_of(const Value& value) {
  if (const auto* texts = std::get_if<Texts>(&value)) return *texts;
  Texts texts;
  if (const auto* observations = std::get_if<model::Observations>(&value)) {
    for (const model::Observation& observation : *observations) texts.push_back(in_words(observation));
  }
  return texts;
}

struct Speaker {
  std::string operator()(std::monostate /*none*/) const { return ""; }
  std::string operator()(bool yes) const { return yes ? "yes" : ""; }
  std::string operator()(int64_t number) const { return std::to_string(number); }
  std::string operator()(double figure) const { return fmt::format("{}", figure); }
  std::string operator()(const std::string& text) const { return text; }
  std::string operator()(model::Seconds length) const { return model::spoken(length); }
  std::string operator()(model::Bytes bytes) const { return model::spoken_bytes(bytes.count); }
  std::string operator()(model::Share share) const { return fmt::format("{:.0f}%", share.of_one * 100); }
  std::string operator()(const model::IdSet& ranks) const { return ranks.empty() ? "" : ranks.named(); }
  std::string operator()(const model::Hosts& hosts) const {
    return hosts.names.empty() ? "" : model::named_hosts(hosts.names);
  }
  std::string operator()(const model::Who& who) const { return in_words(who); }
  std::string operator()(const Texts& texts) const { return model::listed(texts); }
  std::string operator()(const model::Observations& items) const { return model::listed(texts_of(items)); }
  std::string operator()(const model::Place& place) const {
    const std::string function =
        place.function == "<module>" ? "the script's top level" : model::shortened(place.function, 60);
    return place.line == 0 ? function : fmt::format("{} ({}:{})", function, model::base_name(place.file), place.line);
  }
};

std::string spoken_value(const Value& value) { return std::visit(Speaker(), value); }

size_t size_of(const Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return *number;
  if (const auto* ids = std::get_if<model::IdSet>(&value)) return ids->size();
  if (const auto* who = std::get_if<model::Who>(&value)) return who->size();
  return texts_of(value).size();
}

std::string as_typed(const Value& value) {
  if (const auto* length = std::get_if<model::Seconds>(&value)) return model::as_option(*length);
  const auto* hosts = std::get_if<model::Hosts>(&value);
  return model::shell_quoted(hosts != nullptr ? model::compress_hosts(hosts->names) : spoken_value(value));
}

// The first `wanted` that is not within braces.
size_t find_outside_braces(std::string_view text, char wanted) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (depth == 0 && text[at] == wanted) return at;
    depth += text[at] == '{' ? 1 : text[at] == '}' ? -1 : 0;
  }
  return text.size();
}

std::string_view chosen(std::string_view choices, bool first) {
  const size_t bar = find_outside_braces(choices, '|');
  return first ? choices.substr(0, bar) : choices.substr(std::min(bar + 1, choices.size()));
}

// `form` is what follows the field's name.
std::string in_form(const Value& value, std::string_view form, const model::Observation& observation) {
  if (form.empty()) return spoken_value(value);
  const std::string_view rest = form.substr(1);
  switch (form[0]) {
    case '?':
      return filled_in(chosen(rest, !spoken_value(value).empty()), observation);
    case ':':
      return filled_in(chosen(rest, size_of(value) == 1), observation);
    case '#': {
      const auto* ids = std::get_if<model::IdSet>(&value);
      return ids != nullptr ? ids->named(rest) : model::counted(size_of(value), rest);
    }
    case '$':
      return as_typed(value);
    case ',':
      return model::with_commas(size_of(value));
    case '.': {
      const auto* figure = std::get_if<double>(&value);
      return figure == nullptr ? "" : fmt::format("{:.{}f}", *figure, model::to_number<int>(rest).value_or(0));
    }
    case '+':
      return model::join(texts_of(value), rest);
    default: {
      const Words* words = words_for(fmt::format("{}:{}", rest, spoken_value(value)));
      if (words == nullptr) words = words_for(fmt::format("{}:", rest));
      return words == nullptr ? "" : filled_in(words->text, observation);
    }
  }
}

std::string field_in_words(std::string_view blank, const model::Observation& observation) {
  std::string name(blank.substr(0, blank.find_first_of("?:#$,.+@")));
  const bool starts_a_sentence = std::isupper(name[0]) != 0;
  if (starts_a_sentence) name[0] = static_cast<char>(std::tolower(name[0]));
  const Value& value = observation[name];
  const std::string text = in_form(value, blank.substr(name.size()), observation);
  const auto* who = std::get_if<model::Who>(&value);
  const bool starts_with_a_program = who != nullptr && !who->pids.empty() && who->thread == 0;
  return starts_a_sentence && !starts_with_a_program ? model::capitalised(text) : text;
}

}  // namespace

const Words* words_for(std::string_view kind) {
  static const auto by_kind = [] {
    std::map<std::string_view, const Words*> all;
    for (const auto table : {words_on_hardware(), words_on_jobs(), words_on_mpi(), words_on_node_health(),
                             words_on_processes(), words_on_runtimes(), words_on_speed(), words_on_waits()}) {
      for (const Words& words : table) all[words.kind] = &words;
    }
    return all;
  }();
  const auto found = by_kind.find(kind);
  return found == by_kind.end() ? nullptr : found->second;
}

const Words* words_for(const model::Observation& observation) {
  const Words* words = nullptr;
  if (const auto* runtime = std::get_if<std::string>(&observation["runtime"])) {
    words = words_for(observation.kind + "/" + *runtime);
    if (words == nullptr) words = words_for(observation.kind + "/");
  }
  return words != nullptr ? words : words_for(observation.kind);
}

std::string filled_in(std::string_view text, const model::Observation& observation) {
  std::string filled;
  for (size_t open = 0; (open = text.find('{')) != std::string_view::npos;) {
    const std::string_view rest = text.substr(open + 1);
    const size_t close = find_outside_braces(rest, '}');
    filled.append(text.substr(0, open)).append(field_in_words(rest.substr(0, close), observation));
    text = rest.substr(std::min(close + 1, rest.size()));
  }
  return filled.append(text);
}

}  // namespace hangdog::report
