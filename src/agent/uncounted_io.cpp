#include "agent/uncounted_io.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <set>

#include "probe/async_io.hpp"
#include "probe/descriptors.hpp"
#include "probe/file_positions.hpp"
#include "probe/mapped_files.hpp"
#include "probe/waits.hpp"

namespace hangdog::agent {
namespace {

// A job that prints at every other pulse should not pay for this. The shortest limit is eight pulses or more.
constexpr int silent_pulses_before_a_search = 2;
// Mappings and descriptors are listed again this often, or as soon as the process touches new pages of a file.
constexpr int pulses_between_listings = 3;
// Of mapped pages, for the whole node: a few milliseconds' worth.
constexpr uint64_t bytes_compared_a_pulse = 16 << 20;
// Holds up the pulse, and is spent only once on a process whose mount is dead. What comes later is still counted.
constexpr model::Seconds search_limit{0.25};

}  // namespace

// One process, from the time when its part fell silent.
class UncountedIo::Follower {
 public:
  explicit Follower(model::Pid pid) : pid_(pid) {}

  // Reads only what cannot block, and says whether search() has anything to do.
  bool prepare(const probe::Stat& stat);
  void search(uint64_t budget);
  bool take_news() { return moved_.exchange(false); }

 private:
  bool has_new_pages() const { return now_.faults != before_.faults && now_.file_bytes != before_.file_bytes; }

  struct Counters {
    uint64_t faults = 0;
    uint64_t file_bytes = 0;  // in memory
    probe::IoInDetail io;
    uint64_t mapped = 0;
  };
  model::Pid pid_;
  model::Pid parent_ = 0;
  std::optional<model::Seconds> cpu_time_;
  Counters before_;
  Counters now_;
  int unlisted_pulses_ = 0;
  bool lists_ = false;
  std::pair<uint64_t, uint64_t> at_last_map_;  // its size and its faults
  probe::MemoryMap rings_;                     // of that map, those of AIO and io_uring
  uint64_t turns_ = 0;                         // of its main thread
  bool waited_for_bytes_ = false;
  probe::MappedFiles mappings_;
  probe::AsyncIo async_;
  probe::FilePositions positions_;
  std::atomic<bool> moved_ = false;
};

bool UncountedIo::Follower::prepare(const probe::Stat& stat) {
  const auto cpu_time = probe::read_cpu_time(pid_);
  // What a process has not run for is someone else's doing.
  if (!cpu_time || cpu_time == cpu_time_) return false;
  const bool first = !std::exchange(cpu_time_, cpu_time);
  const Counters now{stat.minor_faults + stat.major_faults, probe::read_resident_file_bytes(pid_).value_or(0),
                     probe::read_io_in_detail(pid_), stat.mapped};
  before_ = first ? now : now_;
  now_ = now;
  parent_ = stat.parent;
  // No counter shows what passes through a local socket.
  const uint64_t turns = probe::read_schedule(pid_, pid_).value_or(probe::Schedule{}).turns;
  const bool ticks = (stat.caught & (model::signal_bit(SIGALRM) | model::signal_bit(SIGPROF))) != 0;
  const bool has_woken = std::exchange(turns_, turns) != turns && !ticks;
  const bool waits_for_bytes = probe::waits_only_for_bytes(pid_);
  if (std::exchange(waited_for_bytes_, waits_for_bytes) && waits_for_bytes && has_woken) moved_ = true;
  lists_ = first || has_new_pages() || now_.io.dirtied != before_.io.dirtied ||
           ++unlisted_pulses_ >= pulses_between_listings;
  return lists_ || !mappings_.empty() || !async_.empty() || !positions_.empty();
}

void UncountedIo::Follower::search(uint64_t budget) {
  // A new mapping changes the size of the process, or else takes faults before it holds anything.
  if (const std::pair now(now_.mapped, now_.faults); lists_ && std::exchange(at_last_map_, now) != now) {
    const probe::MemoryMap map = probe::read_memory_map(pid_);
    mappings_.update(map);
    rings_ = probe::rings_in(map);
  }
  if (lists_) {
    unlisted_pulses_ = 0;
    const auto descriptors = probe::open_descriptors(pid_);
    async_.update(pid_, rings_, descriptors);
    positions_.update(parent_, descriptors);
  }
  bool moved = async_.moved(pid_);
  moved |= (has_new_pages() && !mappings_.empty()) || mappings_.moved(pid_, budget);
  // Where the byte counters have risen, these two follow from chatter that has been passed over already.
  // Some file systems count a write as dirtying before they refuse it.
  const bool dirtied =
      now_.io.dirtied > before_.io.dirtied + mappings_.idly_dirtied() && now_.io.write_calls == before_.io.write_calls;
  const bool in_files = positions_.moved(pid_) || dirtied;
  if (moved || (in_files && now_.io.bytes == before_.io.bytes)) moved_ = true;
}

void UncountedIo::credit(Members& members, model::Pulse& pulse) {
  auto silent_before = std::exchange(silent_pulses_, {});
  for (const model::PartPulse& part : pulse.parts) {
    if (!part.active) silent_pulses_[part.part] = std::min(silent_before[part.part] + 1, silent_pulses_before_a_search);
  }
  auto known = std::exchange(followers_, {});
  std::vector<std::shared_ptr<Follower>> to_search;
  std::vector<std::pair<const model::Part*, Follower*>> followed;
  for (const auto& [pid, member] : members.all()) {
    const auto silent = silent_pulses_.find(member.identity.part);
    if (member.identity.launcher || silent == silent_pulses_.end() || silent->second < silent_pulses_before_a_search)
      continue;
    auto& follower = followers_[member.ref()] = std::move(known[member.ref()]);
    if (!follower) follower = std::make_shared<Follower>(pid);
    followed.emplace_back(&member.identity.part, follower.get());
    // A search that has not returned still holds it.
    if (follower.use_count() == 1 && follower->prepare(member.stat)) to_search.push_back(follower);
  }

  std::vector<std::function<void()>> searches;
  searches.reserve(to_search.size());
  for (const auto& follower : to_search)
    searches.emplace_back([follower, budget = bytes_compared_a_pulse / to_search.size()] { follower->search(budget); });
  sys::finish_within(search_limit, std::move(searches), sys::now() + search_limit);

  std::set<model::Part> active;
  for (const auto& [part, follower] : followed) {
    if (follower->take_news()) active.insert(*part);
  }
  for (model::PartPulse& part : pulse.parts) {
    if (active.contains(part.part)) part.credit(model::by_mapping);
  }
}

}  // namespace hangdog::agent
