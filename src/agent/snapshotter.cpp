#include "agent/snapshotter.hpp"

#include <algorithm>

#include "agent/monitors.hpp"
#include "agent/node_facts.hpp"
#include "model/settings.hpp"
#include "model/text.hpp"
#include "model/wire.hpp"
#include "probe/waits.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

using model::RunState;
using model::Seconds;

constexpr size_t most_threads = 2048;
constexpr size_t node_pages = 8192;
constexpr Seconds step_limit{1.5};
constexpr Seconds look_limit{20};

RunState run_state(char letter, bool frozen) {
  if (letter == 'T') return RunState::stopped;
  if (letter == 't') return RunState::debugged;
  if (letter == 'R') return RunState::running;
  return frozen ? RunState::frozen : RunState::sleeping;
}

std::map<model::Pid, probe::Schedule> read_schedules(const Member& member) {
  std::map<model::Pid, probe::Schedule> schedules;
  for (const model::Pid tid : probe::list_threads(member.pid)) {
    if (schedules.size() < most_threads)
      schedules[tid] = probe::read_schedule(member.pid, tid).value_or(probe::Schedule{});
  }
  return schedules;
}

// A rank in a container may number its threads in a namespace of its own.
void use_our_thread_ids(model::Pid pid, const std::map<model::Pid, probe::Schedule>& threads, model::RankRecord& mpi) {
  if (std::any_of(mpi.threads.begin(), mpi.threads.end(),
                  [&](const auto& thread) { return threads.contains(thread.tid); }))
    return;
  std::map<model::Pid, model::Pid> ours;
  for (const auto& entry : threads) ours[probe::id_in_its_namespace(pid, entry.first)] = entry.first;
  for (auto& thread : mpi.threads) thread.tid = ours[thread.tid];
  for (auto& operation : mpi.ops) operation.waiter = ours[operation.waiter];
}

// A thread in an MPI call may wake to poll, and the record tells whether it has left the call.
std::set<model::Pid> sleepers_in(const model::Process& process) {
  std::set<model::Pid> tids;
  for (const model::Thread& thread : process.threads) {
    if (thread.settled && !thread.helper) tids.insert(thread.tid);
  }
  for (const auto& thread : process.mpi ? process.mpi->threads : std::vector<model::CallingThread>()) {
    if (thread.blocked) tids.erase(thread.tid);
  }
  return tids;
}

std::string own_cgroups() { return sys::read_file("/proc/self/cgroup").value_or(""); }

size_t pages_for_each(size_t processes) {
  return std::clamp<size_t>(node_pages / std::max<size_t>(processes, 1), 128, 2048);
}

}  // namespace

Snapshotter::Snapshotter(std::shared_ptr<probe::StackReader> stacks) : stacks_(std::move(stacks)) {
  // A cgroup that we share with the job may be older than it, and so may the kills there.
  kills_before_ = probe::read_cgroup(own_cgroups()).memory_kills.value_or(0);
  kills_in_job_before_ = probe::memory_kills_in_job(own_cgroups());
}

std::vector<Snapshotter::Subject> Snapshotter::choose(const link::Look& request, Members& members) {
  std::erase_if(past_, [&](const auto& entry) { return members.find(entry.first) == nullptr; });
  std::vector<Subject> subjects;
  for (auto& entry : members.all()) {
    Member& member = entry.second;
    const auto& tasks = request.tasks;
    if (tasks && std::find(tasks->begin(), tasks->end(), member.identity.part.task) == tasks->end()) continue;
    if (request.deep || member.recorder) members.find_recorder(member);
    Subject& subject = subjects.emplace_back(Subject{&member, &past_[member.ref()]});
    subject.look.process = {member.pid,      member.stat.parent, member.program,    member.command,
                            member.identity, member.stat.age(),  member.stat.forked};
    subject.look.process.started = member.stat.started;
    subject.look.process.background = runs_in_background(member, members);
    subject.look.process.monitor = member.is_monitor;
    subject.look.torch = member.torch;
    subject.look.parallel = member.parallel;
  }
  return subjects;
}

