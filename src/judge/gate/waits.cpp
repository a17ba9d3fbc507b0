#include "judge/gate/waits.hpp"

#include <bit>

#include "judge/devices.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::judge::gate {
namespace {

using model::ChannelKind;
using model::Pid;
using model::Veto;
using model::VetoReason;
using model::WaitKind;

Veto because(VetoReason reason, Observation what = {}) { return {reason, {}, std::move(what)}; }

// A program, call, signal or descriptor.
Observation named(std::string_view name) {
  return name.empty() ? Observation() : Observation{"named", {{"name", name}}};
}

bool is_in_shell(const ThreadView& thread) { return model::runs_a_shell(*thread.process->command); }

bool stands_in(const ThreadView& thread, std::initializer_list<std::string_view> functions) {
  return thread.stack != nullptr && model::has_frame(**thread.stack, functions);
}

// Those that hold the other end of something, or the same thing. `what` names that.
Reading held_by(const ThreadView& thread, const PartView& part, const std::vector<Pid>& peers,
                const std::vector<std::string>& outsiders, const Observation& what, bool device_may_write) {
  if (!outsiders.empty()) return because(VetoReason::outside, named(outsiders[0]));
  if (peers.empty()) return because(VetoReason::outside, {"other-holders", {{"of", what}}});
  for (const Pid peer : peers) {
    const auto other = part.graph.threads_of(*thread.node, peer);
    if (other.empty()) return because(VetoReason::outside, {"another-part"});
    const auto& exposure = other[0].process->exposure;
    if (exposure && exposure->async_io) return because(VetoReason::outside, {"async-io"});
    if (exposure && exposure->holds_device && device_may_write) return because(VetoReason::outside, {"some-device"});
  }
  return Enders{peers};
}

bool in_recorded_call(const ThreadView& thread) { return thread.activity == Activity::in_mpi && thread.recorded; }

// Which ranks could release it is the matter of judge/domain. Here, all of them must be stuck.
Reading by_its_world(const ThreadView& thread, const PartView& part) {
  if (part.domain.outside.contains(thread.rank())) return because(VetoReason::outside, {"another-world"});
  const bool may_change_data = thread.snapshot->state == model::RunState::running || thread.snapshot->cpu > 0.2;
  if (thread.stack == nullptr || thread.wait().kind == WaitKind::unknown || thread.wait().in_outline ||
      (may_change_data && !thread.process->motion))
    return because(VetoReason::unread);
  const auto& finding = part.domain.finding;
  const bool proven_stuck = finding && finding->proven && part.domain.stuck.contains(thread.rank());
  const auto needs_no_rank = [&](const model::Operation& op) {
    return op.kind == model::OperationKind::file_io && op.waiter == thread.snapshot->tid;
  };
  if (thread.process->mpi && std::ranges::any_of(thread.process->mpi->ops, needs_no_rank))
    return because(VetoReason::outside, {"file-system"});
  if (thread.process->mpi && thread.process->mpi->has_a_poller) return because(VetoReason::callback, {"its-poller"});
  // As for a page of a buffer that is mapped from a file.
  if (thread.wait().kind == WaitKind::page_fault) return because(VetoReason::outside, {"file-system"});
  // Inside any call, MPI may ask its launcher for a peer's address, or print.
  if (!proven_stuck && thread.wait().kind == WaitKind::channel && !model::is_event_loop(thread.wait()))
    return because(VetoReason::outside, {"its-launcher"});
  // Where its callbacks are known, the scheduler's own code is no sign of work.
  const bool only_the_scheduler_runs = thread.activity == Activity::runtime_idle && thread.process->callbacks;
  if (thread.in_foreign_code && !only_the_scheduler_runs) return because(VetoReason::working);
  return Enders{};
}

bool in_idle_loop(const ThreadView& thread) { return thread.activity == Activity::runtime_idle; }

Reading by_a_message_or_callback(const ThreadView& thread, const PartView& part) {
  if (const auto& callbacks = thread.process->callbacks; callbacks && !callbacks->empty()) {
    return callbacks->front().empty() ? because(VetoReason::unread, {"its-callbacks"})
                                      : because(VetoReason::callback, named(callbacks->front()));
  }
  return by_its_world(thread, part);
}

bool in_proven_loop(const ThreadView& thread) { return thread.runs() && thread.process->loops_for_ever; }

Reading by_nothing(const ThreadView& thread, const PartView& /*part*/) {
  const model::Exposure& exposure = *thread.process->exposure;
  if (exposure.async_io) return because(VetoReason::outside, {"async-io"});
  if (exposure.holds_device) return because(VetoReason::outside, {"some-device"});
  return Enders{};
}

// A launcher passes on what its ranks print, but also what comes from outside the job and what goes there.
bool leads_outside(const ThreadView& thread, const PartView& part, const model::Channel& channel) {
  return std::ranges::any_of(channel.peers, [&](Pid peer) {
    const auto other = part.graph.threads_of(*thread.node, peer);
    return !other.empty() && only_launches(*other[0].process) &&
           (channel.writing || channel.kind != ChannelKind::pipe || part.graph.descends_from(thread, peer));
  });
}

Reading by_its_other_end(const ThreadView& thread, const PartView& part, const model::Channel& channel,
                         const Observation& what) {
  if (leads_outside(thread, part, channel)) return because(VetoReason::outside, {"launcher-streams"});
  return held_by(thread, part, channel.peers, channel.outsiders, what, channel.kind == ChannelKind::event);
}

// dash and zsh wait for their children in sigsuspend(), and `$(...)` reads from one.
bool waits_for_a_child(const ThreadView& thread) {
  if (thread.waits_in(WaitKind::child)) return true;
  if (!is_in_shell(thread) || thread.activity != Activity::waiting) return false;
  const model::Wait& wait = thread.wait();
  return wait.call == "sigsuspend" ||
         (wait.call == "read" && wait.channels.size() == 1 && wait.channels[0].fd > 2 &&
          wait.channels[0].kind == ChannelKind::pipe && !stands_in(thread, {"read_builtin"}));
}

Reading by_its_children(const ThreadView& thread, const PartView& part) {
  const model::Wait& wait = thread.wait();
  for (const model::Channel& channel : wait.channels) {
    Reading reading = by_its_other_end(thread, part, channel, {"its-pipe"});
    if (std::holds_alternative<Veto>(reading)) return reading;
  }
  std::vector<Pid> children = part.graph.children_of(thread);
  // A shell asks for any child, but goes on only when the one in its foreground ends.
  const auto in_background = [&](Pid pid) {
    const ThreadView& child = part.graph.threads_of(*thread.node, pid)[0];
    // As after `exec > >(tee log)`.
    const auto reads_from_the_shell = [&](const model::Channel& channel) {
      return !channel.writing && std::ranges::count(channel.peers, thread.process->pid) > 0;
    };
    return child.process->background || std::ranges::any_of(child.wait().channels, reads_from_the_shell);
  };
  if (children.empty()) return because(VetoReason::unread);
  if (is_in_shell(thread) && !std::ranges::all_of(children, in_background)) std::erase_if(children, in_background);
  // The pipe need not be a child's: `$(</dev/stdin)` reads in the same way.
  for (const model::Channel& channel : wait.channels)
    children.insert(children.end(), channel.peers.begin(), channel.peers.end());
  return Enders{std::move(children), true};
}

// Any thread may unlock a mutex, not only its owner.
Reading by_those_with_its_memory(const ThreadView& thread, const PartView& part) {
  const model::Wait& wait = thread.wait();
  if (!wait.between_processes) return held_by(thread, part, {thread.process->pid}, {}, {}, false);
  if (!wait.path.empty()) return because(VetoReason::outside, {"any-opener", {{"path", wait.path}}});
  if (!wait.sharers) return because(VetoReason::unread);
  return held_by(thread, part, wait.sharers->peers, wait.sharers->outsiders, {"its-shared-memory"}, false);
}

Reading by_the_locks_holder(const ThreadView& thread, const PartView& part) {
  const model::Wait& wait = thread.wait();
  if (part.graph.threads_of(*thread.node, wait.owner).empty())
    return because(VetoReason::outside, {"holder-of-lock", {{"path", wait.path}}});
  model::Sharers holders = wait.sharers.value_or(model::Sharers{});
  holders.peers.push_back(wait.owner);
  return held_by(thread, part, holders.peers, holders.outsiders, {}, false);
}

Reading by_the_other_ends(const ThreadView& thread, const PartView& part) {
  Enders enders;
  for (const model::Channel& channel : thread.wait().channels) {
    switch (channel.kind) {
      case ChannelKind::pipe:
      case ChannelKind::socket:
      case ChannelKind::event:
      case ChannelKind::process:
        break;
      case ChannelKind::timer:
        return because(VetoReason::timer);
      case ChannelKind::named_pipe:
        return because(VetoReason::outside, {"any-opener", {{"path", channel.name}}});
      case ChannelKind::listener:
        return because(VetoReason::outside, {"any-client", {{"address", channel.name}}});
      case ChannelKind::terminal:
        return because(VetoReason::outside, {"terminal"});
      case ChannelKind::other:
        return because(VetoReason::unknown_wait, named(channel.name));
    }
    Reading reading = by_its_other_end(thread, part, channel, named(channel.name));
    if (std::holds_alternative<Veto>(reading)) return reading;
    enders.pids.insert(enders.pids.end(), channel.peers.begin(), channel.peers.end());
  }
  if (enders.pids.empty()) return because(VetoReason::unread);
  return enders;
}

template <WaitKind kind>
bool sleeps_in(const ThreadView& thread) {
  return thread.waits_in(kind) && !is_in_shell(thread);
}

struct KnownWait {
  bool (*is_it)(const ThreadView&);
  Reading (*enders)(const ThreadView&, const PartView&);
  bool a_handler_may_end_it;  // at the end of the chain, where a program may be waiting for just that
};

// Each has a hang and a healthy twin in tests/e2e/test_gate.py, but for the idle loop, in test_fabric.py.
constexpr KnownWait known_waits[] = {
    {in_recorded_call, by_its_world, false},
    {in_idle_loop, by_a_message_or_callback, false},
    {in_proven_loop, by_nothing, true},
    {waits_for_a_child, by_its_children, false},
    {sleeps_in<WaitKind::mutex>, by_those_with_its_memory, false},
    {sleeps_in<WaitKind::join>, by_those_with_its_memory, false},
    {sleeps_in<WaitKind::condition>, by_those_with_its_memory, true},
    {sleeps_in<WaitKind::file_lock>, by_the_locks_holder, true},
    {sleeps_in<WaitKind::channel>, by_the_other_ends, true},
};

// For a thread that is in none of those.
Veto why_it_may_go_on(const ThreadView& thread) {
  switch (thread.activity) {
    case Activity::stopped:
    case Activity::debugged:
      return because(VetoReason::stopped);
    case Activity::in_mpi:
      return because(VetoReason::unrecorded, named(thread.call));
    case Activity::polling:
      return because(VetoReason::polling);
    case Activity::on_gpu:
      return because(VetoReason::gpu_busy);
    case Activity::in_collective:
      return {
          VetoReason::time_out, {}, {}, thread.process->torch ? thread.process->torch->times_out_within : std::nullopt};
    case Activity::starting:
      return thread.rendezvous() != nullptr ? because(VetoReason::time_out)
                                            : because(VetoReason::unknown_wait, named("MPI_Init"));
    case Activity::launching:
      return because(VetoReason::unknown_wait, {"its-launch"});
    case Activity::computing:
    case Activity::spinning:
    case Activity::runtime_idle:
    case Activity::in_pool:
      return because(VetoReason::working);
    case Activity::waiting:
      break;
  }
  const model::Wait& wait = thread.wait();
  if (wait.kind == WaitKind::none) return because(VetoReason::woke);
  if (wait.kind == WaitKind::signal || (is_in_shell(thread) && wait.kind == WaitKind::channel))
    return because(VetoReason::signal);
  if (wait.mount || wait.kind == WaitKind::file) return because(VetoReason::outside, {"file-system"});
  return wait.call.empty() && wait.kind == WaitKind::unknown ? because(VetoReason::unread)
                                                             : because(VetoReason::unknown_wait, named(wait.call));
}

bool is_at_the_end_of_the_chain(const ThreadView& thread, const PartView& part) {
  const model::Wait& wait = thread.wait();
  const auto any_peer = [&](auto test) {
    return std::ranges::any_of(wait.channels,
                               [&](const auto& channel) { return std::ranges::any_of(channel.peers, test); });
  };
  // Whom a main thread waits for in its own process cannot be told, and it may be a handler.
  const bool on_its_own = wait.kind == WaitKind::condition
                              ? !wait.between_processes
                              : any_peer([&](Pid peer) { return peer == thread.process->pid; });
  if (thread.is_main() && on_its_own) return true;
  if (part.domain.awaited.contains(thread.rank()) && part.leads[thread.rank()]->process == thread.process) return true;
  if (any_peer([&](Pid peer) { return only_launches(*part.graph.threads_of(*thread.node, peer)[0].process); }))
    return false;
  const Threads roots = part.graph.roots_from({&thread});
  return std::ranges::find(roots, &thread) != roots.end();
}

const ThreadView* first_with_a_handler(const std::vector<Pid>& pids, const ThreadView& near, const PartView& part) {
  for (const Pid pid : pids) {
    const ThreadView& thread = part.graph.threads_of(*near.node, pid)[0];
    const auto& exposure = thread.process->exposure;
    // A launcher catches signals to pass them on.
    if (exposure && exposure->signals != 0 && !only_launches(*thread.process)) return &thread;
  }
  return nullptr;
}

}  // namespace

