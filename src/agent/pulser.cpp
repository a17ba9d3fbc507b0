#include "agent/pulser.hpp"

#include "model/launchers.hpp"
#include "probe/waits.hpp"

namespace hangdog::agent {
namespace {

// A wait that lasts longer is told to the supervisor, as worth a look.
constexpr model::Seconds a_while{1.5};

// Summed, these stand for a set.
uint64_t token(uint64_t who, uint64_t what) { return ((who << 32 ^ what) * 0x9e3779b97f4a7c15U) | 1; }

bool has_loaded_mpi(model::Pid pid) {
  // Reading a process's map blocks while it waits for a page from a dead mount.
  constexpr model::Seconds limit{0.25};
  return sys::within(limit, [pid] { return probe::maps_mpi(probe::read_memory_map(pid)); }).value_or(false);
}

}  // namespace

void Pulser::read_recorder(const Member& member, Counters& counters, model::PartPulse& part) {
  const auto mpi = member.recorder ? member.recorder->pulse() : std::nullopt;
  counters.mpi_moved = counters.held_in_mpi = false;
  if (!mpi) return;
  const model::RankPulse before = std::exchange(counters.mpi, *mpi);
  const bool completed = mpi->completed != before.completed || mpi->phase != before.phase;
  if (completed || counters.pulses == 0) counters.completed_at = sys::now();
  counters.mpi_moved = completed && !(counters.pulses == 0 && member.older_than_the_watch);
  counters.held_in_mpi = !completed && mpi->blocked && before.blocked;
  if (counters.mpi_moved) part.credit(model::by_operations);
  if (counters.pulses > 0 && before.rank >= 0)
    part.operations += mpi->completed - std::min(mpi->completed, before.completed);
  part.past_start &= mpi->phase != model::RankPhase::starting;
  if (sys::now() - counters.completed_at > a_while && (mpi->blocked || mpi->polls != before.polls)) {
    part.waiters += token(member.pid, mpi->completed * 2 + (mpi->blocked ? 1 : 0));
  }
  if (mpi->failures != 0) part.waiters += token(member.pid, ~uint64_t{mpi->failures});
}

void Pulser::read_torch(const Member& member, Counters& counters, model::PartPulse& part) {
  const auto now = member.torch ? member.torch->operations() : std::nullopt;
  const auto before = std::exchange(counters.torch_operations, now);
  counters.torch_moved = now && before && now != before;
  if (counters.torch_moved) part.credit(model::by_operations);
  if (now && before) part.operations += *now - std::min(*now, *before);
  // Its stalls while it imports say nothing of its steps. Without a count, that is taken to be over after this long.
  constexpr model::Seconds start_up{60};
  if (member.heads_rank && member.identity.part.world.starts_with("torch:"))
    part.past_start &= now ? *now > 0 : member.stat.age() > start_up;
}

// A little traffic on behalf of that process, by a thread or program that would keep it up anyway.
void Pulser::credit_messengers(const Member& served, model::PartPulse& part) {
  // A rank spins while it waits for its GPU. Its own count tells when it goes on.
  if (served.torch && served.torch->backends().nccl) return;
  Counters& counters = counters_[served.ref()];
  if (!counters.stir) counters.stir = counters.traffic.roles.stir(served, stacks_);
  if (counters.stir == Stir::works) part.credit(model::by_network);
  part.chatter |= counters.stir == Stir::ticks;
}

void Pulser::read_proc(Member& member, Members& members, bool repeats_itself, model::PartPulse& part) {
  Counters& counters = counters_[member.ref()];
  if (counters.pulses == 1 && member.older_than_the_watch && !member.identity.launcher)
    counters.traffic.roles.take_baseline(member);
  const auto change = counters.traffic.files_and_pipes(member, {counters.held_in_mpi, repeats_itself}, stacks_);
  const bool moved = change.signs != 0 || change.chatter;
  if (moved) member.last_active = sys::now();
  // What tee passes on has been counted where it was written.
  if (member.is_monitor || member.program == "tee") {
    part.written += change.written;
    part.monitor_active |= moved;
    // A worker that takes its tasks from an event loop looks like a monitor.
    if (member.is_monitor && member.stat.threads > 1 && !moved) {
      const auto over_tcp = counters.traffic.over_tcp(member, connections_);
      model::PartPulse own{.signs = over_tcp.signs};
      if (change.by_messengers || over_tcp.by_messengers) credit_messengers(member, own);
      part.monitor_active |= own.signs != 0 || own.chatter;
    }
    return;
  }
  if (const auto chatter = model::chatter_of_program(member.program, *member.command);
      chatter != model::Chatter::none) {
    if (change.bulk && !model::starts_torch_ranks(member.program, *member.command)) part.credit(change.signs);
    // A launcher's start-up is mostly the reading of its modules. What it writes is its ranks' output.
    if (change.bulk && change.written == 0) part.credit(change.signs);
    const auto served = members.all().find(member.stat.parent);
    if (chatter != model::Chatter::messenger || part.active || served == members.all().end()) return;
    const auto over_tcp = counters.traffic.over_tcp(member, connections_);
    part.credit(over_tcp.signs);
    if (moved || over_tcp.by_messengers) credit_messengers(served->second, part);
    return;
  }
  part.written += member.just_wrote = change.written;
  part.credit(change.signs);
  part.chatter |= change.chatter;
  // Of a program that forbids a look at its counters, as a setuid one does, we see only whether it has run at all.
  if (change.unread && !member.identity.launcher) {
    probe::Schedule all;
    for (const model::Pid tid : probe::list_threads(member.pid)) {
      const probe::Schedule one = probe::read_schedule(member.pid, tid).value_or(probe::Schedule{});
      all = {all.ran + one.ran, {}, all.turns + one.turns};
    }
    part.blind |= std::exchange(counters.schedule, all) != all || all.turns == 0;
  }
  // A session may outlive MPI_Finalize, and the record counts none of its calls.
  const bool recorded = member.recorder && counters.mpi.phase != model::RankPhase::finalized;
  if (part.active || member.identity.launcher) return;
  const auto over_tcp = recorded ? Traffic::Change{} : counters.traffic.over_tcp(member, connections_);
  part.credit(over_tcp.signs);
  if (!part.active && (change.by_messengers || over_tcp.by_messengers)) credit_messengers(member, part);
}

// A few threads each time, so that a deadlock beside threads that work is found in the end.
void Pulser::search_mutex_waiters(Members& members) {
  constexpr int threads_a_pulse = 16;
  constexpr int pulses_for_a_moving_rank = 8;
  auto& all = members.all();
  size_t processes_left = all.size();
  for (int left = threads_a_pulse; left > 0;) {
    if (threads_to_search_.empty()) {
      if (processes_left-- == 0) return;
      const auto next = all.upper_bound(last_searched_);
      const Member& member = (next == all.end() ? all.begin() : next)->second;
      last_searched_ = member.pid;
      if (member.identity.launcher || member.stat.threads < 2) continue;
      if (const Counters& counters = counters_[member.ref()];
          counters.mpi_moved && counters.pulses % pulses_for_a_moving_rank != 0)
        continue;
      for (const model::Pid tid : probe::list_threads(member.pid)) threads_to_search_.emplace_back(member.ref(), tid);
      continue;
    }
    const auto [key, tid] = threads_to_search_.back();
    threads_to_search_.pop_back();
    --left;
    if (counters_.contains(key) && probe::awaited_mutex_owner(key.pid, tid)) {
      counters_[key].mutex_waiters[tid] = probe::read_schedule(key.pid, tid).value_or(probe::Schedule{}).turns;
    }
  }
}

std::set<model::Part> Pulser::forget_the_ended(Members& members) {
  auto& all = members.all();
  std::set<model::Part> launches_ended;
  for (auto entry = counters_.begin(); entry != counters_.end();) {
    if (members.find(entry->first) != nullptr) {
      ++entry;
      continue;
    }
    if (entry->second.launches_unseen) launches_ended.insert(*entry->second.launches_unseen);
    if (const auto parent = all.find(entry->second.parent); parent != all.end()) {
      counters_[parent->second.ref()].traffic.discount(entry->second.traffic);
    }
    entry = counters_.erase(entry);
  }
  return launches_ended;
}

void Pulser::mark_monitors(Members& members) {
  monitors_.observe(members);
  for (auto& entry : members.all()) entry.second.is_monitor = monitors_.covers(members, entry.second);
}

model::Pulse Pulser::take(Members& members, const std::set<model::Part>& also_active,
                          const std::set<std::string>& repeating) {
  members.discover(false);
  torch_ranks_.find(members);
  std::map<model::Part, model::PartPulse> parts;
  const auto part_of = [&](const Member& member) -> model::PartPulse& {
    const model::Part& key = member.identity.part;
    return parts.try_emplace(key, model::PartPulse{key, 0, false, false, true, true}).first->second;
  };

  // The first rank of a world is the one that prints, so it is always read.
  std::vector<Member*> to_read;
  model::RecorderLoss recorder_loss{};
  for (auto& entry : members.all()) {
    Member& member = entry.second;
    Counters& counters = counters_[member.ref()];
    // A rank knocks when it has its record. One that started before us, or in a container, may not have been heard.
    const bool now_and_then = (counters.pulses & (counters.pulses - 1)) == 0;
    if (member.recorder ? counters.mpi.rank < 0
                        : now_and_then && member.identity.rank >= 0 && member.preloads_the_recorder)
      members.find_recorder(member);
    // What we know of its variables may be from before the exec that loaded MPI.
    if (now_and_then && member.recorder_loss != model::RecorderLoss::none && member.identity.rank == 0 &&
        has_loaded_mpi(member.pid) && members.refresh(member))
      recorder_loss = member.recorder_loss;
    const bool moved_before = counters.mpi_moved || counters.torch_moved;
    model::PartPulse scratch{.past_start = true};
    read_recorder(member, counters, scratch);
    read_torch(member, counters, scratch);
    counters.stir.reset();
    member.just_wrote = 0;
    const bool skip = (counters.mpi_moved || counters.torch_moved) && moved_before && member.identity.rank > 0;
    if (!skip && !members.refresh(member)) continue;
    model::PartPulse& part = part_of(member);
    part.credit(scratch.signs);
    part.past_start &= scratch.past_start;
    part.waiters += scratch.waiters;
    part.operations += scratch.operations;
    if (!member.identity.launcher) {
      ++part.processes;
      part.paused &= !skip && member.stat.state == 'T';
    }
    counters.parent = member.stat.parent;
    if (!skip && !member.is_monitor && model::starts_remotely(member.program))
      counters.launches_unseen = member.identity.part;
    ++counters.pulses;
    if (!skip) to_read.push_back(&member);
  }
  members.sweep();
  // Its programs may have been out of view, and at work until now.
  for (const model::Part& key : forget_the_ended(members)) {
    if (const auto part = parts.find(key); part != parts.end()) part->second.blind = true;
  }
  mark_monitors(members);

  connections_.reset();
  for (Member* member : to_read) {
    Counters& counters = counters_[member->ref()];
    read_proc(*member, members, repeating.contains(member->identity.part.task), part_of(*member));
    std::erase_if(counters.mutex_waiters, [&](const auto& waiter) {
      const auto schedule = probe::read_schedule(member->pid, waiter.first);
      return !schedule || schedule->turns != waiter.second;
    });
    for (const auto& waiter : counters.mutex_waiters) part_of(*member).waiters += token(waiter.first, waiter.second);
  }
  search_mutex_waiters(members);

  for (auto& [key, part] : parts) part.credit(also_active.contains(key) ? model::by_operations : 0);

  model::Pulse pulse;
  members.take_news(pulse);
  pulse.recorder_loss = std::max(pulse.recorder_loss, recorder_loss);
  for (auto& entry : parts) {
    entry.second.paused &= entry.second.processes > 0;
    pulse.parts.push_back(std::move(entry.second));
  }
  uncounted_io_.credit(members, pulse);
  return pulse;
}

}  // namespace hangdog::agent
