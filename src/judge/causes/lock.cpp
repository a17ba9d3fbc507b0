#include <fmt/core.h>

#include <set>

#include "judge/causes.hpp"
#include "judge/naming.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

using model::WaitKind;

const ThreadView* mutex_holder(const PartView& part, const ThreadView& waiter) {
  if (!waiter.waits_in(WaitKind::mutex) || waiter.wait().timed) return nullptr;
  return part.graph.find_thread(waiter, waiter.wait().owner);
}

Threads find_mutex_cycle(const PartView& part) {
  std::set<const ThreadView*> seen;
  for (const ThreadView* start : part.threads) {
    Threads chain;
    const ThreadView* at = start;
    for (; at != nullptr && at->waits_in(WaitKind::mutex) && seen.insert(at).second; at = mutex_holder(part, *at))
      chain.push_back(at);
    const auto first = std::find(chain.begin(), chain.end(), at);
    if (first != chain.end()) return {first, chain.end()};
  }
  return {};
}

// fork() copies only the thread that calls it, and the locks of the others stay as they were.
bool is_orphaned_by_fork(const ThreadView& thread) {
  if (!thread.process->forked || !thread.is_main() || thread.process->own_threads() != 1 ||
      thread.wait().between_processes)
    return false;
  return thread.activity == Activity::in_pool ||
         (!thread.wait().timed && (thread.waits_in(WaitKind::condition) || thread.waits_in(WaitKind::mutex)));
}

Diagnosis after_fork(const Threads& children) {
  const ThreadView& child = *children[0];
  const bool openmp = child.stack != nullptr && model::has_frame(**child.stack, model::Library::thread_pool);
  Diagnosis diagnosis = blame(children, model::Cause::lock,
                              fmt::format("{} {} made by fork{}, and {} for threads that a fork does not copy.",
                                          subject(children), verb(children, "was", "were"),
                                          openmp ? " after OpenMP had started" : "", verb(children, "waits", "wait")));
  diagnosis.finding.advice.emplace_back(
      "Fork before any threads start, or start a fresh program instead. In Python, use "
      "multiprocessing.set_start_method(\"spawn\").");
  if (openmp) diagnosis.finding.advice.emplace_back("OMP_NUM_THREADS=1 avoids it too.");
  return diagnosis;
}

}  // namespace

std::optional<Diagnosis> mutex_cycle(const PartView& part) {
  const Threads cycle = find_mutex_cycle(part);
  if (cycle.empty()) return std::nullopt;
  Diagnosis diagnosis = blame(
      cycle, model::Cause::lock,
      cycle.size() == 1
          ? fmt::format("A thread of {} waits for a mutex that it holds itself.", who(cycle))
          : fmt::format("{} threads of {} each hold a mutex that the next one waits for.", cycle.size(), who(cycle)));
  model::Finding& finding = diagnosis.finding;
  finding.proven =
      std::all_of(cycle.begin(), cycle.end(), [](const ThreadView* thread) { return thread->snapshot->settled; });
  // Programs do use a mutex as a gate, which one thread locks twice and another opens.
  const auto threads = part.graph.threads_of(*cycle[0]->node, cycle[0]->process->pid);
  const auto waits_for_good = [](const ThreadView& thread) {
    const model::Wait& wait = thread.wait();
    return (thread.waits_in(WaitKind::mutex) || thread.waits_in(WaitKind::join) ||
            thread.waits_in(WaitKind::condition)) &&
           !wait.timed && !wait.between_processes && thread.snapshot->settled && !thread.process->has_alarm;
  };
  if (cycle.size() == 1) finding.proven &= std::ranges::all_of(threads, waits_for_good);
  for (const ThreadView* thread : std::span(cycle).first(std::min<size_t>(cycle.size(), 4))) {
    finding.facts.push_back(fmt::format("Thread {} waits{} for the mutex that thread {} holds.", thread->snapshot->tid,
                                        in_place(*thread), thread->wait().owner));
  }
  finding.advice.emplace_back(
      "This is a bug in the program: threads must take their locks in one order, and each only once. "
      "Send report.html to its developers. It may depend on timing, so another run may get through.");
  return diagnosis;
}

std::optional<Diagnosis> file_lock(const PartView& part) {
  const Threads waiters =
      part.roots_that([](const ThreadView& thread) { return thread.waits_in(WaitKind::file_lock); });
  if (waiters.empty()) return std::nullopt;
  const model::Wait& wait = waiters[0]->wait();
  const auto here = part.graph.threads_of(*waiters[0]->node, wait.owner);
  const std::string name = !here.empty()             ? here[0].process->program
                           : wait.owner_name.empty() ? "another task"
                                                     : wait.owner_name;
  const std::string holder = wait.owner == 0 ? "" : fmt::format("{} (pid {})", name, wait.owner);
  Diagnosis diagnosis = blame(
      waiters, model::Cause::lock,
      fmt::format("{}{} {} for a lock on {}{}.", subject(waiters), on_hosts(part, waiters),
                  verb(waiters, "waits", "wait"), wait.path, holder.empty() ? "" : ", which " + holder + " holds"));
  model::Finding& finding = diagnosis.finding;
  finding.culprits.paths = {wait.path};
  if (wait.owner != 0 && wait.owner_name.empty()) {
    finding.facts.emplace_back("The holder is part of this job, and is itself waiting.");
    finding.advice.emplace_back(
        "The job waits for its own lock. Release it before the other process needs it, or take locks in one order.");
  } else if (!holder.empty()) {
    finding.culprits.pids.push_back(wait.owner);
    finding.advice.push_back(
        fmt::format("The job goes on when {} lets go. If that is left over from an earlier run, end it.", holder));
  } else {
    finding.advice.emplace_back(
        "The holder is not in sight on this node. Look for another job of yours that uses the same file.");
  }
  return diagnosis;
}

