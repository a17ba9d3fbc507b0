#include "judge/gate/namesakes.hpp"

#include <fmt/core.h>

#include "judge/who.hpp"
#include "model/launchers.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::judge::gate {
namespace {

using model::Veto;
using model::VetoReason;

bool has_a_frame(const model::Thread& thread, const auto& fits) {
  return !thread.samples.empty() && std::ranges::any_of(thread.samples[0]->frames, fits);
}

// Its main thread must be in the launcher's installed package, and so must each thread that has set a timer in Python.
bool runs_the_package_of(const model::Launcher& row, const model::Process& process) {
  const auto is_of_the_package = [&](const model::Frame& frame) {
    return frame.python && std::ranges::any_of(row.python_packages, [&](std::string_view package) {
             return model::contains(frame.place.file, fmt::format("-packages/{}/", package));
           });
  };
  const auto fits = [&](const model::Thread& thread) {
    const bool has_a_timer_in_python = thread.wait->timed && has_a_frame(thread, &model::Frame::python);
    return (thread.tid != process.pid && !has_a_timer_in_python) || has_a_frame(thread, is_of_the_package);
  };
  return std::ranges::all_of(process.threads, fits) && !is_in_the_users_python(process);
}

bool has_a_child(const ThreadView& parent, const auto& fits) {
  return std::ranges::any_of(parent.node->processes, [&](const model::Process& other) {
    return other.parent == parent.process->pid && fits(other);
  });
}

}  // namespace

bool may_be_a_namesake(const ThreadView& launcher) {
  const model::Process& process = *launcher.process;
  const model::Launcher* row = model::launcher_named(process.program);
  if (row == nullptr) return process.launch->is_a_script;
  // Its scripts count as launchers only where its variables are set.
  if (row->farm == model::Farm::launcher) return false;
  if (row->farm == model::Farm::parallel)
    return !has_a_child(launcher, [](const model::Process& child) { return child.launch->marked_by_parent; });
  if (process.launch->is_a_script) return !runs_the_package_of(*row, process);
  // srun, ssh and their like leave it to a daemon to start programs, and have no children but copies of themselves.
  const bool starts_by_a_daemon = row->ticks && model::starts_remotely(process.program);
  return starts_by_a_daemon && has_a_child(launcher, [](const model::Process& child) { return !child.forked; });
}

std::optional<Veto> plan_of_a_namesake(const ThreadView& namesake) {
  for (const model::Thread& thread : namesake.process->threads) {
    const model::Wait& wait = *thread.wait;
    if (wait.timed || thread.state == model::RunState::running)
      return Veto{VetoReason::ancestor_timer, who({&namesake}), {}, wait.runs_out_within};
    if (wait.kind == model::WaitKind::channel && !model::is_held_only_by_the_job(wait))
      return Veto{VetoReason::outside, who({&namesake}), {"its-input"}};
    if (wait.kind == model::WaitKind::signal && !model::runs_a_shell(*namesake.process->command))
      return Veto{VetoReason::signal, who({&namesake})};
  }
  return std::nullopt;
}

}  // namespace hangdog::judge::gate
