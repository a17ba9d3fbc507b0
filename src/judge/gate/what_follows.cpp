#include "judge/gate/what_follows.hpp"

#include "judge/gate/namesakes.hpp"
#include "model/launchers.hpp"

namespace hangdog::judge::gate {
namespace {

// Addresses come from the job, and might lead round in a circle.
constexpr int deepest = 64;

// The daemon of a launcher such as aprun leaves no trace of who has asked, so each of its ranks is a root.
bool are_ranks_of_one_program(const ThreadView& one, const ThreadView& other) {
  return one.rank() >= 0 && other.rank() >= 0 && one.process->program == other.process->program;
}

}  // namespace

bool only_passes_the_status_on(const ThreadView& launcher) {
  const model::Launcher* row = model::launcher_named(launcher.process->program);
  if (row == nullptr || !only_launches(*launcher.process) || may_be_a_namesake(launcher)) return false;
  if (row->has_a_shell || (row->farm != model::Farm::none && row->farm != model::Farm::steps)) return false;
  const auto is_its_last_try = [&](const model::Process& other) {
    return other.parent == launcher.process->pid && other.launch->told_of_no_restart;
  };
  return !row->starts_torch_ranks || std::ranges::any_of(launcher.node->processes, is_its_last_try);
}

bool WhatFollows::may_go_on_after(const ThreadView& thread) {
  const ThreadView* above = starter_of(thread);
  for (int depth = 0; above != nullptr && depth < deepest && only_passes_the_status_on(*above); ++depth)
    above = starter_of(*above);
  if (above != nullptr) return true;
  // An orphan has no script above it, but one may be waiting for its output or its lock.
  if (!has_one_root_) has_one_root_ = has_one_root();
  return !*has_one_root_;
}

// Its parent or, where a daemon has started it, the srun or ssh that asked for that.
const ThreadView* WhatFollows::starter_of(const ThreadView& thread) const {
  const std::vector<std::string>& callers = thread.process->launch->callers;
  if (const ThreadView* parent = graph_.parent_of(thread); parent != nullptr || callers.empty()) return parent;
  for (const ThreadView* other : graph_.with_addresses()) {
    const std::vector<std::string>& addresses = other->process->launch->addresses;
    if (other->process != thread.process && std::ranges::find_first_of(addresses, callers) != addresses.end())
      return other;
  }
  return nullptr;
}

const ThreadView& WhatFollows::root_above(const ThreadView& thread) const {
  const ThreadView* root = &thread;
  for (int depth = 0; depth < deepest; ++depth) {
    const ThreadView* above = starter_of(*root);
    if (above == nullptr) break;
    root = above;
  }
  return *root;
}

// Of all processes but the launchers that only pass a status on.
bool WhatFollows::has_one_root() const {
  const ThreadView* first = nullptr;
  const model::Process* last_process = nullptr;
  for (const ThreadView& thread : graph_.threads()) {
    if (std::exchange(last_process, thread.process) == thread.process || only_passes_the_status_on(thread)) continue;
    const ThreadView& root = root_above(thread);
    if (first == nullptr) first = &root;
    if (root.process != first->process && !are_ranks_of_one_program(root, *first)) return false;
  }
  return true;
}

}  // namespace hangdog::judge::gate