Veto veto_by_handler(const model::Process& process) {
  return because(VetoReason::signal, named(model::signal_name(std::countr_zero(process.exposure->signals) + 1)));
}

std::optional<Veto> opening_by_gpu(const model::Process& process, const model::Node& node, const PartView& part) {
  const model::Hardware& hardware = node.hardware;
  const bool is_listed = std::ranges::any_of(hardware.gpus, [&](const auto& gpu) { return is_user_of(process, gpu); });
  if (!is_listed && process.exposure->gpu == model::GpuUse::none) return std::nullopt;
  const bool driver_is_mute = !hardware.gpu_driver_fault.empty() || !hardware.unseen.empty();
  if (hardware.gpus.empty() && (process.exposure->gpu == model::GpuUse::device || driver_is_mute))
    return because(VetoReason::unread, {"gpu-use"});
  for (const model::Gpu& gpu : hardware.gpus) {
    const bool may_use = is_user_of(process, gpu) || !gpu.pids || (!is_listed && has_unnamed_users(node, gpu));
    if (!may_use || gpu.use == 0U || failure_of(gpu, age_of_telling_faults(part.pace))) continue;
    return gpu.use ? because(VetoReason::gpu_busy, identity_of(gpu)) : because(VetoReason::unread, {"gpu-use"});
  }
  return std::nullopt;
}

