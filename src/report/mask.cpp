#include "report/mask.hpp"

#include <algorithm>

#include "model/secrets.hpp"
#include "model/shapes.hpp"
#include "model/text.hpp"
#include "report/secret_patterns.hpp"

namespace hangdog::report {
namespace {

// A shorter one would be found in innocent text.
constexpr size_t shortest_known = 6;

// The words of a command that are secrets because of the word before them.
std::vector<size_t> secret_words(const std::vector<std::string>& words) {
  std::vector<size_t> places;
  for (size_t at = 1; at < words.size(); ++at) {
    const std::string& option = words[at - 1];
    if (option.starts_with("-") && option.find_first_of("= ") == std::string::npos && model::names_a_secret(option) &&
        !words[at].starts_with("--") && model::may_be_a_secret(words[at]))
      places.push_back(at);
  }
  return places;
}

// The value of NAME=VALUE, which in one word may hold any character.
std::string_view assigned_secret(std::string_view word) {
  const size_t sign = word.find('=');
  if (sign == std::string_view::npos || word.find_first_of(" /") < sign || !model::names_a_secret(word.substr(0, sign)))
    return {};
  return model::may_be_a_secret(word.substr(sign + 1)) ? word.substr(sign + 1) : std::string_view();
}

// What stands between spaces, quotes and a shell's signs.
std::vector<std::string_view> bare_words(std::string_view text) {
  constexpr std::string_view between = " \t\r\n'\"`\\;|&()<>";
  std::vector<std::string_view> words;
  for (size_t at = 0; (at = text.find_first_not_of(between, at)) != std::string_view::npos; at += words.back().size())
    words.push_back(text.substr(at, text.find_first_of(between, at) - at));
  return words;
}

}  // namespace

void Mask::learn(std::string_view secret) {
  for (const std::string_view line : model::split(secret, '\n')) {
    if (line.size() >= shortest_known) known_.emplace(line);
  }
}

void Mask::learn_variables(const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) {
    if (model::names_a_secret(name) && model::is_worth_tracing(name, value)) learn(value);
  }
}

void Mask::learn_command(const std::vector<std::string>& command) {
  const auto learn_named = [this](std::string_view name, std::string_view secret) {
    if (model::is_worth_tracing(name, secret)) learn(secret);
  };
  for (const size_t at : secret_words(command)) learn_named(command[at - 1], command[at]);
  for (const std::string& word : command) learn_named(word.substr(0, word.find('=')), assigned_secret(word));
  const std::string line = model::join(command, " ");
  for (const std::string_view secret : find_secrets(line)) learn_named("", secret);
}

void Mask::learn_withheld(const std::vector<std::string>& command, const std::vector<std::string>& shown) {
  if (command == shown) return;
  const std::string line = model::join(command, " ");
  const std::string shown_line = model::join(shown, " ");
  const auto shown_words = bare_words(shown_line);
  const std::set<std::string_view> kept(shown_words.begin(), shown_words.end());
  for (const std::string_view word : bare_words(line)) {
    // Our own sentences have plain words and paths that are not from the command.
    const bool may_be_ours =
        word.size() < shortest_known || word.starts_with('/') || std::ranges::all_of(word, ::islower);
    if (!may_be_ours && !kept.contains(word)) withheld_.emplace(word);
  }
}

std::string Mask::advice(const std::string& text) const {
  std::string shown;
  size_t done = 0;
  for (const std::string_view word : bare_words(text)) {
    if (!withheld_.contains(word)) continue;
    const auto start = static_cast<size_t>(word.data() - text.data());
    shown.append(text, done, start - done).append(hidden);
    done = start + word.size();
  }
  return this->text(shown.append(text, done));
}

std::string Mask::text(std::string text) const {
  if (text.size() < shortest_known) return text;
  std::vector<std::string_view> secrets = find_secrets(text);
  const std::string_view all = text;
  for (const std::string& secret : known_) {
    const std::string_view start = std::string_view(secret).substr(0, shortest_known);
    for (size_t at = 0; (at = all.find(start, at)) != std::string_view::npos; ++at) {
      const auto length = static_cast<size_t>(std::ranges::mismatch(secret, all.substr(at)).in1 - secret.begin());
      // The text may have been shortened in the middle of it.
      if (length == secret.size() || all.substr(at + length).starts_with("..."))
        secrets.push_back(all.substr(at, length));
    }
  }
  if (secrets.empty()) return text;
  std::ranges::sort(secrets, {}, [](std::string_view secret) { return secret.data(); });
  std::string masked;
  size_t done = 0;
  for (const std::string_view secret : secrets) {
    const auto start = static_cast<size_t>(secret.data() - all.data());
    if (start > done || masked.empty()) masked.append(all.substr(done, start - done)).append(hidden);
    done = std::max(done, start + secret.size());
  }
  return masked.append(all.substr(done));
}

std::vector<std::string> Mask::command(std::vector<std::string> words) const {
  for (const size_t at : secret_words(words)) words[at] = hidden;
  for (std::string& word : words) {
    if (const size_t length = assigned_secret(word).size(); length > 0)
      word.replace(word.size() - length, length, hidden);
    word = text(std::move(word));
  }
  return words;
}

template <typename T>
void Mask::apply_to_value(T& value, std::map<const void*, std::shared_ptr<void>>& done) const {
  using model::is_a;
  if constexpr (std::is_same_v<T, std::string>) {
    value = text(std::move(value));
  } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    value = command(std::move(value));
  } else if constexpr (std::is_same_v<T, model::Invocation>) {
    value = {};
  } else if constexpr (std::is_same_v<T, model::Part> || std::is_same_v<T, model::RankRecord>) {
    // Keys and counts, of which a large job has millions.
  } else if constexpr (model::Record<T>) {
    value.with_fields([&](auto&... field) { (apply_to_value(field, done), ...); });
  } else if constexpr (model::is_optional<T>) {
    if (value) apply_to_value(*value, done);
  } else if constexpr (is_a<T, std::variant>) {
    std::visit([&](auto& held) { apply_to_value(held, done); }, value);
  } else if constexpr (is_a<T, std::pair>) {
    if constexpr (!std::is_const_v<typename T::first_type>) apply_to_value(value.first, done);
    apply_to_value(value.second, done);
  } else if constexpr (is_a<T, model::Shared>) {
    // The old one is kept too, so that its address is not used again.
    using OldAndNew = std::pair<T, T>;
    auto& both = done[value.get()];
    if (!both) {
      auto copy = *value;
      apply_to_value(copy, done);
      both = std::make_shared<OldAndNew>(value, std::move(copy));
    }
    value = static_cast<const OldAndNew*>(both.get())->second;
  } else if constexpr (std::ranges::range<T>) {
    for (auto& item : value) apply_to_value(item, done);
  }
}

void Mask::learn_from(model::Evidence& evidence) {
  learn_command(evidence.job.command);
  std::set<const void*> learnt;
  for (model::Node& node : evidence.nodes) {
    for (const std::string& secret : std::exchange(node.secrets, {})) learn(secret);
    for (const model::Process& process : node.processes) {
      if (learnt.insert(process.command.get()).second) learn_command(*process.command);
    }
  }
}

void Mask::apply_to(model::Saved& saved) {
  learn_from(saved.evidence);
  std::map<const void*, std::shared_ptr<void>> done;
  apply_to_value(saved, done);
}

}  // namespace hangdog::report
