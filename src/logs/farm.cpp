#include "logs/farm.hpp"

#include <algorithm>
#include <array>

#include "logs/event.hpp"
#include "model/text.hpp"

namespace hangdog::logs {
namespace {

constexpr size_t most_farms = 32;
constexpr size_t most_held_bytes = size_t{20} << 20;
constexpr size_t most_task_ranges = 20000;
constexpr size_t most_failed_tasks = 1000;
constexpr size_t most_finished_tasks = 300;

size_t weight_of(const LoggedTask& task) { return 300 + task.command.size() + task.quote.text.size(); }

std::string_view take_word(std::string_view& text) {
  size_t start = 0;
  while (start < text.size() && (text[start] == ' ' || text[start] == '\t')) ++start;
  size_t end = start;
  while (end < text.size() && text[end] != ' ' && text[end] != '\t') ++end;
  const std::string_view word = text.substr(start, end - start);
  text.remove_prefix(end);
  return word;
}

std::optional<int32_t> task_number(std::string_view word) {
  const auto number = model::to_number<int32_t>(word);
  return number >= 0 && number < 1'000'000'000 ? number : std::nullopt;
}

void note_run(Farm& farm, int32_t number, std::string_view command, double seconds) {
  farm.longest_run = std::max(farm.longest_run, seconds);
  if (farm.first_finished.size() < most_finished_tasks && seconds >= 0 && seconds < 1e9)
    farm.first_finished[number] = {model::shortened(command, 200), seconds};
}

}  // namespace

void FarmReader::start_file(std::string file) {
  file_ = std::move(file);
  section_ = Section::none;
  lines_ = 0;
}

bool FarmReader::read(const Line& line) {
  if (lines_ < 10) ++lines_;
  if (lines_ == 10 && section_ == Section::none && line.body.size() < 13) return false;  // too short for any record
  return read_joblog(line) || read_queuestate(line) || read_tacc(line);
}

Farm& FarmReader::add_farm(Launcher launcher) {
  if (farms.size() == most_farms) {
    for (const auto& [number, task] : farms.front().open) held_bytes_ -= weight_of(task);
    farms.erase(farms.begin());
  }
  return farms.emplace_back(Farm{.launcher = launcher, .file = file_});
}

// One run's output may be spread over several files.
Farm& FarmReader::tacc_farm() {
  const auto found =
      std::find_if(farms.rbegin(), farms.rend(), [](const Farm& farm) { return farm.launcher == Launcher::tacc; });
  section_ = Section::none;
  return found == farms.rend() ? add_farm(Launcher::tacc) : *found;
}

LoggedTask FarmReader::task_at(const Line& line, std::string_view command, std::string_view host) {
  LoggedTask task{.command = std::string(command), .host = node_name(host)};
  if (line.cut) task.command.clear();  // half a command must never reach rerun.txt
  task.quote = {file_, line.number, std::string(line.text.substr(0, 300))};
  return task;
}

bool FarmReader::has_room(Farm& farm) const {
  if (held_bytes_ >= most_held_bytes) farm.overflowed = true;
  return held_bytes_ < most_held_bytes;
}

void FarmReader::mark(Farm& farm, model::IdSet& set, int32_t number) {
  if (set.ranges.size() < most_task_ranges) return set.add(number);
  farm.overflowed = true;
}

void FarmReader::close_task(Farm& farm, int32_t number) {
  mark(farm, farm.finished, number);
  if (const auto node = farm.open.extract(number)) held_bytes_ -= weight_of(node.mapped());
}

bool FarmReader::read_tacc(const Line& line) {
  std::string_view text = line.body;
  if (text.starts_with("Total jobs:")) {
    const auto total = task_number(model::trim(text.substr(11)));
    if (!total) return false;
    Farm& farm = tacc_farm();
    (farm.total || farm.announced ? add_farm(Launcher::tacc) : farm).total = total;
    return false;  // other programs print these words too
  }
  const size_t at = text.find("Launcher: ");
  if (at == std::string_view::npos) return false;
  text.remove_prefix(at + 10);
  const std::string_view first = take_word(text);
  if (first == "Starting" && take_word(text) == "parallel") {
    Farm& farm = tacc_farm();
    (farm.announced ? add_farm(Launcher::tacc) : farm).announced = true;
    return true;
  }
  const auto number = task_number(take_word(text));
  const std::string_view verb = take_word(text);
  if (first == "Job" && number && verb == "completed") {
    Farm& farm = tacc_farm();
    take_word(text);
    const auto open = farm.open.find(*number);
    if (const auto seconds = task_number(take_word(text)))
      note_run(farm, *number, open == farm.open.end() ? std::string_view() : open->second.command, *seconds);
    close_task(farm, *number);
    return true;
  }
  if (first != "Task" || verb != "running" || take_word(text) != "job")
    return model::is_one_of(first, {"Task", "Setup"});
  const auto job = task_number(take_word(text));
  if (!job || take_word(text) != "on") return true;  // cut short, perhaps within the number
  std::string_view host = take_word(text);
  text = model::trim(text);
  if (text.empty()) host = {};
  Line shown = line;
  shown.cut = line.cut || (!text.empty() && !text.ends_with(')'));
  if (text.starts_with('(')) text = text.substr(1, text.size() - (shown.cut ? 1 : 2));
  Farm& farm = tacc_farm();
  mark(farm, farm.started, *job);
  if (!farm.finished.contains(*job) && has_room(farm)) {
    const auto [entry, added] = farm.open.emplace(*job, task_at(shown, text, host));
    if (added) held_bytes_ += weight_of(entry->second);
  }
  return true;
}

// Seq Host Starttime JobRuntime Send Receive Exitval Signal Command. Pasting turns the tabs into spaces.
bool FarmReader::read_joblog(const Line& line) {
  std::string_view text = line.body;
  if (text.starts_with("Seq")) {
    if (take_word(text) != "Seq" || take_word(text) != "Host" || take_word(text) != "Starttime") return false;
    add_farm(Launcher::parallel).announced = true;
    section_ = Section::joblog;
    return true;
  }
  if (section_ != Section::joblog && lines_ > 2) return false;
  std::array<std::string_view, 8> cells;
  for (auto& cell : cells) cell = take_word(text);
  const auto number = task_number(cells[0]);
  const auto code = model::to_number<int32_t>(cells[6]);
  const auto signal = model::to_number<int32_t>(cells[7]);
  if (!number || cells[1].empty()) return false;
  if (section_ != Section::joblog) {
    // The end of a job log, without its header.
    if (!code || !signal || cells[2].find('.') != 10 || !model::contains(cells[3], ".") ||
        model::to_number<double>(cells[1]))
      return false;
    add_farm(Launcher::parallel);
    section_ = Section::joblog;
  }
  if (cells[2].find_first_not_of("0123456789.") != std::string_view::npos) return false;
  Farm& farm = farms.back();
  mark(farm, farm.started, *number);
  // Under --resume-failed, a later row replaces an earlier one.
  farm.failed.erase(*number);
  close_task(farm, *number);
  if (!code || !signal) return true;
  if (*code == 0 && *signal == 0) {
    note_run(farm, *number, model::trim(text), model::to_number<double>(cells[3]).value_or(0));
    return true;
  }
  LoggedTask task = task_at(line, model::trim(text), cells[1] == ":" ? "" : cells[1].substr(cells[1].find('@') + 1));
  if (*code == -1 && has_room(farm)) {
    task.state = model::TaskState::ended;
    held_bytes_ += weight_of(task);
    farm.open[*number] = std::move(task);
  } else if (farm.failed.size() < most_failed_tasks) {
    task.command = model::shortened(task.command, 200);
    farm.failed[*number] = {*code, *signal, std::move(task)};
  } else {
    farm.overflowed = true;
  }
  return true;
}

bool FarmReader::read_queuestate(const Line& line) {
  const bool within = section_ >= Section::queued;
  if (line.body == "queued" && lines_ < 10) {
    add_farm(Launcher::pylauncher);
    section_ = Section::queued;
    labelled_ = line.label.has_value();
    return true;
  }
  if (!within) return false;
  if (line.body == "running" || line.body == "completed") {
    section_ = line.body == "running" ? Section::running : Section::completed;
    farms.back().announced = section_ == Section::completed;
    return true;
  }
  std::string_view command = line.body;
  const auto number = labelled_ ? take_label(command) : line.label;
  if (!number || *number >= 1'000'000'000) return false;
  Farm& farm = farms.back();
  mark(farm, farm.started, *number);
  if (section_ == Section::completed) {
    close_task(farm, *number);
  } else if (has_room(farm) && !farm.open.contains(*number)) {
    LoggedTask& task = farm.open[*number] = task_at(line, command, "");
    if (section_ == Section::queued) task.state = model::TaskState::never_started;
    held_bytes_ += weight_of(task);
  }
  return true;
}

}  // namespace hangdog::logs
