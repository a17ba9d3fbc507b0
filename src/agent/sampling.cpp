#include "agent/sampling.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>

#include "model/runtimes.hpp"
#include "model/text.hpp"
#include "probe/proc.hpp"
#include "probe/waits.hpp"

namespace hangdog::agent {
namespace sampling {

using model::Occupation;
using model::Seconds;

// On average. A few seconds then give a share to within some hundredths.
constexpr Seconds between_rounds{0.02};
// A thread that gets no CPU for longer is passed over.
constexpr Seconds stack_limit{0.2};
// On average. A fixed time would meet short steps always in the same phase.
constexpr Seconds time_to_settle{0.007};
// Where a thread must be stopped for its stack.
constexpr Seconds between_stops{0.25};
// A program may have loaded libraries since.
constexpr Seconds life_of_a_map{2};
// Of one CPU, for the states and for the stacks.
constexpr double cpu_budget = 0.04;
constexpr size_t stacks_of_a_node = 1024;

// Takes a fair choice of the samples that are offered.
struct Reservoir {
  std::vector<model::ProfileSample> kept;
  size_t offered = 0;

  void offer(const model::ProfileSample& sample, size_t room, std::minstd_rand& random) {
    const size_t at = kept.size() < room ? kept.size() : random() % (offered + 1);
    ++offered;
    if (at < room) kept.resize(std::max(kept.size(), at + 1));
    if (at < room) kept[at] = sample;
  }
};

struct Moment {
  Occupation occupation = Occupation::running;
  std::optional<model::RankPulse> mpi;

  bool is_blocked_in_mpi() const { return mpi && mpi->blocked; }
  bool is_in_the_call_of(const Moment& earlier) const {
    return is_blocked_in_mpi() && earlier.is_blocked_in_mpi() && mpi->completed == earlier.mpi->completed;
  }
};

std::optional<Moment> moment_of(model::Pid pid, const std::optional<model::RankPulse>& mpi) {
  const auto occupation = probe::read_occupation(pid);
  if (!occupation) return std::nullopt;
  return Moment{*occupation == Occupation::asleep && mpi && mpi->blocked ? Occupation::in_mpi : *occupation, mpi};
}

struct Target {
  model::Pid pid = 0;
  // Under the mutex:
  std::shared_ptr<probe::Recorder> recorder;
  std::map<Occupation, int> rounds;
  int running_in_mpi = 0;  // those of its rounds as `running` in which the recorder had it blocked
  bool recorded = false;
  bool polls = false;  // so that the recorder does not show all its waiting
  std::map<Occupation, Reservoir> samples;
  int running_stacks = 0;
  int running_stacks_in_mpi = 0;
  // For the thread that reads states:
  Moment last;
  // For the thread that takes stacks:
  probe::MemoryMap map;
  sys::Instant map_read;
  sys::Instant next_stack;
  Moment at_last_stack;
  std::optional<probe::Schedule> schedule_then;
  std::optional<model::ProfileSample> last_sample;

  std::optional<model::RankPulse> mpi() const { return recorder ? recorder->pulse() : std::nullopt; }
};

// In a large job most stacks differ, and all must cross the network.
model::Stack trimmed(model::Stack stack) {
  constexpr size_t most_frames = 16;
  auto& frames = stack.frames;
  const auto call = std::find_if(frames.rbegin(), frames.rend(), [](const model::Frame& frame) {
    return model::library_of(frame) == model::Library::mpi && !model::contains(frame.module.path, "/mpi4py/");
  });
  if (call != frames.rend()) frames.erase(frames.begin(), std::prev(call.base()));
  if (frames.size() > most_frames) {
    frames.resize(most_frames);
    stack.complete = false;
  }
  return stack;
}

model::Profile profile_of(const Target& target) {
  model::Profile profile{.recorded = target.recorded && !target.polls};
  for (const auto& entry : target.rounds) profile.rounds += entry.second;
  if (profile.rounds == 0) return profile;
  const auto rounds = static_cast<float>(profile.rounds);
  for (const auto& [occupation, count] : target.rounds) profile.shares[occupation] = count / rounds;
  float& running = profile.shares[Occupation::running];
  profile.seen_ready = running;
  float in_mpi = target.running_in_mpi / rounds;
  if (!profile.recorded && target.running_stacks > 0)
    in_mpi = std::max(in_mpi, running * target.running_stacks_in_mpi / target.running_stacks);
  running -= in_mpi;
  profile.shares[Occupation::in_mpi] += in_mpi;
  for (const auto& [occupation, reservoir] : target.samples) {
    profile.stacks += static_cast<int32_t>(reservoir.offered);
    profile.samples.insert(profile.samples.end(), reservoir.kept.begin(), reservoir.kept.end());
  }
  return profile;
}

}  // namespace sampling

struct Sampling::Shared {
  using Occupation = model::Occupation;
  using Target = sampling::Target;

