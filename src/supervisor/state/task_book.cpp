#include "supervisor/state/task_book.hpp"

#include <algorithm>

#include "model/launchers.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"
#include "supervisor/state/timing.hpp"

namespace hangdog::supervisor {
namespace {

constexpr size_t tasks_remembered = 501;
// After the key of an ended task, so that the judge does not take its later steps for it.
constexpr const char* runs_on = ":runs-on";
// The same, where its launcher runs it again under that key.
constexpr const char* an_earlier_try = ":earlier";

bool is_step(const std::string& key) { return key.starts_with("step:"); }

// Tasks learn from one another if one launcher has them from one list, or by one rule. With neither, they must run the
// same program, or script of an interpreter, but for numbers in its name.
std::string kind_of(const std::string& key, const model::Task& task) {
  using model::Farm;
  std::string kind = key.substr(0, key.rfind(':') + 1);
  if (task.farm != Farm::steps && task.farm != Farm::declared && !model::is_a_workflow(task.farm)) return kind;
  if (model::is_a_workflow(task.farm) && task.rule.name.empty()) return key;
  kind += task.rule.name;
  if (task.farm == Farm::snakemake) return kind;
  for (const std::string_view word : model::words(task.command)) {
    const std::string_view name = model::base_name(word);
    std::ranges::copy_if(name, std::back_inserter(kind),
                         [](unsigned char letter) { return std::isdigit(letter) == 0; });
    if (!word.starts_with('-') && !model::is_shell(name) &&
        !model::starts_with_any(name, {"python", "perl", "Rscript", "julia"}))
      break;
  }
  // Each line of a recipe is a task. They differ in more than files and numbers.
  for (const std::string_view word : model::words(task.command)) {
    if (task.farm == Farm::make && word.find_first_of("./0123456789") == std::string::npos) kind += word;
  }
  return kind;
}

// For a task that has not started. It has had no slot, so that is left to whatever runs it.
model::Invocation like_that_of(const model::Task& sibling, int32_t number, const std::string& line) {
  model::Invocation invocation{.folder = sibling.invocation.folder, .line = line};
  for (const auto& [name, value] : sibling.invocation.variables) {
    if (name == "LAUNCHER_WORKDIR") invocation.folder = value;
    if (const model::Launcher* launcher = model::launcher_that_sets(name);
        launcher != nullptr && launcher->task_number == name) {
      invocation.variables[name] = std::to_string(number);
    } else if (name.starts_with("LAUNCHER_") && !name.ends_with("_ID")) {
      invocation.variables[name] = value;
    }
  }
  return invocation;
}

template <typename Value>
auto median_of(const std::deque<model::Pace>& paces, Value model::Pace::*member) {
  std::vector<Value> values;
  values.reserve(paces.size());
  for (const model::Pace& pace : paces) values.push_back(pace.*member);
  std::sort(values.begin(), values.end());
  return values.empty() ? Value{} : values[values.size() / 2];
}

}  // namespace

void TaskBook::adjust(model::Part& part) const {
  if (!steps_are_tasks_ && is_step(part.task)) part.task.clear();
}

void TaskBook::adjust(model::Node& node) const {
  for (auto& process : node.processes) adjust(process.identity.part);
  for (auto& rank : node.departed) adjust(rank.identity.part);
  for (auto& output : node.outputs) {
    if (!steps_are_tasks_ && is_step(output.task)) output.task.clear();
  }
}

void TaskBook::hear(const std::string& host, model::Pulse& pulse) {
  for (auto& [key, task] : pulse.new_tasks) {
    if (task.farm == model::Farm::steps)
      task.number -= std::distance(own_steps_.begin(), own_steps_.lower_bound(task.number - 1));
    started_.add(task.number);
    if (owed_.note_start(key, task)) set_aside(key, an_earlier_try);
    latest_.push_back(task);
    if (latest_.size() > 16) latest_.pop_front();
    if (task.farm == model::Farm::launcher) running_.erase(key);  // its helpers come first, with the last task's CMD
    model::Task& known = running_.try_emplace(key, task).first->second;
    // GNU parallel's own helpers carry a task's number too, but only the task gets a process group.
    if (task.farm == model::Farm::parallel && task.leads_a_group && !known.leads_a_group) known = std::move(task);
  }
  if (!steps_are_tasks_) {
    std::set<std::string> here;
    for (const auto& part : pulse.parts) {
      if (is_step(part.part.task)) here.insert(part.part.task);
    }
    for (const auto& key : steps_by_host_[host]) {
      if (!here.contains(key)) running_.erase(key);
    }
    steps_by_host_[host] = std::move(here);
    std::erase_if(steps_by_host_, [](const auto& entry) { return entry.second.empty(); });
    steps_are_tasks_ =
        steps_by_host_.size() > 1 || (!steps_by_host_.empty() && steps_by_host_.begin()->second.size() > 1);
  }
  for (auto& part : pulse.parts) adjust(part.part);
  // Some were over before they had a pulse of their own.
  for (const auto& entry : pulse.new_tasks) {
    const bool lives =
        is_step(entry.first) || std::any_of(pulse.parts.begin(), pulse.parts.end(),
                                            [&](const auto& part) { return part.part.task == entry.first; });
    if (!lives) running_.erase(entry.first);
  }
}

void TaskBook::finish(const std::string& key, const model::Pace& pace) {
  if (running_.contains(key) && !has_ended(key) && first_finished_.size() < tasks_remembered)
    first_finished_.emplace_back(running_[key], pace.age);
  const auto task = running_.extract(key);
  if (!task || has_ended(key)) return;
  ++finished_;
  longest_run_ = std::max(longest_run_, pace.age);

  if (siblings_.size() > tasks_remembered) siblings_.clear();
  Siblings& siblings = siblings_[kind_of(key, task.mapped())];
  ++siblings.finished;
  siblings.longest_silence = std::max(siblings.longest_silence, pace.longest_silence);
  if (pace.longest_silence > pace.age / 2)
    siblings.longest_mute_run = std::max(siblings.longest_mute_run, pace.longest_silence);
  last_finished_.push_back(pace);
  if (last_finished_.size() > tasks_remembered) last_finished_.pop_front();
}

std::optional<model::Seconds> TaskBook::learned_limit(const std::string& key, const model::Rules& rules) const {
  // The silence of such a task is only its run time, in which healthy tasks have been seen to differ forty times over.
  constexpr int margin_of_a_run = 50;
  const auto task = running_.find(key);
  const auto found = task == running_.end() ? siblings_.end() : siblings_.find(kind_of(key, task->second));
  if (found == siblings_.end() || found->second.finished < model::enough_to_learn_from) return std::nullopt;
  const Siblings& siblings = found->second;
  // Any task seems silent from one pulse to the next.
  const bool some_are_mute = siblings.longest_mute_run > pulse_interval(rules) * 2.5;
  return std::max({rules.patience, siblings.longest_silence * model::margin_of_a_stall,
                   siblings.longest_mute_run * (some_are_mute ? margin_of_a_run : 0)});
}

void TaskBook::end(model::TaskVerdict task) {
  task.state = model::TaskState::ended;
  if (const auto ended = running_.find(task.part); ended != running_.end())
    owed_.note_ending(task.part, ended->second, has_a_twin(task.part, ended->second));
  else
    owed_.note_ending(task.part, {}, true);
  std::erase_if(ended_, [&](const auto& earlier) {
    return earlier.part == task.part + runs_on || earlier.part == task.part + an_earlier_try;
  });
  ended_.push_back(std::move(task));
}

void TaskBook::judge_again(const std::string& key) { set_aside(key, runs_on); }

void TaskBook::set_aside(const std::string& key, const char* mark) {
  for (model::TaskVerdict& task : ended_) {
    if (task.part == key) task.part += mark;
  }
}

bool TaskBook::has_a_twin(const std::string& key, const model::Task& task) const {
  const auto runs_beside_it = [&](const auto& other) {
    return other.first != key && do_the_same_work(other.second, task);
  };
  const auto ran_before_it = [&](const auto& other) { return do_the_same_work(other.first, task); };
  return std::ranges::any_of(running_, runs_beside_it) || std::ranges::any_of(first_finished_, ran_before_it);
}

bool TaskBook::has_ended(const std::string& key) const {
  return std::any_of(ended_.begin(), ended_.end(),
                     [&](const auto& task) { return task.part == key || task.part == key + runs_on; });
}

std::vector<model::TaskVerdict> TaskBook::never_started(std::string_view list) const {
  if (latest_.empty()) return {};
  const model::Task& last = latest_.back();
  auto lines = model::split(list, '\n');
  std::erase_if(lines, [](auto line) { return model::trim(line).empty(); });
  // The list may hold only arguments, and then we cannot tell the commands.
  const bool holds_commands =
      last.farm == model::Farm::launcher || std::any_of(latest_.begin(), latest_.end(), [&](const model::Task& task) {
        return task.number > 0 && static_cast<size_t>(task.number) <= lines.size() &&
               model::trim(lines[task.number - 1]) == task.command;
      });
  std::vector<model::TaskVerdict> tasks;
  for (auto number = last.in_order ? started_.ranges.back().second + 1 : 1;
       holds_commands && static_cast<size_t>(number) <= lines.size(); ++number) {
    if (started_.contains(number)) continue;
    const std::string line(lines[number - 1]);
    tasks.push_back({.number = number,
                     .command = line,
                     .state = model::TaskState::never_started,
                     .invocation = like_that_of(last, number, line)});
  }
  return tasks;
}

void TaskBook::describe(model::Evidence& evidence) const {
  evidence.tasks = running_;
  evidence.farm = {finished_, median_of(last_finished_, &model::Pace::age), longest_run_,
                   median_of(last_finished_, &model::Pace::written), ended_};
  evidence.farm.first_finished = first_finished_;
}

}  // namespace hangdog::supervisor
