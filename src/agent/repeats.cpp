#include "agent/repeats.hpp"

#include <algorithm>

#include "probe/mounts.hpp"
#include "probe/output.hpp"

namespace hangdog::agent {

bool Repeats::only_repeats(const std::vector<Member*>& members, Trail& trail) {
  // Bytes are counted a moment before the file is measured.
  constexpr int64_t slack = 1 << 10;
  const bool is_first = trail.sizes.empty();
  const auto written = static_cast<int64_t>(std::exchange(trail.written, 0));
  std::map<FileId, uint64_t> before = std::exchange(trail.sizes, {});
  int64_t grown = 0;
  bool some_repeat = false;
  bool some_differ = false;
  for (const auto& [id, file] : find_output_files(members, true)) {
    const uint64_t size = trail.sizes[id] = probe::cached_facts(file.handle).value_or(probe::FileFacts{}).size;
    if (size <= before[id] || (some_differ && !is_first)) continue;
    grown += static_cast<int64_t>(size - before[id]);
    std::optional<uint64_t> offset;
    const bool repeats = !probe::repeated_lines_in(trail.reader.read_on(file, offset, probe::repeats_horizon)).empty();
    (repeats ? some_repeat : some_differ) = true;
  }
  if (is_first) return some_repeat;
  trail.surplus = std::max(trail.surplus + written - grown, -slack - written / 4);
  if (!some_differ && (some_repeat || trail.surplus <= 0) && trail.surplus <= slack + written / 4) return true;
  trail.surplus = 0;
  return false;
}

void Repeats::follow(Members& members, model::Pulse& pulse) {
  // Most output never repeats, and is read only now and then.
  constexpr int pulses_between_reads = 3;
  constexpr int most_reads = 8;
  std::map<std::string, std::vector<Member*>> tasks;
  for (auto& [pid, member] : members.all()) tasks[member.identity.part.task].push_back(&member);
  std::erase_if(trails_, [&](const auto& entry) { return !tasks.contains(entry.first); });
  std::erase_if(repeating_, [&](const std::string& task) { return !tasks.contains(task); });
  int reads = 0;
  std::optional<bool> may_read;
  for (const auto& [task, own] : tasks) {
    const auto [entry, is_new] = trails_.try_emplace(task);
    Trail& trail = entry->second;
    for (const Member* member : own) trail.written += member->just_wrote;
    const auto is_its_chatter = [&, &name = task](const model::PartPulse& part) {
      return part.part.task == name && part.chatter;
    };
    const bool repeated = repeating_.contains(task);
    const bool is_due =
        repeated ? std::ranges::any_of(pulse.parts, is_its_chatter)
                 : (is_new && own[0]->older_than_the_watch) || (--trail.pulses_to_pass < 0 && trail.written > 0);
    if (!is_due || (!repeated && ++reads > most_reads)) continue;
    trail.pulses_to_pass = pulses_between_reads;
    const bool wrote = trail.written > 0;
    if (!may_read) may_read = !would_notice_a_reader(members);
    if ((wrote || is_new) && *may_read && only_repeats(own, trail)) {
      repeating_.insert(task);
      continue;
    }
    repeating_.erase(task);
    if (!repeated) continue;
    const auto main_chatters = [](const Member* member) { return member->chatterers.contains(member->pid); };
    if (!std::ranges::any_of(own, main_chatters)) continue;
    for (model::PartPulse& part : pulse.parts) {
      if (is_its_chatter(part)) part.credit(model::by_writing);
    }
  }
}

}  // namespace hangdog::agent