  // Runs `work` again and again, with pauses at random that keep it within its budget. It returns the CPU time used.
  template <typename Work>
  void repeat(model::Seconds least_pause, Work work) {
    std::minstd_rand random(std::random_device{}());
    std::unique_lock lock(mutex);
    while (!over) {
      ++at_work;
      lock.unlock();
      const model::Seconds pause = std::max(least_pause, work() / sampling::cpu_budget);
      lock.lock();
      --at_work;
      changed.notify_all();
      changed.wait_for(lock, pause * std::uniform_real_distribution(0.5, 1.5)(random), [this] { return over; });
    }
  }

  std::shared_ptr<Target> target_after(model::Pid pid) {
    const std::lock_guard lock(mutex);
    const auto next = targets.upper_bound(pid);
    return next == targets.end() ? nullptr : next->second;
  }

  std::optional<sampling::Moment> moment_of(const Target& target) {
    std::unique_lock lock(mutex);
    const auto mpi = target.mpi();
    lock.unlock();
    return sampling::moment_of(target.pid, mpi);
  }

  void read_states(bool afresh) {
    // All records at once, before any rank has noticed that we have taken another's CPU.
    std::vector<std::pair<std::shared_ptr<Target>, std::optional<model::RankPulse>>> round;
    {
      const std::lock_guard lock(mutex);
      round.reserve(targets.size());
      for (const auto& entry : targets) round.emplace_back(entry.second, entry.second->mpi());
    }
    for (const auto& [target, mpi] : round) {
      // A rank that still spins in the same call, as each of a hung job does, is seldom looked at anew.
      const sampling::Moment as_before{Occupation::running, mpi};
      const bool is_so =
          !afresh && target->last.occupation == Occupation::running && as_before.is_in_the_call_of(target->last);
      const auto now = is_so ? as_before : sampling::moment_of(target->pid, mpi);
      if (!now) continue;
      const std::lock_guard lock(mutex);
      ++target->rounds[now->occupation];
      if (now->occupation == Occupation::running && now->is_blocked_in_mpi()) ++target->running_in_mpi;
      target->recorded = now->mpi.has_value();
      target->polls |= now->mpi && target->last.mpi && now->mpi->polls != target->last.mpi->polls;
      target->last = *now;
    }
  }

  std::optional<model::ProfileSample> sample_of(Target& target, Occupation occupation) {
    if (sys::now() - target.map_read > sampling::life_of_a_map) {
      target.map = probe::read_memory_map(target.pid);
      target.map_read = sys::now();
    }
    model::ProfileSample sample{occupation};
    if (occupation == Occupation::on_files || occupation == Occupation::paging) {
      const model::Wait wait = probe::read_file_wait(target.pid, target.map);
      sample.path = wait.path;
      if (wait.mount) sample.mount = wait.mount->point;
    }
    const model::Seconds settle_for = sampling::time_to_settle * std::uniform_real_distribution(0.3, 1.7)(choice);
    probe::ProcessStacks read =
        stacks->read(target.pid, target.map, {{target.pid}, 1, sys::now() + sampling::stack_limit, settle_for});
    if (read.threads.empty() || read.threads[0].samples.empty())
      return sample.path.empty() ? std::nullopt : std::optional(sample);
    if (read.threads[0].was_stopped) target.next_stack = sys::now() + sampling::between_stops;
    if (read.threads[0].was_running != (occupation == Occupation::running)) return std::nullopt;
    model::Stack& stack = read.threads[0].samples[0];
    if (occupation == Occupation::running && model::has_frame(stack, model::Library::mpi))
      sample.occupation = Occupation::in_mpi;
    sample.stack = occupation == Occupation::running ? sampling::trimmed(std::move(stack)) : std::move(stack);
    return sample;
  }