Reading read_wait(const ThreadView& thread, const PartView& part, Exemptions& used) {
  // Python's threads ask for its lock every few milliseconds, and get it only from the thread that has it.
  if (waits_for_the_gil(thread)) {
    used.insert(Exemption::wait_for_the_gil);
    return Enders{{thread.process->pid}};
  }
  const model::Wait& wait = thread.wait();
  // MPI's own naps are short. A long one is the user's, in a callback whose frame a tail call has taken away.
  const bool sleeps_in_mpi =
      thread.activity == Activity::in_mpi && thread.snapshot->settled && !model::is_event_loop(wait);
  if ((thread.activity == Activity::waiting || sleeps_in_mpi) && wait.timed)
    return Veto{wait.kind == WaitKind::timer ? VetoReason::timer : VetoReason::time_out, {}, {}, wait.runs_out_within};
  if (thread.activity == Activity::waiting && wait.in_outline && wait.kind != WaitKind::file)
    return because(VetoReason::unread);
  // No wait for a colleague is like that, but for a parent's in vfork(). Its call is held up by storage or a device.
  if (thread.snapshot->uninterruptible && wait.kind != WaitKind::child && thread.activity != Activity::on_gpu)
    return because(VetoReason::outside, {"file-system"});
  const auto* known = std::ranges::find_if(known_waits, [&](const KnownWait& kind) { return kind.is_it(thread); });
  if (known == std::end(known_waits)) return why_it_may_go_on(thread);
  Reading reading = known->enders(thread, part);
  if (std::holds_alternative<Veto>(reading)) return reading;
  const model::Exposure& exposure = *thread.process->exposure;
  if (exposure.signals != 0 && known->a_handler_may_end_it && is_at_the_end_of_the_chain(thread, part))
    return veto_by_handler(*thread.process);
  auto& enders = std::get<Enders>(reading);
  if (known->a_handler_may_end_it) enders.with_a_handler = first_with_a_handler(enders.pids, thread, part);
  if (exposure.signals != 0) used.insert(Exemption::handler_beside_a_wait);
  if (exposure.usual_signals != 0) used.insert(Exemption::usual_handler);
  if (wait.has_a_made_up_name) used.insert(Exemption::private_semaphore);
  return reading;
}

std::optional<Veto> opening_in(const model::Process& process, const model::Node& node, const PartView& part) {
  if (!process.exposure || process.threads_left_out > 0) return because(VetoReason::unread);
  if (process.traced) return because(VetoReason::stopped);
  if (process.has_alarm) return because(VetoReason::timer, {"alarm"});
  const auto runs = [](const model::Thread& thread) { return thread.state == model::RunState::running; };
  if (process.exposure->cpu_limit && std::ranges::any_of(process.threads, runs))
    return because(VetoReason::timer, {"cpu-time-limit"});
  return opening_by_gpu(process, node, part);
}

}  // namespace hangdog::judge::gate
