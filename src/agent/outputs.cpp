#include "agent/outputs.hpp"

#include <fcntl.h>

#include <algorithm>

#include "agent/pipelines.hpp"
#include "model/launchers.hpp"
#include "model/text.hpp"
#include "probe/descriptors.hpp"
#include "probe/mapped_files.hpp"
#include "probe/mounts.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

// For the ends of all output files together, in a look.
constexpr sys::Seconds all_outputs_limit{0.5};

}  // namespace

Outputs::Outputs(const link::Watch& watch) : earlier_output_(watch.earlier_output) {
  if (!watch.progress_pattern.empty()) pattern_.emplace(watch.progress_pattern);
  if (const auto id = watch.inherited.find(std::string(model::launcher_of(model::Farm::steps).job));
      id != watch.inherited.end())
    job_id_ = id->second;
}

void Outputs::add_labelled_outputs(Members& members, OutputFiles& files) {
  auto known = std::exchange(sruns_, {});
  for (const auto& [pid, member] : members.all()) {
    if (!model::starts_steps(member.program) || member.stat.forked || member.command->empty()) continue;
    sruns_.insert(known.extract(member.ref()));
    Srun& srun = sruns_.try_emplace(member.ref(), member, job_id_).first->second;
    for (const auto& [path, facts] : srun.labelled_outputs())
      files.try_emplace({facts.device, facts.inode}, OutputFile{path, path}).first->second.writers.insert(pid);
  }
}

// What an earlier run or attempt printed is no match of this one. Where the border is unknown, it is put at the end.
uint64_t Outputs::start_of_this_run(const OutputFile& file) const {
  // The command starts a moment before the watch does.
  constexpr model::Seconds head_start{1};
  if (const auto own = earlier_output_.find(file.path); own != earlier_output_.end()) return own->second;
  std::string details = file.handle;
  const size_t folder = details.starts_with("/proc/") ? details.find("/fd/") : std::string::npos;
  if (folder == std::string::npos) return 0;
  details = sys::read_file(details.replace(folder, 4, "/fdinfo/")).value_or("");
  const int flags = probe::open_flags_in(details);
  const probe::FileFacts facts = probe::cached_facts(file.handle).value_or(probe::FileFacts{});
  const bool is_new = facts.age && *facts.age < sys::now() - started_ + head_start;
  return (flags & O_APPEND) == 0 || is_new ? 0 : facts.size;
}

void Outputs::follow(Members& members, model::Pulse& pulse) {
  if (!pattern_) return;
  const Pipelines pipelines(members);
  std::vector<Member*> all;
  std::vector<Member*> copiers;
  for (auto& entry : members.all()) {
    all.push_back(&entry.second);
    if (pipelines.copies_output(entry.second)) copiers.push_back(&entry.second);
  }
  auto files = find_output_files(all, true);
  for (auto& [id, file] : find_output_files(copiers, false)) {
    if (!probe::is_runtime_file(file.path)) files.try_emplace(id, file).first->second.writers.merge(file.writers);
  }
  add_labelled_outputs(members, files);
  std::erase_if(streams_, [&](const auto& entry) { return !files.contains(entry.first); });

  for (const auto& [id, file] : files) {
    Stream& stream = streams_[id];
    if (!stream.pattern) {
      stream.pattern = pattern_;
      stream.offset = start_of_this_run(file);
    }
    const bool advanced = stream.pattern->advances(stream.reader.read_on(file, stream.offset, size_t{1} << 20));
    if (!stream.pattern->matched()) continue;
    // Where several write to one file, a line may be from any of them.
    std::set<std::string> tasks;
    for (const model::Pid pid : pipelines.upstream_of(file.writers)) {
      const Member& member = members.all().at(pid);
      tasks.insert(member.identity.part.task);
      if (const auto srun = sruns_.find(member.ref()); srun != sruns_.end())
        pulse.step_matches.push_back({srun->second.ports(), advanced, stream.pattern->value()});
    }
    for (auto& part : pulse.parts) {
      part.matched |= tasks.contains(part.part.task);
      part.advanced |= advanced && tasks.contains(part.part.task);
      if (tasks.contains(part.part.task)) part.value = stream.pattern->value();
    }
  }
}

std::vector<model::Output> Outputs::describe(const std::vector<Member*>& members, const std::set<std::string>& stuck,
                                             bool may_read) {
  constexpr size_t most_files = 256;
  const auto mounts = probe::parse_mounts(sys::read_file("/proc/self/mountinfo").value_or(""));
  const auto files = find_output_files(members, false);
  const sys::Instant deadline = sys::now() + all_outputs_limit;
  std::vector<model::Output> outputs;
  for (const auto& [id, file] : files) {
    if (outputs.size() >= most_files && !file.standard) continue;
    model::Output& output =
        outputs.emplace_back(model::Output{file.path, file.tasks.size() == 1 ? *file.tasks.begin() : ""});
    if (const auto facts = probe::cached_facts(file.handle)) output.unchanged_for = facts->unchanged_for;
    const bool answers = !stuck.contains(probe::mount_of(mounts, file.path).value_or(model::Mount{}).point);
    std::optional<uint64_t> from_the_start = earlier_output_.contains(file.path) ? earlier_output_[file.path] : 0;
    if (may_read && file.standard && answers && sys::now() < deadline) {
      const std::string end = streams_[id].reader.read_on(file, from_the_start, size_t{32} << 10);
      output.last_error = probe::last_error_in(end);
      output.repeated = probe::repeated_lines_in(end);
      output.raised_at = probe::exceptions_of_ranks_in(end);
    }
  }
  std::erase_if(streams_, [](const auto& entry) { return !entry.second.pattern && entry.second.reader.is_idle(); });
  return outputs;
}

}  // namespace hangdog::agent