void Snapshotter::read_cgroups(std::vector<Subject>& subjects) {
  const std::string own = own_cgroups();
  std::map<std::string, probe::CgroupFacts> cgroups;
  for (Subject& subject : subjects) {
    const std::string membership = sys::read_file(probe::proc_path(subject.member->pid, "cgroup")).value_or("");
    if (!cgroups.contains(membership)) cgroups[membership] = probe::read_cgroup(membership);
    const probe::CgroupFacts& facts = subject.look.cgroup = cgroups[membership];
    model::Process& process = subject.look.process;
    process.throttled = facts.times_throttled.value_or(0) > cgroups_[membership].times_throttled.value_or(0);
    const uint64_t kills = facts.memory_kills.value_or(0);
    process.memory = {facts.memory_limit, membership == own ? kills - std::min(kills, kills_before_) : kills};
  }
  cgroups_ = std::move(cgroups);
}

void Snapshotter::read_threads(Subject& subject, Members& members) {
  Member& member = *subject.member;
  model::Process& process = subject.look.process;
  if (!members.refresh(member)) return;
  const auto schedules = read_schedules(member);
  const double window = std::max((sys::now() - subject.started).count(), 1e-3);
  process.resident = member.stat.resident;
  subject.look.page_faults = member.stat.minor_faults + member.stat.major_faults;
  process.major_faults = static_cast<float>((member.stat.major_faults - subject.major_faults) / window);
  process.threads_left_out = schedules.size() < most_threads ? 0 : std::max(0, member.stat.threads - int{most_threads});
  for (const auto& [tid, now] : schedules) {
    const auto stat = probe::read_stat(member.pid, tid);
    if (!stat || stat->state == 'Z') continue;
    model::Thread& thread = process.threads.emplace_back(
        model::Thread{tid, stat->name, run_state(stat->state, subject.look.cgroup.frozen)});
    thread.uninterruptible = stat->state == 'D';
    const probe::Schedule& start = subject.at_start[tid];
    thread.chatters = member.chatterers.contains(tid) ||
                      (member.has_a_timer_chain && !member.chatterers.empty() && tid > *member.chatterers.rbegin());
    const bool measured = now.turns != 0;
    thread.cpu = measured ? static_cast<float>((now.ran - start.ran).count() / window) : (stat->state == 'R' ? 1 : 0);
    thread.kept_waiting = static_cast<float>((now.kept_waiting - start.kept_waiting).count() / window);
    // The kernel adds to the time waited only when the thread gets its turn, and to the time run only on a tick. A
    // `nohz_full` core with one thread has a tick each second.
    if (stat->state == 'R' && measured && now.turns == start.turns) {
      if (probe::is_in_its_turn(member.pid, tid, now)) thread.cpu = 1;
      thread.kept_waiting = 1 - thread.cpu;
    }
    const auto before = subject.past->threads.find(tid);
    thread.settled = measured && stat->state != 'R' && before != subject.past->threads.end() && before->second == now;
    static const model::Shared<model::Wait> not_yet_read = model::Wait{model::WaitKind::unknown};
    if (thread.state == RunState::sleeping) thread.wait = not_yet_read;
  }
  subject.past->threads = schedules;
  if (member.recorder) process.mpi = member.recorder->state();
  if (process.mpi && process.mpi->pulse.phase == model::RankPhase::finalizing)
    subject.look.last_sends = member.recorder->last_sends();
  if (process.mpi) use_our_thread_ids(member.pid, schedules, *process.mpi);
  process.mpi_before = std::exchange(subject.past->mpi, process.mpi);
  process.mpi_as_before = process.mpi && model::wire::alike(process.mpi, process.mpi_before);
  if (process.mpi_as_before) process.mpi_before.reset();
  process.uses_mpi = member.recorder != nullptr;
}

void Snapshotter::drop_the_ended(std::vector<Subject>& subjects) {
  std::set<model::Pid> sleepers;
  std::erase_if(subjects, [&](const Subject& subject) {
    const model::Process& process = subject.look.process;
    if (process.threads.empty() && process.program == "sleep") sleepers.insert(process.parent);
    return process.threads.empty();
  });
  for (Subject& subject : subjects) subject.look.process.sleep_has_ended = sleepers.contains(subject.member->pid);
}

