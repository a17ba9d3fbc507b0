#include "judge/gate/plans.hpp"

#include "judge/gate/namesakes.hpp"
#include "judge/who.hpp"
#include "model/launchers.hpp"
#include "model/signals.hpp"
#include "model/text.hpp"

namespace hangdog::judge::gate {
namespace {

using model::Veto;
using model::VetoReason;

// A launcher, or a rank's MPI library, is going to give up, by `what`. That is a plan if a script, a retry or a farm
// then goes on.
std::optional<Veto> giving_up(const ThreadView& launcher, Observation what, WhatFollows& follows, Exemptions& used) {
  const model::Process& process = *launcher.process;
  // To a rank, a time-out is an error like any other, which the program may handle.
  if (!process.identity.part.task.empty() || !only_passes_the_status_on(launcher) || follows.may_go_on_after(launcher))
    return Veto{VetoReason::ancestor_timer, who({&launcher}), std::move(what)};
  used.insert(Exemption::last_time_out);
  return std::nullopt;
}

// A worker that a rank has left behind has the rank's variables, and passes for it. But it is no longer below torchrun.
bool runs_under_its_launcher(const PartView& part, model::Rank rank) {
  const ThreadView* above = static_cast<size_t>(rank) < part.leads.size() ? part.leads[rank] : nullptr;
  while (above != nullptr && !model::starts_torch_ranks(above->process->program, *above->process->command))
    above = part.graph.parent_of(*above);
  return above != nullptr;
}

bool a_rank_may_have_failed(const Assessment& assessment) {
  for (const PartView& part : assessment.parts) {
    const auto may_have_failed = [&](const model::Departure& gone) {
      return gone.identity.part == part.key && gone.exit.code != 0 &&
             !runs_under_its_launcher(part, gone.identity.rank);
    };
    for (const model::Node& node : part.evidence.nodes) {
      if (std::ranges::any_of(node.departed, may_have_failed)) return true;
    }
    if (std::ranges::any_of(part.gone, [](const GoneRank& rank) { return rank.departure->exit.code != 0; }))
      return true;
  }
  return false;
}

bool a_rank_has_aborted(const Assessment& assessment) {
  const auto has_aborted = [](const GoneRank& rank) {
    return rank.departure->mpi && rank.departure->mpi->pulse.phase == model::RankPhase::aborting;
  };
  return std::ranges::any_of(assessment.parts,
                             [&](const PartView& part) { return std::ranges::any_of(part.gone, has_aborted); });
}

// As after a signal from the job's own watchdog. accelerate runs torchrun's code.
bool is_ending_its_ranks(const model::Process& launcher) {
  const auto ends_them = [](const model::Frame& frame) {
    return frame.python && model::is_among(frame.place.function, model::torchrun().ending_functions);
  };
  return std::ranges::any_of(launcher.threads, [&](const model::Thread& thread) {
    return !thread.samples.empty() && std::ranges::any_of(thread.samples[0]->frames, ends_them);
  });
}

bool only_ticks(const model::Thread& timed, const model::Process& launcher) {
  // The side threads of MPI's launchers wake once an hour or so, and their time-outs are kept by the main one.
  if (launcher.launch->maps_its_library) return timed.tid != launcher.pid;
  // Of the wrappers, only those in Python poll their children. Nothing but its name speaks for a compiled one.
  if (model::only_runs_a_command(launcher.program, *launcher.command) && !launcher.launch->is_a_script) return false;
  const model::Launcher* row = model::launcher_named(launcher.program);
  return row != nullptr && row->ticks;
}

}  // namespace

std::optional<Veto> time_out_of(const ThreadView& thread, WhatFollows& follows, Exemptions& used) {
  const std::string& time_out = thread.process->launch->time_out;
  if (time_out.empty()) return std::nullopt;
  return giving_up(thread, {"named", {{"name", time_out}}}, follows, used);
}

std::optional<Veto> failure_detector_of(const model::Process& rank) {
  // It sends its heartbeats from within MPI's calls. Whether the detector is switched on cannot be read.
  if (!rank.mpi || !rank.mpi->pulse.tolerates_failures || rank.mpi->pulse.blocked) return std::nullopt;
  return Veto{VetoReason::timer, {}, {"its-failure-detector"}};
}

std::optional<Veto> time_of_grace(const ThreadView& launcher, const Assessment& assessment, WhatFollows& follows,
                                  Exemptions& used) {
  const model::Process& process = *launcher.process;
  // Its timer may then be the grace before it ends the job, with the status that the program has asked for.
  if (!process.launch->time_out.empty() && a_rank_has_aborted(assessment))
    return Veto{VetoReason::ancestor_timer, who({&launcher})};
  if (!model::starts_torch_ranks(process.program, *process.command)) return std::nullopt;
  if (!is_ending_its_ranks(process) && !a_rank_may_have_failed(assessment)) return std::nullopt;
  return giving_up(launcher, {}, follows, used);
}

std::optional<Veto> plan_of_launcher(const ThreadView& launcher, WhatFollows& follows, Exemptions& used) {
  const model::Process& process = *launcher.process;
  if (!process.exposure) return Veto{VetoReason::unread, who({&launcher})};
  if (const std::string& option = process.launch->unknown_option; !option.empty())
    return Veto{VetoReason::unknown_wait, who({&launcher}), {"loop-under-an-option", {{"name", option}}}};
  if (auto veto = time_out_of(launcher, follows, used)) return veto;
  // An alarm, or the timer of an event loop, is then the time-out after which nothing follows. A plain sleep is not.
  const bool has_a_time_out = !process.launch->time_out.empty();
  if (process.has_alarm && !has_a_time_out) return Veto{VetoReason::ancestor_timer, who({&launcher})};
  if (may_be_a_namesake(launcher)) return plan_of_a_namesake(launcher);
  for (const model::Thread& thread : process.threads) {
    if (!thread.wait->timed || (has_a_time_out && thread.wait->kind != model::WaitKind::timer)) continue;
    if (!only_ticks(thread, process))
      return Veto{VetoReason::ancestor_timer, who({&launcher}), {}, thread.wait->runs_out_within};
    used.insert(Exemption::launchers_tick);
  }
  return std::nullopt;
}

std::optional<Veto> unread_alarm(const ThreadView& thread, WhatFollows& follows, const model::Rules& rules,
                                 Exemptions& used) {
  if (!thread.process->exposure->alarm_unread) return std::nullopt;
  // `why` has seldom a recorder to ask, and ends nothing.
  if (!rules.brief_watch && follows.may_go_on_after(thread)) return Veto{VetoReason::unread, {}, {"its-alarm"}};
  used.insert(Exemption::unread_alarm);
  return std::nullopt;
}

std::optional<Veto> inherited_cpu_limit(const ThreadView& thread, const PartView& part, WhatFollows& follows,
                                        Exemptions& used) {
  const auto& limit = thread.process->exposure->inherited_cpu_limit;
  const auto runs = [](const model::Thread& one) { return one.state == model::RunState::running; };
  if (!limit || std::ranges::none_of(thread.process->threads, runs)) return std::nullopt;
  // A site's limit for the whole allocation is never reached before the time limit.
  const model::Job& job = part.evidence.job;
  const bool comes_first = !job.time_left || *limit < job.age + *job.time_left;
  // Nothing tells a Fortran program's own handler from its runtime's.
  const bool may_handle_it = model::has_the_cpu_limits_signal(thread.process->exposure->usual_signals);
  if (comes_first && (may_handle_it || follows.may_go_on_after(thread)))
    return Veto{VetoReason::timer, {}, {"cpu-time-limit"}};
  used.insert(Exemption::inherited_cpu_limit);
  return std::nullopt;
}

Veto veto_by_loop(const ThreadView& loop, const WaitGraph& graph, bool its_output_counts) {
  return {VetoReason::background_loop,
          who({&sleeper_behind(loop, graph)}),
          {"beside-a-loop", {{"its_output_counts", its_output_counts}}}};
}

const ThreadView& sleeper_behind(const ThreadView& thread, const WaitGraph& graph) {
  const ThreadView* parent = graph.parent_of(thread);
  return thread.process->program == "sleep" && parent != nullptr ? *parent : thread;
}

}  // namespace hangdog::judge::gate
