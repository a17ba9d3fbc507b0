#include "supervisor/state/owed_tasks.hpp"

#include <algorithm>

#include "model/launchers.hpp"
#include "model/text.hpp"

namespace hangdog::supervisor {
namespace {

using model::Farm;

// Such a task knows its number, so the same command under another number is other work.
bool is_told_its_number(Farm farm) { return farm == Farm::parallel || farm == Farm::launcher; }

// Its launcher has a name or a number for it, which no other of its tasks has.
bool has_a_name(Farm farm) {
  return is_told_its_number(farm) || farm == Farm::pylauncher || model::is_a_workflow(farm);
}

}  // namespace

bool do_the_same_work(const model::Task& one, const model::Task& other) {
  if (one.farm != other.farm || one.rule.output != other.rule.output) return false;
  // Its command differs from one try to the next.
  if (one.farm == Farm::snakemake) return !one.rule.output.empty();
  if (is_told_its_number(one.farm)) return one.number == other.number && one.command == other.command;
  return one.command == other.command && one.folder == other.folder &&
         one.invocation.variables == other.invocation.variables &&
         one.invocation.redirections == other.invocation.redirections;
}

void OwedTasks::note_ending(const std::string& key, const model::Task& task, bool has_a_twin) {
  const auto earlier = std::ranges::find_if(
      owed_, [&](const Owed& owed) { return owed.key == key || std::ranges::count(owed.later_starts, key) > 0; });
  if (earlier == owed_.end()) return owed_.push_back({key, task, has_a_twin});
  earlier->endings = earlier->key == key ? earlier->endings + 1 : 1;
  earlier->key = key;
  earlier->later_starts.clear();
}

bool OwedTasks::note_start(const std::string& key, const model::Task& task) {
  // GNU parallel's helpers carry a task's number too, but only the task gets a process group.
  if (task.farm == Farm::parallel && !task.leads_a_group) return false;
  bool is_a_new_try = false;
  for (Owed& owed : owed_) {
    // Under any other launcher, what comes with the same key is a later step of the same try.
    const bool runs_again = owed.key == key ? task.farm == Farm::parallel : do_the_same_work(owed.task, task);
    if (!runs_again) continue;
    // Two are enough to tell that it has twins.
    if (owed.later_starts.size() < 2 && std::ranges::count(owed.later_starts, key) == 0)
      owed.later_starts.push_back(key);
    is_a_new_try |= owed.key == key;
  }
  return is_a_new_try;
}

bool OwedTasks::are_made_good(const std::vector<std::string>& command) const {
  // Snakemake succeeds only with all its outputs, but a script around it may succeed without them.
  const bool is_snakemake = !command.empty() && model::workflow_of(model::base_name(command[0])) == Farm::snakemake;
  return std::ranges::all_of(owed_, [&](const Owed& owed) {
    // A new try can be over between two pulses, so the launcher's word counts too.
    if (owed.endings < owed.task.tries || (is_snakemake && owed.task.farm == Farm::snakemake)) return true;
    if (has_a_name(owed.task.farm)) return !owed.later_starts.empty();
    return owed.later_starts.size() == 1 && !owed.has_a_twin;
  });
}

}  // namespace hangdog::supervisor
