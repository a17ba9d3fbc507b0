#include "agent/task_reader.hpp"

#include <algorithm>

#include "agent/invocation.hpp"
#include "agent/make.hpp"
#include "agent/snakemake.hpp"
#include "model/launchers.hpp"
#include "model/text.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

// A file that takes longer is on a dead mount.
constexpr model::Seconds task_file_limit{1};

// The file that GNU parallel or xargs takes its tasks from.
std::string input_of(const Relative& launcher) {
  const auto& command = launcher.command;
  const auto option = std::find_if(command.begin(), command.end(), [](const auto& word) {
    return model::is_one_of(word, {"-a", "--arg-file", "::::"});
  });
  if (command.end() - option > 1) return option[1];
  const std::string input = sys::read_link(probe::proc_path(launcher.pid, "fd/0")).value_or("");
  return input.starts_with("/") && !input.starts_with("/dev/") ? input : "";
}

}  // namespace

std::optional<model::Task> TaskReader::read(model::Task task, const Newcomer& process) {
  task.leads_a_group = getpgid(process.pid) == process.pid;
  task.folder = sys::read_link(probe::proc_path(process.pid, "cwd")).value_or("");
  const Relative& parent = process.parent;
  if (task.farm == model::Farm::parallel || task.farm == model::Farm::xargs) task.list = input_of(parent);
  if (!task.list.empty() && !task.list.starts_with("/")) task.list = task.folder + "/" + task.list;
  std::string line;
  if (task.number == 0) {
    Sequence& sequence = sequences_[parent.pid];
    if (task.farm == model::Farm::xargs && sequence.items.size() <= static_cast<size_t>(sequence.last)) {
      sequence.items = sys::within(task_file_limit, [parent] {
                         return read_xargs_input(parent.pid, parent.command);
                       }).value_or(std::vector<std::string>{});
    }
    const auto item = match_xargs_item(sequence, parent.command, process.command);
    task.number = item.value_or(sequence.last + 1);
    sequence.last = std::max(sequence.last, task.number);
    if (item) sequence.matched.add(*item);
    if (item && xargs_runs_its_items(parent.command)) task.command = line = sequence.items[*item - 1];
  }
  task.invocation = sys::within(task_file_limit, [task, process, line, under_run = under_run_] {
                      return read_invocation(task, process, line, under_run);
                    }).value_or(model::Invocation{});
  if (model::is_a_workflow(task.farm)) {
    const auto read_rule = [farm = task.farm, process] {
      return farm == model::Farm::make ? std::optional(read_make_target(process.parent.pid, process.pid))
                                       : read_snakemake_job(process.parent.pid, process.command);
    };
    const auto rule = sys::within(task_file_limit, read_rule).value_or(model::WorkflowRule{});
    if (!rule) return std::nullopt;
    task.rule = *rule;
  }
  return task;
}

}  // namespace hangdog::agent
