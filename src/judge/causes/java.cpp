// To the kernel, all of Java's waits look alike. The JVM's own frames tell a sleep from a monitor.
#include "judge/causes.hpp"

#include "model/runtimes.hpp"

namespace hangdog::judge {

std::optional<Diagnosis> java_wait(const PartView& part) {
  const auto is_on_a_futex = [](const ThreadView* thread) {
    return thread->waits_in(model::WaitKind::condition) || thread->waits_in(model::WaitKind::join);
  };
  if (part.roots.empty() || !std::ranges::all_of(part.roots, is_on_a_futex)) return std::nullopt;
  const auto threads_in = [&](std::string_view function) {
    Threads found;
    for (const ThreadView& thread : part.graph.threads_of(*part.roots[0]->node, part.roots[0]->process->pid)) {
      if (thread.stack != nullptr && model::has_frame(**thread.stack, {function})) found.push_back(&thread);
    }
    return found;
  };
  // A sleeper may be the one that holds the monitor.
  if (const Threads sleepers = threads_in("JVM_Sleep"); !sleepers.empty()) {
    return blame(sleepers, model::Cause::outside_wait,
                 {"java-sleeps", {{"who", who(sleepers)}, {"thread", sleepers[0]->snapshot->name}}});
  }
  const Threads blocked = threads_in("ObjectMonitor::enter");
  if (blocked.empty()) return std::nullopt;
  return blame(
      blocked, model::Cause::lock,
      {"in-java-monitor", {{"who", who(blocked)}, {"threads", blocked.size()}, {"pid", blocked[0]->process->pid}}});
}

}  // namespace hangdog::judge