std::optional<Diagnosis> lock_file(const PartView& part) {
  const auto lock_of = [&](const ThreadView& thread) -> const model::LockFile* {
    if (!thread.waits_in(WaitKind::timer)) return nullptr;
    if (thread.process->lock_file) return &*thread.process->lock_file;
    const auto shell = part.graph.threads_of(*thread.node, thread.process->parent);
    return thread.process->program == "sleep" && !shell.empty() && shell[0].process->lock_file
               ? &*shell[0].process->lock_file
               : nullptr;
  };
  Threads waiters = part.roots_that(lock_of);
  if (waiters.empty()) return std::nullopt;
  const model::LockFile& lock = *lock_of(*waiters[0]);
  const model::Seconds age_of_waiter = waiters[0]->process->age;
  for (const ThreadView*& waiter : waiters) {
    if (!waiter->process->lock_file) waiter = part.graph.threads_of(*waiter->node, waiter->process->parent).data();
  }
  const bool leftover = lock.age > std::max(part.evidence.job.age, age_of_waiter);
  // One that it has made itself is no reason to wait.
  if (!leftover && lock.age < waiters[0]->process->age && part.evidence.tasks.empty() && !part.is_world())
    return std::nullopt;
  Diagnosis diagnosis = blame(waiters, model::Cause::lock,
                              fmt::format("{}{} {}, and {} to be waiting for the lock file {} to go away.",
                                          subject(waiters), on_hosts(part, waiters), verb(waiters, "sleeps", "sleep"),
                                          verb(waiters, "seems", "seem"), lock.path));
  diagnosis.finding.culprits.paths = {lock.path};
  diagnosis.finding.facts.push_back(
      fmt::format("That file is {} old{}.", model::spoken(lock.age), leftover ? ", which is older than this job" : ""));
  diagnosis.finding.advice.push_back(
      fmt::format("A run that is killed leaves its lock file behind. If no other run is using it, remove it with rm, "
                  "or rmdir if it is a folder: {}",
                  model::shell_quoted(lock.path)));
  return diagnosis;
}

std::optional<Diagnosis> thread_lock(const PartView& part) {
  if (const Threads children = part.roots_that(is_orphaned_by_fork); !children.empty()) return after_fork(children);
  const auto holder_of = [&](const ThreadView& thread) { return part.graph.find_thread(thread, thread.wait().owner); };
  Threads waiters = part.roots_that(
      [&](const ThreadView& thread) { return thread.waits_in(WaitKind::mutex) && holder_of(thread) == nullptr; });
  if (!waiters.empty()) {
    Diagnosis diagnosis =
        blame(waiters, model::Cause::lock,
              fmt::format("{} {} for a mutex whose holder, thread {}, is no longer there.", subject(waiters),
                          verb(waiters, "waits", "wait"), waiters[0]->wait().owner));
    diagnosis.finding.advice.emplace_back(
        "A thread ended without unlocking it, perhaps on an error path. Send report.html to the program's developers.");
    return diagnosis;
  }
  waiters = part.roots_that([](const ThreadView& thread) {
    return thread.waits_in(WaitKind::condition) || thread.waits_in(WaitKind::join) || thread.waits_in(WaitKind::mutex);
  });
  const auto is_untimed = [](const ThreadView* thread) { return !thread->wait().timed; };
  if (std::none_of(waiters.begin(), waiters.end(), is_untimed)) return std::nullopt;
  // The thread that joins the others is not where the trouble is.
  std::stable_partition(waiters.begin(), waiters.end(),
                        [](const ThreadView* thread) { return !thread->waits_in(WaitKind::join); });
  std::stable_partition(waiters.begin(), waiters.end(), [](const ThreadView* thread) {
    return thread->waits_in(WaitKind::condition) &&
           !(thread->stack != nullptr &&
             model::has_frame(**thread->stack, {"_wait_for_tstate_lock", "ThreadHandle_join", "join"}));
  });
  // Idle workers are not where it is either.
  std::stable_partition(waiters.begin(), waiters.end(),
                        [](const ThreadView* thread) { return !thread->process->forked; });
  Diagnosis diagnosis =
      blame(waiters, model::Cause::lock,
            fmt::format("{}{} {} for a lock, condition or queue, and no thread is left at work to release it.",
                        subject(waiters), on_hosts(part, waiters), verb(waiters, "waits", "wait")));
  for (const ThreadView* thread :
       std::span(waiters).first(waiters.size() > 1 ? std::min<size_t>(waiters.size(), 3) : 0)) {
    const std::string mutex = thread->waits_in(WaitKind::mutex)
                                  ? fmt::format(", for a mutex that thread {} holds", thread->wait().owner)
                                  : "";
    diagnosis.finding.facts.push_back(
        fmt::format("{} waits{}{}.",
                    thread->process->own_threads() == 1 ? subject({thread}) : model::capitalised(thread_name(*thread)),
                    in_place(*thread), mutex));
  }
  diagnosis.finding.advice.emplace_back(
      "A wake-up was missed, a worker has died, or the threads wait for one another. Look for an earlier error in the "
      "output, and send report.html to the program's developers.");
  return diagnosis;
}

}  // namespace hangdog::judge
