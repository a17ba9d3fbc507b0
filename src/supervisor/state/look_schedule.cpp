#include "supervisor/state/look_schedule.hpp"

#include <algorithm>

namespace hangdog::supervisor {
namespace {

using model::Seconds;

// Beside a proof, the rest have come to a halt by then or are going to work on.
constexpr Seconds halting_time{7};
// How often they are looked at until then.
constexpr Seconds between_follow_ups{1};
// A light look costs a node in proportion to its processes, so new waiters bring one no oftener than this.
constexpr Seconds least_between_light_looks{1};
// And this much more for each process there.
constexpr Seconds pause_for_each_process{0.02};
// New waiters may bring a deep look this soon after the last.
constexpr Seconds between_tries_at_a_proof{5};
// A quiet job gets a light look at least this often,
constexpr Seconds longest_light_gap{4};
// with this much more for each process on a node.
constexpr Seconds light_gap_for_each_process{1};
// After a promising look that proved nothing.
constexpr Seconds first_gap_after_a_try{1};
// The first gap between deep looks at an overdue job is a quarter of its limit, within these two.
constexpr Seconds least_first_deep_gap{0.3};
constexpr Seconds most_first_deep_gap{10};
// The gaps grow to twice its limit, within these two.
constexpr Seconds least_last_deep_gap{4};
constexpr Seconds longest_deep_gap{300};

}  // namespace

struct LookSchedule::Signs {
  bool has_worlds = false;
  bool overdue = false;
  bool waits_its_turn = false;
  bool outlived_a_proof = false;
  Seconds standing{};           // by the longest of its measures
  Seconds stillness{};          // of its stillest world
  bool past_the_limit = false;  // of --max-silence
  uint64_t waiters = 0;
  int32_t processes = 0;
  int32_t crowd = 0;  // processes on a node, which a look costs in proportion to
};

void LookSchedule::Backoff::step(Seconds clock, Seconds first, Seconds most) {
  gap = std::min(std::max(gap * 2, first), most);
  due = clock + gap;
}

void LookSchedule::attend(const std::string& task, const Signs& signs, Seconds clock, Plan& plan) {
  // Healthy jobs are often still for less, and need no look then.
  constexpr Seconds quiet{2};
  Attention& attention = attention_[task];
  // The gaps in chatter can lengthen the patience, with nothing having moved.
  const bool stands_on = attention.overdue_at && signs.standing >= *attention.overdue_at;
  attention.overdue_at = model::only_if(signs.overdue || stands_on, signs.standing);
  const bool overdue = signs.overdue || stands_on || signs.waits_its_turn;
  if (std::exchange(attention.overdue, overdue) && !overdue) plan.moved.push_back(task);
  if (!overdue) attention.deep = {};
  if (signs.stillness < clock - attention.last_deep && signs.waiters == 0) attention.revisit.reset();
  if (signs.stillness < quiet) attention.light = {};
  if (signs.stillness < quiet && signs.waiters == 0) attention.proof = {};

  const bool past_the_limit = signs.past_the_limit;
  if (past_the_limit && !attention.past_the_limit) attention.deep = {};
  attention.past_the_limit = past_the_limit;
  // Beside a proof, the question is only whether the rest have stopped too.
  const bool follow_up = (attention.revisit && clock >= *attention.revisit) ||
                         (attention.has_a_proof && !signs.outlived_a_proof && signs.stillness < halting_time &&
                          clock - attention.last_deep > between_follow_ups);
  const bool deep = ((overdue || past_the_limit) && clock >= attention.deep.due) || follow_up;

  const uint64_t waiters = signs.waiters == 0 ? 0 : signs.waiters + signs.processes;
  const bool new_waiters =
      waiters != 0 && waiters != attention.waiters &&
      clock - attention.last_light > least_between_light_looks + pause_for_each_process * signs.crowd;
  if (!deep && !new_waiters && (signs.stillness < quiet || clock < attention.light.due)) return;
  if (new_waiters && clock - attention.last_deep > between_tries_at_a_proof) attention.proof.due = {};
  if (new_waiters && attention.has_a_proof) attention.proof = {};
  attention.waiters = std::exchange(attention.seen_once, waiters) == waiters ? waiters : 0;
  attention.last_light = clock;
  attention.light.step(clock, quiet, longest_light_gap + light_gap_for_each_process * signs.crowd);
  plan.light.push_back(task);
  if (deep) plan.deep.push_back(task);
}

LookSchedule::Plan LookSchedule::plan(const judge::Pacing& pacing, Seconds clock) {
  std::map<std::string, Signs> all;
  int32_t crowd = 0;
  for (const auto& [part, track] : pacing.tracks()) {
    all[part.task].has_worlds |= !part.world.empty();
    crowd += track.processes / std::max(track.nodes, 1);
  }
  for (const auto& [part, track] : pacing.tracks()) {
    Signs& signs = all[part.task];
    const model::Pace& pace = track.pace;
    signs.processes += track.processes;
    signs.crowd = crowd;
    // The script around an MPI world only waits for it.
    if (signs.has_worlds && part.world.empty()) continue;
    // A task that waits its turn must be found out before its silence is held against it.
    Seconds patience = judge::patience_for(rules_, pace);
    if (const auto limit = std::max(rules_.max_silence, pace.siblings_limit); limit && !part.task.empty())
      patience = std::min(patience, *limit / 2);
    const Seconds standing = std::max({pace.silence_of_work(), pace.standstill(), pace.paused});
    signs.overdue |= standing >= patience;
    signs.standing = std::max(signs.standing, standing);
    signs.waits_its_turn |= track.waits_its_turn;
    signs.outlived_a_proof |= pace.outlived_a_proof;
    signs.stillness = std::max(signs.stillness, pace.standstill());
    signs.waiters += track.waiters;
  }
  // While tasks run, the launcher only waits for them. What else is there may be ranks, or threads that lock each
  // other.
  const bool tasks_run = all.size() > all.count("");
  if (const auto rest = all.find(""); tasks_run && rest != all.end() && !rest->second.has_worlds) {
    rest->second.overdue = false;
    if (rest->second.waiters == 0) all.erase(rest);
  }
  if (rules_.max_silence || rules_.learns) {
    const auto paces = pacing.paces();
    for (auto& [task, signs] : all) {
      const auto limit = judge::silence_limit(rules_, paces, task);
      const bool may_pass_over_loops = task.empty() && !rules_.learns;
      const Seconds silence =
          may_pass_over_loops ? judge::silence_beside_loops(paces, task) : judge::silence_in_view(paces, task);
      signs.past_the_limit = limit && !(tasks_run && task.empty()) && silence >= *limit;
    }
  }
  Plan plan;
  std::erase_if(attention_, [&](const auto& entry) { return !all.contains(entry.first); });
  for (const auto& [task, signs] : all) attend(task, signs, clock, plan);
  return plan;
}

bool LookSchedule::may_go_deep(const std::string& task, Seconds clock) const {
  return clock >= attention_.at(task).proof.due;
}

void LookSchedule::look_again(const std::string& task, Seconds clock) {
  std::optional<Seconds>& revisit = attention_[task].revisit;
  revisit = std::min(revisit.value_or(clock), clock);
}

void LookSchedule::looked_deeply(const std::string& task, Seconds clock, bool found_a_proof) {
  const auto found = attention_.find(task);
  if (found == attention_.end()) return;
  Attention& attention = found->second;
  attention.last_deep = clock;
  attention.has_a_proof = found_a_proof;
  attention.revisit.reset();
  attention.proof.step(clock, first_gap_after_a_try, longest_deep_gap);
  if (!attention.overdue && !attention.past_the_limit) return;
  const Seconds scale = rules_.shortest_limit();
  attention.deep.step(clock, std::clamp(scale / 4, least_first_deep_gap, most_first_deep_gap),
                      std::clamp(scale * 2, least_last_deep_gap, longest_deep_gap));
}

}  // namespace hangdog::supervisor