// A step that blocks costs only what it would have added to that process, which is then left alone until it returns.
void Snapshotter::attempt(std::vector<Subject>& subjects, const Step& step, sys::Instant deadline) {
  std::vector<std::pair<Subject*, std::shared_ptr<ProcessReading>>> lent;
  std::vector<std::function<void()>> works;
  for (Subject& subject : subjects) {
    if (!subject.past->blocked_step.expired()) continue;
    const auto copy = std::make_shared<ProcessReading>(std::move(subject.look));
    subject.look = {copy->process, copy->cgroup};
    lent.emplace_back(&subject, copy);
    works.emplace_back([copy, step] { step(*copy); });
  }
  const std::vector<bool> finished = sys::finish_within(step_limit, std::move(works), deadline);
  for (size_t index = 0; index < lent.size(); ++index) {
    auto& [subject, copy] = lent[index];
    if (finished[index]) {
      subject->look = std::move(*copy);
    } else {
      subject->past->blocked_step = copy;
      subject->look.unseen.push_back("Part of the look at " + subject->look.process.program +
                                     " did not return in time.");
    }
  }
}

void Snapshotter::watch_data_of_ranks(std::vector<Subject>& subjects, sys::Instant deadline) {
  size_t ranks = 0;
  for (Subject& subject : subjects) {
    if (!stays_in_one_call(subject.look.process)) continue;
    ++ranks;
    subject.look.in_this_call = std::move(subject.past->in_this_call);
  }
  const auto watch = [pages = pages_for_each(ranks)](ProcessReading& look) {
    if (stays_in_one_call(look.process)) watch_data(look, pages);
  };
  if (ranks > 0) attempt(subjects, watch, deadline);
  for (Subject& subject : subjects) subject.look.memory.reset();
}

void Snapshotter::look_deeply(std::vector<Subject>& subjects, Members& members, model::Node& node) {
  const sys::Instant deadline = sys::now() + look_limit;
  std::set<model::Pid> pids;
  for (const auto& entry : members.all()) pids.insert(entry.first);
  const auto descriptors = std::make_shared<probe::Descriptors>(std::move(pids));
  attempt(
      subjects, [descriptors](ProcessReading& look) { read_waits(look, *descriptors); }, deadline);

  std::set<model::Pid> sleepers;
  for (const Subject& subject : subjects) {
    const model::Process& process = subject.look.process;
    const bool by_command = process.program == "sleep";
    if (by_command || (!process.threads.empty() && model::sleeps_or_watches_files(*process.threads[0].wait))) {
      sleepers.insert(by_command ? process.parent : process.pid);
    }
  }
  // They are alike where there are many.
  constexpr int most_searches = 32;
  int searches = 0;
  for (Subject& subject : subjects) {
    const model::Process& process = subject.look.process;
    subject.look.polls_by_sleeping =
        sleepers.contains(process.pid) && !(process.mpi && process.mpi->pulse.blocked) && ++searches <= most_searches;
  }
  attempt(
      subjects,
      [descriptors, launches = std::make_shared<Launches>(descriptors)](ProcessReading& look) {
        read_surroundings(look, *descriptors, *launches);
      },
      deadline);
  std::vector<model::Pid> running;
  for (const Subject& subject : subjects) {
    for (const model::Thread& thread : subject.look.process.threads) {
      if (thread.state == RunState::running && !subject.member->identity.launcher) running.push_back(thread.tid);
    }
  }
  stacks_->order_samples(running);
  attempt(
      subjects, [stacks = stacks_](ProcessReading& look) { read_stacks(look, *stacks, sys::now() + step_limit * 0.7); },
      deadline);
  stacks_->order_samples({});
  add_stuck_connections(node, members, descriptors->sockets());
}

