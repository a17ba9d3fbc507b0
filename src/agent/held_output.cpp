#include "agent/held_output.hpp"

#include <algorithm>

#include "agent/pipelines.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"
#include "probe/held_text.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

// Ample for one process, unless a dead mount holds it.
constexpr sys::Seconds buffer_search_limit{2};
// No search of a process begins later than this in a look.
constexpr sys::Seconds all_searches_limit{2};
// Light looks are frequent, and spend no more of the time on searches.
constexpr double share_of_light_searches = 0.02;
// As for the values in the output itself.
constexpr size_t most_held_values = 8;

// Launchers and shells pass on at once what they have.
bool may_hold_output(const Member& member) {
  return !member.identity.launcher && !member.command->empty() && !model::runs_a_shell(*member.command);
}

// As a loop's `sleep` often is, by the time that it is searched. Its memory goes before the process does.
bool is_leaving(model::Pid pid) {
  const auto stat = probe::read_stat(pid);
  return !stat || stat->ended() || stat->resident == 0;
}

// The filters that may rewrite lines, as sed and awk do, and all that feed them.
std::set<model::Pid> before_a_rewrite(Members& members, const Pipelines& pipelines) {
  std::set<model::Pid> filters;
  for (const auto& [pid, member] : members.all()) {
    const bool only_copies = model::is_one_of(member.program, {"tee", "cat", "grep"});
    if (!only_copies && may_hold_output(member) && pipelines.copies_output(member)) filters.insert(pid);
  }
  return pipelines.upstream_of(std::move(filters));
}

std::set<std::string> tasks_that_feed(model::Pid pid, Members& members, const Pipelines& pipelines) {
  std::set<std::string> tasks;
  for (const model::Pid writer : pipelines.upstream_of({pid}))
    tasks.insert(members.all().at(writer).identity.part.task);
  return tasks;
}

// Its arguments and variables. They are in its memory too, and may match the pattern, but it has not printed them.
std::string text_given_to(model::Pid pid) {
  return sys::read_file(probe::proc_path(pid, "cmdline")).value_or("") +
         sys::read_file(probe::proc_path(pid, "environ")).value_or("");
}

}  // namespace

// Of one process. It owns all that it touches, since it may be left behind.
struct HeldOutput::Search {
  model::ProcessRef process;
  model::Rank rank;
  std::set<std::string> tasks;  // whose output it may hold
  Trail trail;
  bool has_written = false;  // since its last search
  bool any_line_counts = false;
  bool could_read = false;
  std::vector<std::string> values;

  void run() {
    const std::string given = text_given_to(process.pid);
    std::vector<size_t> lines;
    could_read = probe::for_each_held_line(process.pid, [&](probe::Remote address, std::string_view line) {
      const size_t digest = std::hash<std::string_view>()(line);
      const size_t placed = digest ^ probe::value_of(address);
      lines.push_back(placed);
      if (!std::ranges::binary_search(trail.lines, placed)) take_new_line(line, digest, given);
    });
    std::ranges::sort(lines);
    trail.lines = std::move(lines);
  }

  void take_new_line(std::string_view line, size_t digest, std::string_view given) {
    if (trail.pattern.advances_in_line(line) && given.find(line) == std::string_view::npos) add(trail.pattern.value());
    if (!any_line_counts || trail.pattern.matched() || !line.ends_with('\n')) return;
    if (std::ranges::count(trail.recent_lines, digest) > 0) return;
    trail.recent_lines.push_back(digest);
    if (trail.recent_lines.size() > most_held_values) trail.recent_lines.pop_front();
    add(std::to_string(digest));
  }

  void add(std::string value) {
    if (values.size() < most_held_values) values.push_back(std::move(value));
  }
};

HeldOutput::HeldOutput(const std::string& pattern) {
  if (!pattern.empty()) pattern_.emplace(pattern);
}

void HeldOutput::search(const link::Look& look, Members& members) {
  const sys::Instant start = sys::now();
  if (!pattern_ || (!look.deep && start < next_light_search_)) return;
  std::erase_if(trails_, [&](const auto& entry) { return members.find(entry.first) == nullptr; });

  const Searches searches = choose(look, members);
  std::vector<std::function<void()>> works;
  works.reserve(searches.size());
  for (const auto& search : searches) works.emplace_back([search] { search->run(); });
  const std::vector<bool> finished =
      sys::finish_within(buffer_search_limit, std::move(works), start + all_searches_limit);
  for (size_t index = 0; index < searches.size(); ++index) collect(*searches[index], finished[index]);
  next_light_search_ = start + (sys::now() - start) / share_of_light_searches;
}

HeldOutput::Searches HeldOutput::choose(const link::Look& look, Members& members) {
  const Pipelines pipelines(members);
  const std::set<model::Pid> rewritten = before_a_rewrite(members, pipelines);
  const auto is_looked_at = [&](const std::string& task) {
    return !look.tasks || std::ranges::count(*look.tasks, task) > 0;
  };

  Searches searches;
  for (const auto& [pid, member] : members.all()) {
    if (!may_hold_output(member)) continue;
    std::set<std::string> tasks = tasks_that_feed(pid, members, pipelines);
    if (std::ranges::none_of(tasks, is_looked_at)) continue;
    const Trail& last = trails_.try_emplace(member.ref(), Trail{*pattern_}).first->second;
    const auto cpu_time = probe::read_cpu_time(pid);
    // A process that has not run has printed nothing, even if its buffer could not be read.
    if (cpu_time == last.cpu_time) continue;
    Search& search = *searches.emplace_back(std::make_shared<Search>(
        Search{.process = member.ref(), .rank = member.identity.rank, .tasks = std::move(tasks), .trail = last}));
    search.trail.cpu_time = cpu_time;
    search.trail.written = probe::read_io(pid).value_or(probe::Io{}).written;
    search.has_written = last.written && last.written != search.trail.written;
    // Until a filter has rewritten a line, the pattern cannot tell whether it is a step.
    search.any_line_counts = rewritten.contains(pid) && !search.has_written;
  }
  // The first rank of a world is the one that prints, and there may be no time for all.
  std::ranges::stable_sort(searches, {}, [](const auto& search) { return search->rank; });
  return searches;
}

void HeldOutput::collect(Search& search, bool has_finished) {
  if (has_finished) trails_.at(search.process) = std::move(search.trail);
  if (has_finished && search.could_read) {
    for (const std::string& task : search.tasks) std::ranges::copy(search.values, std::back_inserter(values_[task]));
    return;
  }
  // One that writes empties its buffer now and then.
  const bool may_hide_values = !search.has_written && search.rank <= 0 && !is_leaving(search.process.pid);
  if (may_hide_values) unread_tasks_.insert(search.tasks.begin(), search.tasks.end());
}

void HeldOutput::tell(model::Pulse& pulse) {
  for (model::PartPulse& part : pulse.parts) {
    if (const auto values = values_.find(part.part.task); values != values_.end()) part.held_values = values->second;
    part.blind |= unread_tasks_.contains(part.part.task);
  }
  values_.clear();
  unread_tasks_.clear();
}

}  // namespace hangdog::agent
