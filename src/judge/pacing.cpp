#include "judge/pacing.hpp"

#include <algorithm>
#include <utility>

namespace hangdog::judge {

using model::Seconds;

namespace {

// Two pulses at their usual interval.
constexpr Seconds longest_handover{3};
// An interpreter reads its modules within this, and that is not yet the end of start-up.
constexpr Seconds import_time{2};
// Writes this close together are one piece of output, heard from several nodes.
constexpr Seconds same_output{0.05};

auto parts_of(const std::map<model::Part, model::Pace>& paces, const std::string& task) {
  std::vector<std::pair<model::Part, model::Pace>> parts;
  for (auto entry = paces.lower_bound({task, ""}); entry != paces.end() && entry->first.task == task; ++entry)
    parts.emplace_back(*entry);
  return parts;
}

void keep_least(std::optional<Seconds>& least, Seconds length) { least = std::min(least.value_or(length), length); }

// Beside a world, what the script's monitors write is no progress.
Seconds silence_of(const model::Part& part, const model::Pace& pace, bool has_worlds) {
  return has_worlds && part.world.empty() ? std::max(pace.silence, pace.standstill()) : pace.silence;
}

// An agent lists its parts in order.
int32_t processes_in(const std::vector<model::PartPulse>& pulses, const model::Part& part) {
  const auto pulse = std::ranges::lower_bound(pulses, part, {}, &model::PartPulse::part);
  return pulse == pulses.end() || pulse->part != part ? 0 : pulse->processes;
}

void start_afresh(model::Pace& pace) { pace.silence = pace.stillness = pace.stirred_for = pace.chattered_for = {}; }

}  // namespace

Seconds patience_for(const model::Rules& rules, const model::Pace& pace) {
  return rules.brief_watch ? rules.patience : std::max(rules.patience, pace.longest_stall * model::margin_of_a_stall);
}

Seconds standstill_of(const std::map<model::Part, model::Pace>& paces, const std::string& task) {
  std::optional<Seconds> least;
  for (const auto& entry : parts_of(paces, task)) keep_least(least, entry.second.standstill());
  return least.value_or(Seconds(0));
}

std::optional<Seconds> since_a_silent_exit(const std::map<model::Part, model::Pace>& paces, const std::string& task) {
  const Seconds standstill = standstill_of(paces, task);
  std::optional<Seconds> least;
  for (const model::Part& part : {model::Part{}, model::Part{task, ""}}) {
    const auto script = paces.find(part);
    const auto since = script == paces.end() ? std::nullopt : script->second.since_an_exit;
    if (since && *since < standstill) keep_least(least, *since);
  }
  return least;
}

Seconds silence_in_view(const std::map<model::Part, model::Pace>& paces, const std::string& task) {
  const auto parts = parts_of(paces, task);
  const bool has_worlds = std::ranges::any_of(parts, [](const auto& entry) { return !entry.first.world.empty(); });
  std::optional<Seconds> least;
  for (const auto& [part, pace] : parts) {
    keep_least(least, silence_of(part, pace, has_worlds));
    if (pace.in_view_for) keep_least(least, *pace.in_view_for);
  }
  return least.value_or(Seconds(0));
}

Seconds silence_beside_loops(std::map<model::Part, model::Pace> paces, const std::string& task) {
  for (auto& entry : paces) entry.second.silence = std::max(entry.second.silence, entry.second.standstill());
  return silence_in_view(paces, task);
}

std::optional<Seconds> silence_limit(const model::Rules& rules, const std::map<model::Part, model::Pace>& paces,
                                     const std::string& task) {
  std::optional<Seconds> limit = rules.max_silence;
  if (!rules.learns) return limit;
  const auto parts = parts_of(paces, task);
  for (const auto& entry : parts) limit = std::max(limit, entry.second.siblings_limit);
  if (!limit) return limit;
  for (const auto& entry : parts) limit = std::max(*limit, patience_for(rules, entry.second));
  return limit;
}

// As silence_in_view() counts, so that a later run is held to the same measure.
void Pacing::note_silences() {
  for (auto first = tracks_.begin(), end = first; first != tracks_.end(); first = end) {
    const std::string& task = first->first.task;
    end = std::find_if(first, tracks_.end(), [&](const auto& entry) { return entry.first.task != task; });
    // While tasks run, the launcher only waits for them.
    if (task.empty() && end != tracks_.end()) continue;
    const bool has_worlds = !std::prev(end)->first.world.empty();
    Seconds silence = Seconds::max();
    for (auto entry = first; entry != end; ++entry)
      silence = std::min(silence, silence_of(entry->first, entry->second.pace, has_worlds));
    first->second.pace.longest_silence = std::max(first->second.pace.longest_silence, silence);
    longest_silence_ = std::max(longest_silence_, silence);
  }
}

void Pacing::advance(Seconds elapsed) {
  // The script around a paused part only waits for it, so its clock stands too.
  std::set<std::string> paused_tasks;
  for (const auto& [part, track] : tracks_) {
    if (track.processes > 0 && track.nodes_at_large == 0) paused_tasks.insert(part.task);
  }
  for (auto& [part, track] : tracks_) {
    model::Pace& pace = track.pace;
    pace.age += elapsed;
    track.handover_left -= std::min(track.handover_left, elapsed);
    pace.paused = track.processes > 0 && track.nodes_at_large == 0 ? pace.paused + elapsed : Seconds(0);
    if (pace.paused > Seconds(0) || track.waits_its_turn || (part.world.empty() && paused_tasks.contains(part.task)))
      continue;
    pace.silence += elapsed;
    pace.stillness += elapsed;
    if (pace.in_view_for) *pace.in_view_for += elapsed;
    if (pace.since_an_exit) *pace.since_an_exit += elapsed;
    track.unmatched_for = pace.awaits_a_match ? track.unmatched_for + elapsed : Seconds(0);
  }
  note_silences();
}

void Pacing::credit(Track& track, bool only_chatter) const {
  const Seconds stall = only_chatter ? track.pace.silence : track.pace.silence_of_work();
  track.pace.chattered_for = only_chatter ? track.pace.silence_of_work() : Seconds(0);
  // The beat of a logging thread says nothing of the work's, and counts only where it would bring a notice each time.
  if (track.started && (!only_chatter || stall >= rules_.patience))
    track.pace.longest_stall = std::max(track.pace.longest_stall, stall);
  track.pace.silence = track.pace.stillness = {};
  track.pace.outlived_a_proof |= track.beside_a_proof;
  track.waits_its_turn = false;
}

// A world takes over from the script that starts it. A task has its own output, and must match for itself.
void Pacing::begin(const model::Part& part) {
  const auto script = tracks_.find({part.task, ""});
  Track& track = tracks_[part];
  if (script == tracks_.end()) {
    track.pace.awaits_a_match = rules_.progress_pattern && !std::exchange(matched_before_any_pulse_, false);
    return;
  }
  track.pace.awaits_a_match = script->second.pace.awaits_a_match;
  track.handover_left = script->second.handover_left;
}

void Pacing::match(Track& track, bool advanced, const std::string& value) {
  track.pace.awaits_a_match &= track.handover_left > Seconds(0);
  if (advanced) track.pace.signs |= model::by_pattern;
  if (advanced) track.pace.value = value;
}

// The file is often read on a node that has none of the ranks that printed to it.
void Pacing::match(const std::string& task, bool advanced, const std::string& value) {
  for (auto entry = tracks_.lower_bound({task, ""}); entry != tracks_.end() && entry->first.task == task; ++entry) {
    match(entry->second, advanced, value);
    if (advanced) credit(entry->second);
  }
}

// What follows a world is often another program, which prints other things.
void Pacing::await_a_new_match(const std::string& task) {
  // Two pulses: the world's last lines may be read on one node after another has seen it end.
  const Seconds handover = std::min(rules_.shortest_limit() / 4, longest_handover);
  for (auto entry = tracks_.lower_bound({task, ""}); entry != tracks_.end() && entry->first.task == task; ++entry) {
    entry->second.pace.awaits_a_match = rules_.progress_pattern;
    entry->second.handover_left = handover;
  }
}

void Pacing::count(const model::PartPulse& pulse, int sign) {
  Track& track = tracks_[pulse.part];
  track.nodes += sign;
  track.nodes_at_large += pulse.paused || pulse.processes == 0 ? 0 : sign;
  track.processes += sign * pulse.processes;
  track.waiters += static_cast<uint64_t>(sign) * pulse.waiters;
}

bool Pacing::hear(const std::string& host, const std::vector<model::PartPulse>& parts) {
  bool progress = false;
  std::vector<model::Part> came_or_went;
  for (const model::PartPulse& pulse : parts) {
    if (!tracks_.contains(pulse.part)) {
      came_or_went.push_back(pulse.part);
      begin(pulse.part);
    }
    count(pulse, 1);
    Track& track = tracks_[pulse.part];
    const bool active = pulse.active || pulse.chatter || pulse.monitor_active;
    // A buffer still has the last value that was written from it.
    const auto is_unwritten = [&](const std::string& value) { return value != track.pace.value; };
    const bool advanced =
        rules_.progress_pattern && (pulse.advanced || std::ranges::any_of(pulse.held_values, is_unwritten));
    track.pace.stirred_for = pulse.active || pulse.chatter || advanced ? Seconds(0)
                             : active                                  ? track.pace.standstill()
                                                                       : track.pace.stirred_for;
    if (pulse.blind) track.pace.in_view_for = Seconds(0);
    if (active) track.pace.stillness = {};
    if (pulse.matched) match(pulse.part.task, pulse.advanced, pulse.value);
    if (advanced || (active && (!rules_.progress_pattern || track.pace.awaits_a_match))) {
      credit(track, !pulse.active && !advanced && (pulse.chatter || track.pace.chattered_for > Seconds(0)));
      track.pace.signs |= pulse.signs;
      track.started |= pulse.part.world.empty() ? pulse.written > 0 || track.pace.age > import_time : pulse.past_start;
      progress = true;
    }
    track.pace.written += pulse.written;

    if (pulse.written > 0 && (track.pace.outputs == 0 || track.pace.age - track.last_output > same_output)) {
      if (track.pace.outputs++ == 0) track.first_output = track.pace.age;
      track.last_output = track.pace.age;
      track.pace.writing_span = track.last_output - track.first_output;
    }
  }
  for (const model::PartPulse& pulse : std::exchange(latest_[host], parts)) {
    count(pulse, -1);
    const auto track = tracks_.find(pulse.part);
    if (pulse.part.world.empty() && processes_in(parts, pulse.part) < pulse.processes)
      track->second.pace.since_an_exit = Seconds(0);
    if (track->second.nodes > 0) continue;
    if (!pulse.part.task.empty() && pulse.part.world.empty())
      finished_.emplace_back(pulse.part.task, track->second.pace);
    tracks_.erase(track);
    if (!pulse.part.world.empty()) await_a_new_match(pulse.part.task);
    came_or_went.push_back(pulse.part);
  }
  // A world or task that begins or ends is progress of the script that runs it, whose wait for it was no stall.
  for (const model::Part& part : came_or_went) {
    const auto script = tracks_.find({part.world.empty() ? "" : part.task, ""});
    if (script == tracks_.end()) continue;
    start_afresh(script->second.pace);
    script->second.pace.longest_stall = {};
    script->second.started = false;
  }
  return progress;
}

void Pacing::hear_of_steps(const model::Pulse& pulse) {
  for (const auto& [key, task] : pulse.new_tasks) {
    if (task.srun_port != 0) steps_[task.srun_port] = key;
  }
  for (const model::StepMatch& step : pulse.step_matches) {
    for (const uint16_t port : step.srun_ports) {
      if (const auto task = steps_.find(port); task != steps_.end()) match(task->second, step.advanced, step.value);
    }
  }
}

bool Pacing::lacks_a_match() const {
  const bool is_a_farm = !tracks_.empty() && !tracks_.rbegin()->first.task.empty();
  return std::any_of(tracks_.begin(), tracks_.end(), [&](const auto& entry) {
    const auto& [part, track] = entry;
    return track.pace.awaits_a_match && track.unmatched_for >= rules_.shortest_limit() &&
           part.task.empty() != is_a_farm;
  });
}

void Pacing::match_all(bool advanced, const std::string& value) {
  matched_before_any_pulse_ |= tracks_.empty();
  for (auto& entry : tracks_) {
    match(entry.second, advanced, value);
    if (!advanced) continue;
    credit(entry.second);
    start_afresh(entry.second.pace);
    entry.second.started = true;
  }
}

void Pacing::set_siblings_limits(const std::function<std::optional<Seconds>(const std::string&)>& limit_of_task) {
  for (auto& [part, track] : tracks_) track.pace.siblings_limit = limit_of_task(part.task);
}

void Pacing::restart_clocks() {
  for (auto& entry : tracks_) start_afresh(entry.second.pace);
}

void Pacing::hold_tasks(const std::set<std::string>& waiting, const std::set<std::string>& looked_at) {
  for (auto& [part, track] : tracks_) {
    if (!looked_at.contains(part.task)) continue;
    track.waits_its_turn = waiting.contains(part.task);
    if (track.waits_its_turn) start_afresh(track.pace);
  }
}

void Pacing::note_proof(const std::string& task) {
  for (auto& [part, track] : tracks_) track.beside_a_proof |= part.task == task;
}

std::map<model::Part, model::Pace> Pacing::paces() const {
  std::map<model::Part, model::Pace> paces;
  for (const auto& [part, track] : tracks_) paces.emplace(part, track.pace);
  return paces;
}

std::vector<std::pair<std::string, model::Pace>> Pacing::take_finished() { return std::exchange(finished_, {}); }

}  // namespace hangdog::judge