  void take_stack(Target& target) {
    const auto now = moment_of(target);
    if (!now || sys::now() < target.next_stack) return;
    const bool runs = now->occupation == Occupation::running;
    const auto schedule = runs ? std::nullopt : probe::read_schedule(target.pid, target.pid);
    const bool is_still_there =
        now->occupation == target.at_last_stack.occupation &&
        (runs ? now->is_in_the_call_of(target.at_last_stack) : schedule && schedule == target.schedule_then);
    if (!target.last_sample || !is_still_there) {
      target.last_sample = sample_of(target, now->occupation);
      target.at_last_stack = *now;
      target.schedule_then = schedule;
      // A sleeper that has gone on meanwhile may have given the stack of something else.
      const auto after = runs ? now : moment_of(target);
      if (!after || after->occupation != now->occupation) target.last_sample.reset();
    }
    if (!target.last_sample) return;
    const std::lock_guard lock(mutex);
    const bool in_mpi = target.last_sample->occupation == Occupation::in_mpi;
    target.running_stacks += runs ? 1 : 0;
    target.running_stacks_in_mpi += runs && in_mpi ? 1 : 0;
    const size_t room = std::clamp<size_t>(sampling::stacks_of_a_node / (targets.size() + 1), 4, 96);
    target.samples[target.last_sample->occupation].offer(*target.last_sample, in_mpi ? room / 4 : room, choice);
  }

  std::shared_ptr<probe::StackReader> stacks;
  std::minstd_rand choice{std::random_device{}()};  // of the thread that takes stacks
  std::mutex mutex;                                 // for what follows
  std::condition_variable changed;
  std::map<model::Pid, std::shared_ptr<Target>> targets;

  int at_work = 0;
  bool over = false;
};

Sampling::Sampling(std::shared_ptr<probe::StackReader> stacks) : shared_(std::make_shared<Shared>()) {
  constexpr int rounds_between_fresh_looks = 8;
  shared_->stacks = std::move(stacks);
  sys::start_thread([shared = shared_] {
    shared->repeat(sampling::between_rounds, [&, round = 0]() mutable {
      const model::Seconds start = sys::cpu_time_of_this_thread();
      shared->read_states(round++ % rounds_between_fresh_looks == 0);
      return sys::cpu_time_of_this_thread() - start;
    });
  });
  sys::start_thread([shared = shared_] {
    shared->repeat(sampling::between_rounds / 4, [&, last = 0]() mutable {
      // The reader has threads of its own.
      const auto used = [] { return probe::read_cpu_time(getpid()).value_or(model::Seconds()); };
      const model::Seconds start = used();
      const auto target = shared->target_after(last);
      last = target ? target->pid : 0;
      if (target) shared->take_stack(*target);
      return std::min(used() - start, sampling::between_rounds / 2) / 3;
    });
  });
}

Sampling::~Sampling() {
  const std::lock_guard lock(shared_->mutex);
  shared_->over = true;
  shared_->changed.notify_all();
}

void Sampling::add(model::Pid pid, std::shared_ptr<probe::Recorder> recorder) {
  const std::lock_guard lock(shared_->mutex);
  auto& target = shared_->targets[pid];
  if (!target) target = std::make_shared<sampling::Target>(sampling::Target{pid});
  target->recorder = std::move(recorder);
}

void Sampling::remove(model::Pid pid) {
  const std::lock_guard lock(shared_->mutex);
  shared_->targets.erase(pid);
}

std::map<model::Pid, model::Profile> Sampling::finish() {
  std::unique_lock lock(shared_->mutex);
  shared_->over = true;
  shared_->changed.notify_all();
  // The look that follows must not find a thread held by us.
  shared_->changed.wait_for(lock, sampling::stack_limit * 2, [this] { return shared_->at_work == 0; });
  std::map<model::Pid, model::Profile> profiles;
  for (const auto& [pid, target] : shared_->targets) profiles[pid] = sampling::profile_of(*target);
  return profiles;
}

}  // namespace hangdog::agent
