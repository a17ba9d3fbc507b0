#include <set>
#include "judge/causes.hpp"
#include "judge/library_calls.hpp"
#include "model/runtimes.hpp"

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
      thread.wait().between_processes || thread.wait().in_outline)
    return false;
  return thread.activity == Activity::in_pool ||
         (!thread.wait().timed && (thread.waits_in(WaitKind::condition) || thread.waits_in(WaitKind::mutex)));
}

bool is_a_python_timer(const ThreadView& thread) {
  if (thread.stack == nullptr) return false;
  const auto& frames = (*thread.stack)->frames;
  return std::ranges::any_of(frames, &model::Frame::python) &&
         std::ranges::all_of(frames, [](const model::Frame& frame) {
           return !frame.python || frame.place.file.ends_with("/threading.py");
         });
}

// One of the user's own beside it, that wakes now and then and writes nothing.
const ThreadView* sleeper_beside(const PartView& part, const ThreadView& waiter) {
  const auto threads = part.graph.threads_of(*waiter.node, waiter.process->pid);
  const auto sleeper = std::ranges::find_if(threads, [](const ThreadView& thread) {
    return thread.activity == Activity::waiting && thread.wait().timed &&
           ((!thread.serves && thread.own != nullptr) || (is_a_python_timer(thread) && !thread.snapshot->chatters));
  });
  return sleeper == threads.end() ? nullptr : &*sleeper;
}

Diagnosis after_fork(const Threads& children) {
  const ThreadView& child = *children[0];
  const bool openmp = child.stack != nullptr && model::has_frame(**child.stack, model::Library::thread_pool);
  return blame(children, model::Cause::lock, {"orphaned-by-fork", {{"who", who(children)}, {"openmp", openmp}}});
}

}  // namespace

std::optional<Diagnosis> mutex_cycle(const PartView& part) {
  const Threads cycle = find_mutex_cycle(part);
  if (cycle.empty()) return std::nullopt;
  Diagnosis diagnosis =
      blame(cycle, model::Cause::lock, {"mutex-cycle", {{"who", who(cycle)}, {"threads", cycle.size()}}});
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
    finding.add({"waits-in-cycle",
                 {{"thread", thread->snapshot->tid}, {"where", place_of(*thread)}, {"holder", thread->wait().owner}}});
  }
  return diagnosis;
}

std::optional<Diagnosis> file_lock(const PartView& part) {
  const Threads waiters =
      part.roots_that([](const ThreadView& thread) { return thread.waits_in(WaitKind::file_lock); });
  if (waiters.empty()) return std::nullopt;
  const model::Wait& wait = waiters[0]->wait();
  const auto here = part.graph.threads_of(*waiters[0]->node, wait.owner);
  const Observation holder{
      "lock-holder", {{"program", here.empty() ? wait.owner_name : here[0].process->program}, {"pid", wait.owner}}};
  Diagnosis diagnosis = blame(
      waiters, model::Cause::lock,
      {"waits-for-file-lock",
       {{"who", who_and_where(part, waiters)}, {"path", wait.path}, {"holder", only_if(wait.owner != 0, holder)}}});
  model::Finding& finding = diagnosis.finding;
  finding.culprits.paths = {wait.path};
  if (wait.owner == 0) {
    finding.add({"holder-unseen"});
  } else if (wait.owner_name.empty()) {
    finding.add({"holder-in-job"});
  } else {
    finding.culprits.pids.push_back(wait.owner);
    finding.add({"holder-outside", {{"holder", holder}}});
  }
  return diagnosis;
}