model::Node Snapshotter::look(const link::Look& request, Members& members, Outputs& outputs,
                              std::set<model::Part>& active) {
  std::vector<Subject> subjects = choose(request, members);
  if (request.deep) read_cgroups(subjects);

  // A light look measures motion only where it might lead to the proof of a loop.
  std::set<model::Pid> to_sample;
  for (const Subject& subject : subjects) {
    const Member& member = *subject.member;
    const bool may_run =
        member.stat.state == 'R' || member.stat.threads > 1 || (member.is_monitor && member.program != "sleep");
    const bool lone_runner = member.stat.state == 'R' && member.stat.threads == 1;
    if (!member.identity.launcher && (request.deep ? may_run : lone_runner)) to_sample.insert(member.pid);
  }
  const size_t pages = pages_for_each(to_sample.size()) / (request.deep ? 1 : 4);
  const sys::Instant deadline = sys::now() + look_limit;
  if (!to_sample.empty()) {
    attempt(
        subjects,
        [=](ProcessReading& look) {
          if (to_sample.contains(look.process.pid)) begin_motion(look, pages);
        },
        deadline);
  }
  for (Subject& subject : subjects) {
    subject.started = sys::now();
    subject.major_faults = subject.member->stat.major_faults;
    subject.at_start = read_schedules(*subject.member);
    if (request.deep && to_sample.contains(subject.member->pid))
      stacks_->watch(subject.member->pid, probe::list_threads(subject.member->pid));
  }
  sys::sleep_for(request.window);
  for (Subject& subject : subjects) read_threads(subject, members);
  drop_the_ended(subjects);
  if (!to_sample.empty()) attempt(subjects, end_motion, deadline);
  watch_data_of_ranks(subjects, deadline);

  model::Node node = describe_node(request.window);
  node.memory_kills = std::max(probe::memory_kills_in_job(own_cgroups()), kills_in_job_before_) - kills_in_job_before_;
  if (request.deep) {
    look_deeply(subjects, members, node);
  } else {
    attempt(subjects, read_mutex_waits, deadline);
  }

  std::set<std::string> stuck_mounts;
  std::set<std::string> unseen;
  std::set<std::string> secrets;
  std::vector<Member*> seen;
  for (Subject& subject : subjects) {
    ProcessReading& look = subject.look;
    // A session may outlive MPI_Finalize, and the record counts none of its calls.
    const bool recorded = look.process.mpi && look.process.mpi->pulse.phase != model::RankPhase::finalized;
    if (look.process.uses_mpi && !recorded && look.change) {
      const auto before = std::exchange(subject.past->shared_digest, look.change->shared_digest);
      if (look.change->shared_changed || (before && before != look.change->shared_digest))
        active.insert(look.process.identity.part);
    }
    for (const auto& thread : look.process.threads) {
      if (thread.wait->mount && thread.wait->kind != model::WaitKind::file_lock)
        stuck_mounts.insert(thread.wait->mount->point);
    }
    unseen.insert(look.unseen.begin(), look.unseen.end());
    secrets.insert(look.secrets.begin(), look.secrets.end());
    subject.past->in_this_call = std::move(look.in_this_call);
    mark_helper_threads(look.process);
    subject.past->asleep = sleepers_in(look.process);
    node.processes.push_back(std::move(look.process));
    seen.push_back(subject.member);
  }
  model::merge_settings(node.processes);
  node.secrets.assign(secrets.begin(), secrets.end());
  node.unseen.assign(unseen.begin(), unseen.end());
  if (request.deep) node.outputs = outputs.describe(seen, stuck_mounts, !would_notice_a_reader(members));
  for (const auto& point : request.mounts)
    node.mounts_answer[point] = !stuck_mounts.contains(point) && mount_answers(point);
  members.sweep();
  node.departed = members.departed();
  return node;
}

bool Snapshotter::is_as_it_was(const Member& member, const Past& past) {
  if (const auto now = member.recorder ? member.recorder->pulse() : std::nullopt; now && past.mpi) {
    const model::RankPulse& then = past.mpi->pulse;
    if (now->completed != then.completed || now->blocked != then.blocked || now->phase != then.phase) return false;
  }
  const auto schedules = read_schedules(member);
  const auto has_not_run = [&](model::Pid tid) {
    return schedules.contains(tid) && schedules.at(tid) == past.threads.at(tid) &&
           probe::read_stat(member.pid, tid).value_or(probe::Stat{}).state == 'S';
  };
  return std::ranges::all_of(past.asleep, has_not_run) &&
         std::ranges::all_of(schedules, [&](const auto& entry) { return past.threads.contains(entry.first); });
}

bool Snapshotter::confirm(const link::Confirm& request, Members& members) const {
  std::set<model::Pid> named;
  bool any_stuck = false;
  for (const model::Target& target : request.targets) {
    const Member* member = members.find(target.process);
    const auto past = past_.find(target.process);
    if (target.stuck && (member == nullptr || past == past_.end() || !is_as_it_was(*member, past->second)))
      return false;
    if (member != nullptr) named.insert(member->pid);
    any_stuck |= target.stuck;
  }
  // Where the permit rests on a standstill, nothing may have been started since.
  return std::ranges::all_of(members.all(), [&](const auto& entry) {
    const Member& member = entry.second;
    if (member.identity.part.task != request.task || named.contains(member.pid)) return true;
    return !any_stuck && members.all().contains(member.stat.parent);
  });
}

}  // namespace hangdog::agent
