#include "agent/outputs.hpp"

#include <fcntl.h>
#include <sys/stat.h>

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

// The job's output may be on a dead mount, and holds up a pulse for no longer than this.
constexpr sys::Seconds output_read_limit{0.5};
// For the ends of all output files together, in a look.
constexpr sys::Seconds all_outputs_limit{0.5};

}  // namespace

Outputs::Outputs(const link::Watch& watch) : earlier_output_(watch.earlier_output) {
  if (!watch.progress_pattern.empty()) pattern_.emplace(watch.progress_pattern);
  if (const auto id = watch.inherited.find(std::string(model::launcher_of(model::Farm::steps).job));
      id != watch.inherited.end())
    job_id_ = id->second;
}

std::map<Outputs::FileId, Outputs::File> Outputs::find_files(const std::vector<Member*>& members, bool standard_only) {
  std::map<FileId, File> files;
  for (const Member* member : members) {
    std::vector<std::pair<int, std::string>> descriptors{{1, "/"}, {2, "/"}};
    if (!standard_only) descriptors = probe::open_descriptors(member->pid);
    for (const auto& [fd, path] : descriptors) {
      if (!path.starts_with("/") || model::starts_with_any(path, {"/dev/", "/proc/", "/sys/", "/memfd:"})) continue;
      const std::string handle = probe::proc_path(member->pid, "fd/" + std::to_string(fd));
      const auto facts = probe::cached_facts(handle);
      struct stat link {};
      if (!facts || !S_ISREG(facts->mode) || lstat(handle.c_str(), &link) != 0 || (link.st_mode & S_IWUSR) == 0)
        continue;
      File& file = files.try_emplace({facts->device, facts->inode}, File{handle, path}).first->second;
      if (file.path == "/") file.path = sys::read_link(handle).value_or("/");
      file.tasks.insert(member->identity.part.task);
      file.writers.insert(member->pid);
      file.standard |= fd == 1 || fd == 2;
    }
  }
  return files;
}

// What follows `offset`, or its last `most` bytes.
std::string Outputs::read_on(const File& file, Stream& stream, std::optional<uint64_t>& offset, size_t most) {
  if (!stream.reading.expired()) return "";
  const auto reading = std::make_shared<int>();
  stream.reading = reading;
  const auto read = sys::within(output_read_limit, [reading, handle = file.handle, from = offset.value_or(0), most] {
    const sys::Fd fd = sys::open_to_read(handle);
    // The process through which we reach it has just ended.
    if (!fd) return std::pair(from, std::string());
    const uint64_t size = std::max<off_t>(lseek(fd.get(), 0, SEEK_END), 0);
    const uint64_t start = std::max(from > size ? 0 : from, size - std::min(size, most));
    lseek(fd.get(), static_cast<off_t>(start), SEEK_SET);
    return std::pair(start, sys::read_all(fd.get(), most).value_or(""));
  });
  if (!read) return "";
  stream.reading.reset();
  offset = read->first + read->second.size();
  return read->second;
}

void Outputs::add_labelled_outputs(Members& members, std::map<FileId, File>& files) {
  auto known = std::exchange(sruns_, {});
  for (const auto& [pid, member] : members.all()) {
    if (!model::starts_steps(member.program) || member.stat.forked || member.command->empty()) continue;
    sruns_.insert(known.extract(member.ref()));
    Srun& srun = sruns_.try_emplace(member.ref(), member, job_id_).first->second;
    for (const auto& [path, facts] : srun.labelled_outputs())
      files.try_emplace({facts.device, facts.inode}, File{path, path}).first->second.writers.insert(pid);
  }
}

// What an earlier run or attempt printed is no match of this one. Where the border is unknown, it is put at the end.
uint64_t Outputs::start_of_this_run(const File& file) const {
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
  auto files = find_files(all, true);
  for (auto& [id, file] : find_files(copiers, false)) {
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
    const bool advanced = stream.pattern->advances(read_on(file, stream, stream.offset, size_t{1} << 20));
    if (!stream.pattern->matched()) continue;
    // Where several write to one file, a line may be from any of them.
    std::set<std::string> tasks;
    for (const model::Pid pid : pipelines.upstream_of(file.writers)) {
      const Member& member = members.all().at(pid);
      tasks.insert(member.identity.part.task);
      if (const auto srun = sruns_.find(member.ref()); srun != sruns_.end())
        pulse.step_matches.push_back({srun->second.ports(), advanced});
    }
    for (auto& part : pulse.parts) {
      part.matched |= tasks.contains(part.part.task);
      part.advanced |= advanced && tasks.contains(part.part.task);
    }
  }
}

std::vector<model::Output> Outputs::describe(const std::vector<Member*>& members, const std::set<std::string>& stuck) {
  constexpr size_t most_files = 256;
  const auto mounts = probe::parse_mounts(sys::read_file("/proc/self/mountinfo").value_or(""));
  const auto files = find_files(members, false);
  const sys::Instant deadline = sys::now() + all_outputs_limit;
  std::vector<model::Output> outputs;
  for (const auto& [id, file] : files) {
    if (outputs.size() >= most_files && !file.standard) continue;
    model::Output& output =
        outputs.emplace_back(model::Output{file.path, file.tasks.size() == 1 ? *file.tasks.begin() : ""});
    if (const auto facts = probe::cached_facts(file.handle)) output.unchanged_for = facts->unchanged_for;
    const bool answers = !stuck.contains(probe::mount_of(mounts, file.path).value_or(model::Mount{}).point);
    std::optional<uint64_t> from_the_start = earlier_output_.contains(file.path) ? earlier_output_[file.path] : 0;
    if (file.standard && answers && sys::now() < deadline) {
      output.last_error = probe::last_error_in(read_on(file, streams_[id], from_the_start, size_t{32} << 10));
    }
  }
  std::erase_if(streams_, [](const auto& entry) { return !entry.second.pattern && entry.second.reading.expired(); });
  return outputs;
}

}  // namespace hangdog::agent