std::optional<Diagnosis> lock_file(const PartView& part) {
  const auto lock_of = [&](const ThreadView& thread) -> const model::LockFile* {
    if (thread.activity != Activity::waiting || !model::sleeps_or_watches_files(thread.wait())) return nullptr;
    if (thread.process->lock_file) return &*thread.process->lock_file;
    const auto shell = part.graph.threads_of(*thread.node, thread.process->parent);
    return thread.process->program == "sleep" && !shell.empty() && shell[0].process->lock_file
               ? &*shell[0].process->lock_file
               : nullptr;
  };
  Threads waiters = part.roots_that(lock_of);
  if (waiters.empty()) return std::nullopt;
  const model::LockFile& lock = *lock_of(*waiters[0]);
  for (const ThreadView*& waiter : waiters) {
    if (!waiter->process->lock_file) waiter = part.graph.threads_of(*waiter->node, waiter->process->parent).data();
  }
  // The clocks of files and of processes are no finer.
  constexpr model::Seconds tick{0.01};
  const model::Seconds age_of_waiter = waiters[0]->process->age + tick;
  const bool leftover = lock.age > std::max(part.evidence.job.age, age_of_waiter);
  // One that it has made itself is no reason to wait.
  const bool of_another = lock.owner != 0 && part.graph.threads_of(*waiters[0]->node, lock.owner).empty();
  if (!leftover && !of_another && lock.age < age_of_waiter && part.evidence.tasks.empty() && !part.is_world())
    return std::nullopt;
  Diagnosis diagnosis = blame(waiters, model::Cause::lock,
                              {"waits-for-lock-file", {{"who", who_and_where(part, waiters)}, {"path", lock.path}}});
  diagnosis.finding.culprits.paths = {lock.path};
  diagnosis.add({"lock-file-age", {{"age", lock.age}, {"older_than_job", leftover}}});
  if (of_another) {
    const auto& hosts = part.evidence.job.hosts;
    diagnosis.add({"lock-file-owner",
                   {{"pid", lock.owner},
                    {"host", lock.owner_host},
                    {"dead", lock.owner_lives == false},
                    {"elsewhere", !lock.owner_host.empty() && !lock.owner_lives &&
                                      std::ranges::count(hosts, lock.owner_host) == 0}}});
  }
  return diagnosis;
}

std::optional<Diagnosis> thread_lock(const PartView& part) {
  if (const Threads children = part.roots_that(is_orphaned_by_fork); !children.empty()) return after_fork(children);
  const auto holder_of = [&](const ThreadView& thread) { return part.graph.find_thread(thread, thread.wait().owner); };
  Threads waiters = part.roots_that(
      [&](const ThreadView& thread) { return thread.waits_in(WaitKind::mutex) && holder_of(thread) == nullptr; });
  if (!waiters.empty()) {
    return blame(waiters, model::Cause::lock,
                 {"mutex-holder-gone", {{"who", who(waiters)}, {"holder", waiters[0]->wait().owner}}});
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
  // Of a team that waits for one mutex, the thread that has gone deepest is the one that holds it.
  const auto depth = [](const ThreadView* thread) {
    const auto is_own = [](const model::Frame& frame) { return model::library_of(frame) == model::Library::own; };
    if (!waits_for_an_openmp_mutex(*thread)) return std::ptrdiff_t{0};
    const auto& frames = (*thread->stack)->frames;
    const auto first = std::ranges::find_if(frames, is_own);
    return std::find_if_not(first, frames.end(), is_own) - first;
  };
  std::ranges::stable_sort(waiters, std::greater(), depth);
  if (waiters[0]->wait().in_outline)
    return blame(waiters, model::Cause::lock, {"waits-for-unread-lock", {{"who", who_and_where(part, waiters)}}});
  if (const ThreadView* sleeper = sleeper_beside(part, *waiters[0])) {
    const bool awaits_it =
        std::ranges::all_of(waiters, [](const ThreadView* thread) { return awaits_the_end_of_a_thread(*thread); });
    const bool wants_no_lock = std::ranges::all_of(waiters, [](const ThreadView* thread) {
      return awaits_the_end_of_a_thread(*thread) || awaits_a_notification(*thread);
    });
    return blame(awaits_it ? Threads{sleeper} : waiters,
                 wants_no_lock ? model::Cause::outside_wait : model::Cause::lock,
                 {"waits-beside-a-sleeper",
                  {{"who", who_and_where(part, {waiters[0]})},
                   {"where", place_of(*waiters[0])},
                   {"sleeper_where", only_if(!is_a_python_timer(*sleeper), place_of(*sleeper))},
                   {"awaits_it", awaits_it}}});
  }
  const bool beside_a_writer =
      std::ranges::any_of(part.graph.threads_of(*waiters[0]->node, waiters[0]->process->pid),
                          [](const ThreadView& thread) { return thread.snapshot->chatters && thread.serves; });
  Diagnosis diagnosis = blame(waiters, model::Cause::lock,
                              {"nobody-left-to-wake",
                               {{"who", who_and_where(part, waiters)},
                                {"beside_a_writer", beside_a_writer},
                                {"alarm", waiters[0]->process->has_alarm},
                                {"named", runtimes_lock_of(*waiters[0]).has_value()}}});
  for (const ThreadView* thread :
       std::span(waiters).first(waiters.size() > 1 ? std::min<size_t>(waiters.size(), 3) : 0)) {
    diagnosis.add({"thread-waits",
                   {{"who", which_thread(*thread)},
                    {"where", place_of(*thread)},
                    {"mutex_holder", only_if(thread->waits_in(WaitKind::mutex), thread->wait().owner)}}});
  }
  return diagnosis;
}

}  // namespace hangdog::judge
