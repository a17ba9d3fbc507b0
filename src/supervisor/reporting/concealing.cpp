#include "supervisor/reporting/concealing.hpp"

#include <unistd.h>

#include <map>

#include "model/settings.hpp"
#include "model/text.hpp"
#include "report/command_filter.hpp"
#include "report/mask.hpp"
#include "supervisor/console/console.hpp"
#include "sys/deadline.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {
namespace {

// A report must not wait for a slow file system. A path that has not been found by then is not shown.
constexpr sys::Seconds paths_limit{0.5};

// Finds out which paths exist. They may be on a dead mount, so they are gathered first, and tried by one child.
class Paths {
 public:
  // `work` asks through from(). Its first run only gathers the paths, and its second gets the answers.
  void run_twice(const std::function<void(bool for_real)>& work) {
    work(false);
    try_all();
    work(true);
  }

  // A relative path may be in either folder.
  report::Exists from(const std::string& folder, const std::string& other = "") {
    return [this, folder, other](std::string_view given) {
      const std::string path(given);
      if (path.starts_with('/')) return exists_[path];
      if (path.starts_with("~/")) return exists_[sys::variable("HOME").value_or("") + path.substr(1)];
      const auto is_in = [&](const std::string& base) { return !base.empty() && exists_[base + "/" + path]; };
      return is_in(folder) || is_in(other);
    };
  }

 private:
  void try_all() {
    if (exists_.empty()) return;
    const auto try_each = [this] {
      std::string found;
      const sys::Instant end = sys::now() + paths_limit * 0.8;
      for (auto entry = exists_.begin(); entry != exists_.end() && sys::now() < end; ++entry)
        found += access(entry->first.c_str(), F_OK) == 0 ? 'y' : 'n';
      return found;
    };
    try {
      auto entry = exists_.begin();
      for (const char found : sys::in_child(paths_limit, try_each).value_or("")) (entry++)->second = found == 'y';
    } catch (const std::runtime_error&) {
      // With no process to spare, no path is known.
    }
  }

  std::map<std::string, bool> exists_;
};

// A process that sets its title gives the start of that to its main thread as a name, which later threads inherit.
void filter_title(std::vector<model::Thread>& threads) {
  if (threads.empty()) return;
  const std::string title = threads[0].name;
  const std::string shown = report::filtered_name(title);
  for (model::Thread& thread : threads) {
    if (thread.name == title) thread.name = shown;
  }
}

void filter_processes(model::Evidence& evidence, Paths& paths, bool for_real) {
  using Command = model::Shared<std::vector<std::string>>;
  // Many ranks share one. The old one is kept too, so that its address is not used again.
  std::map<const void*, std::pair<Command, Command>> done;
  for (model::Node& node : evidence.nodes) {
    for (model::Process& process : node.processes) {
      const auto [entry, is_new] = done.try_emplace(process.command.get());
      if (is_new) {
        const std::string* folder = model::setting_of(process, "working-folder");
        const report::Exists exists = paths.from(folder == nullptr ? "" : *folder, evidence.job.folder);
        entry->second = {process.command, report::filtered_command(*process.command, exists)};
      }
      if (!for_real) continue;
      if (is_new) mask().learn_withheld(*process.command, *entry->second.second);
      process.command = entry->second.second;
      filter_title(process.threads);
    }
  }
}

void filter_commands(model::Saved& saved, Paths& paths, bool for_real) {
  model::Evidence& evidence = saved.evidence;
  for (model::Job* job : {&evidence.job, &saved.incident.job}) {
    auto shown = report::filtered_command(job->command, paths.from(job->folder));
    if (!for_real) continue;
    mask().learn_withheld(job->command, shown);
    job->command = std::move(shown);
  }
  const auto filter_task = [&](auto& task) {
    std::string shown = report::filtered_script(task.command, paths.from(task.folder, evidence.job.folder));
    if (for_real) task.command = std::move(shown);
  };
  for (auto& entry : evidence.tasks) filter_task(entry.second);
  for (auto& entry : evidence.farm.first_finished) filter_task(entry.first);
  for (auto* tasks : {&evidence.farm.ended, &evidence.farm.never_started, &saved.incident.verdict.tasks})
    std::ranges::for_each(*tasks, filter_task);
  filter_processes(evidence, paths, for_real);
}

}  // namespace

void conceal(model::Saved& saved) {
  mask().learn_from(saved.evidence);
  Paths paths;
  paths.run_twice([&](bool for_real) { filter_commands(saved, paths, for_real); });
  for (std::string& line : saved.incident.checkpoint_advice) line = mask().advice(line);
  for (model::Event& event : saved.incident.timeline) event.text = mask().advice(event.text);
  mask().apply_to(saved);
}

std::string concealed_line(const std::vector<std::string>& command) {
  return concealed_script(model::shell_line(command));
}

std::string concealed_script(const std::string& script, const std::string& folder) {
  std::string shown;
  Paths paths;
  paths.run_twice([&](bool /*for_real*/) { shown = report::filtered_script(script, paths.from(folder, ".")); });
  return mask().text(std::move(shown));
}

std::string concealed_name(std::string_view name) { return mask().text(report::filtered_name(name)); }

}  // namespace hangdog::supervisor
