#include "report/wording.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "report/words/filling.hpp"

namespace hangdog::report {
namespace {

void add_advice(const Words& words, const model::Observation& observation, std::vector<std::string>& advice) {
  if (words.role == Role::sole_advice) advice.clear();
  for (const std::string_view line : model::split(words.advice, '\n')) {
    std::string text = filled_in(line, observation);
    if (!text.empty()) advice.insert(words.role == Role::first_advice ? advice.begin() : advice.end(), std::move(text));
  }
}

// Of a verdict, or of a finding.
void write_sentences(auto& told) {
  std::vector<std::string> summary;
  told.facts.clear();
  told.advice.clear();
  for (const model::Observation& observation : told.observations) {
    const Words* words = words_for(observation);
    if (words == nullptr) continue;
    if (words->role == Role::summary) summary.push_back(in_words(observation));
    if (words->role == Role::fact) told.facts.push_back(in_words(observation));
    add_advice(*words, observation, told.advice);
  }
  told.summary = model::join(summary, " ");
}

void add_what_was_unseen(model::Verdict& verdict) {
  for (const model::Observation& observation : verdict.observations) {
    const Words* words = words_for(observation);
    if (words == nullptr || words->role != Role::unseen) continue;
    const std::string text = in_words(observation);
    if (!std::ranges::binary_search(verdict.unseen, text))
      verdict.unseen.insert(std::ranges::lower_bound(verdict.unseen, text), text);
  }
}

std::string one_of(const model::Difference::Values& values) {
  constexpr size_t most_shown = 3;
  std::vector<std::string> shown;
  for (const auto& value : values) {
    if (shown.size() < most_shown) shown.push_back(value.value_or("not set"));
  }
  return model::join(shown, " or ") + (values.size() > most_shown ? ", ..." : "");
}

std::string processes_in_words(const model::Who& who) {
  std::vector<std::string> programs = who.programs;
  constexpr size_t most_named = 3;
  if (programs.size() > most_named) programs.back() = "others";
  for (std::string& program : programs) program = model::shortened(program, 40);
  return who.pids.size() == 1 ? fmt::format("{} (pid {})", model::listed(programs), who.pids[0])
                              : fmt::format("{} processes of {}", who.pids.size(), model::listed(programs));
}

}  // namespace

std::string in_words(const model::Observation& observation) {
  const Words* words = words_for(observation);
  return words == nullptr ? observation.kind : filled_in(words->text, observation);
}

std::string in_words(const model::Who& who) {
  if (who.size() == 0) return "";
  std::string text = who.pids.empty() ? who.ranks.named() : processes_in_words(who);
  if (who.thread != 0)
    text.insert(0, who.main_thread ? "the main thread of " : fmt::format("thread {} of ", who.thread));
  return who.hosts.empty() ? text : text + " on " + model::named_hosts(who.hosts);
}

std::string in_words(const std::vector<model::TaskVerdict>& tasks) {
  model::IdSet numbers;
  for (const model::TaskVerdict& task : tasks) numbers.add(task.number);
  const std::string command = model::shortened(tasks[0].command, 80);
  if (tasks.size() == 1) return fmt::format("task {} ({})", tasks[0].number, command);
  return fmt::format("{} (task {} is {})", numbers.named("task"), tasks[0].number, command);
}

void put_into_words(model::Finding& finding) { write_sentences(finding); }

void put_into_words(model::Verdict& verdict) {
  write_sentences(verdict);
  add_what_was_unseen(verdict);
  for (model::Group& group : verdict.groups) group.doing = in_words(group.activity);
  for (model::Difference& difference : verdict.differences) {
    difference.culprits = one_of(difference.culprits_have);
    difference.others = one_of(difference.others_have);
  }
  for (model::TaskVerdict& task : verdict.tasks) {
    if (task.finding) put_into_words(*task.finding);
  }
}

void reword_after_an_ending(model::Verdict& verdict) {
  const auto reword = [](auto& told) {
    if (std::erase_if(told.observations,
                      [](const model::Observation& seen) { return seen.kind == "can-be-continued"; }) > 0)
      write_sentences(told);
  };
  reword(verdict);
  for (model::TaskVerdict& task : verdict.tasks) {
    if (task.finding && task.state == model::TaskState::ended) reword(*task.finding);
  }
}

}  // namespace hangdog::report
