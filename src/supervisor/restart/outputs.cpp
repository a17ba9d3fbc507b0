#include "supervisor/restart/outputs.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "model/text.hpp"
#include "probe/mounts.hpp"
#include "probe/proc.hpp"
#include "recover/keep.hpp"
#include "recover/whole.hpp"
#include "supervisor/console/console.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

using recover::Start;

// A child can open it by this name too.
std::string handle_of(int fd) { return probe::proc_path(getpid(), fmt::format("fd/{}", fd)); }

bool appends(int fd) { return (fcntl(fd, F_GETFL) & O_APPEND) != 0; }

// Where the next byte goes.
uint64_t position_of(int fd) {
  if (!appends(fd)) return lseek(fd, 0, SEEK_CUR);
  return probe::cached_facts(handle_of(fd)).value_or(probe::FileFacts()).size;
}

struct Inherited {
  std::vector<int> descriptors;
  uint32_t mode = 0;
  bool is_input_too = false;  // as the pipe is from which make takes its tokens
};

// Those that lead to one file or pipe are one entry.
std::vector<Inherited> inherited_outputs() {
  std::map<std::pair<uint64_t, uint64_t>, Inherited> by_inode;
  for (const std::string& name : sys::list_folder("/proc/self/fd")) {
    const int fd = std::stoi(name);
    const auto facts = fcntl(fd, F_GETFD) == 0 ? probe::cached_facts(handle_of(fd)) : std::nullopt;
    if (!facts) continue;
    Inherited& inherited = by_inode[{facts->device, facts->inode}];
    inherited.mode = facts->mode;
    const bool is_output = fd == STDOUT_FILENO || fd == STDERR_FILENO || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY;
    if (is_output) inherited.descriptors.push_back(fd);
    inherited.is_input_too |= !is_output;
  }
  std::vector<Inherited> outputs;
  for (auto& [inode, inherited] : by_inode) {
    std::ranges::sort(inherited.descriptors);
    // Errors alone are no result, and those of every attempt are worth having.
    const bool is_for_errors = inherited.descriptors == std::vector{STDERR_FILENO};
    if (!inherited.descriptors.empty() && !inherited.is_input_too && !is_for_errors) outputs.push_back(inherited);
  }
  return outputs;
}

// A script that adds one word to a file for each attempt, and reads that, is counting its attempts.
bool is_a_tally(const recover::Patchwork& file) {
  const std::string added = recover::bytes_at(file.path, static_cast<int64_t>(file.seams.back().at), 4096);
  return std::ranges::count(added, '\n') == 1 && added.find_first_of("0123456789") == std::string::npos;
}

class Mender {
 public:
  Mender(std::string job_folder, std::string report_folder)
      : job_folder_(std::move(job_folder)), report_folder_(std::move(report_folder)) {}

  // The user may be unable to open a file that the job has inherited, so that is written through its descriptor.
  void mend_inherited(const recover::Patchwork& file, int descriptor) {
    const std::string name = sys::read_link(file.path).value_or("");
    // That is the one descriptor which a child keeps.
    const sys::Fd errors(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3));
    const sys::Fd lasting(fcntl(descriptor, F_DUPFD_CLOEXEC, 3));
    dup2(descriptor, STDERR_FILENO);
    mend({handle_of(lasting.get()), file.from, file.seams}, name, false, [] { return sys::Fd(STDERR_FILENO); });
    dup2(errors.get(), STDERR_FILENO);
  }

  void mend_appended(const recover::Patchwork& file, bool was_read) {
    mend(file, file.path, was_read, [&] { return sys::Fd(open(file.path.c_str(), O_WRONLY | O_APPEND)); });
  }

  void fail(std::string words) {
    words_.push_back(std::move(words));
    all_is_right_ = false;
  }

  // Only once all is mended, since these words may go to one of the files.
  bool tell() const {
    for (const std::string& line : words_) say(line);
    return all_is_right_;
  }

 private:
  // `name` is its path as the user knows it.
  void mend(const recover::Patchwork& file, const std::string& name, bool was_read,
            const std::function<sys::Fd()>& open_it) {
    const std::string shown = name.starts_with(job_folder_ + "/") ? name.substr(job_folder_.size() + 1) : name;
    const auto work = [&] {
      if ((was_read && is_a_tally(file)) || !recover::has_repeats(file, was_printed)) return std::string();
      std::string copy = recover::keep_file(file.path, name, job_folder_, report_folder_ + "/attempt-all");
      recover::take_out_repeats(file, copy, open_it().get(), was_printed);
      return copy;
    };
    try {
      // The last attempt's part is of unknown length, and a rewrite that is broken off does harm.
      constexpr model::Seconds mending_limit{3600};
      const auto copy = sys::in_child(mending_limit, work, true);
      if (!copy) throw std::runtime_error("it does not answer");
      if (copy->empty()) return;
      words_.push_back(fmt::format("Took out of {} what a later attempt wrote again. {} has all of it.", shown, *copy));
      if (was_read)
        fail(fmt::format(
            "{} was read while it held those steps twice, so what was made from it is wrong. Make that again.", shown));
    } catch (const std::runtime_error& error) {
      fail(fmt::format("{} may hold some steps twice, which hangdog cannot take out: {}.", shown, error.what()));
    }
  }

  std::string job_folder_;
  std::string report_folder_;
  std::vector<std::string> words_;
  bool all_is_right_ = true;
};

}  // namespace

Outputs::Outputs(Signals& signals) : signals_(signals) {
  for (Inherited& output : inherited_outputs()) {
    const int fd = output.descriptors[0];
    if (S_ISFIFO(output.mode) || S_ISSOCK(output.mode)) pipes_.emplace_back(output.descriptors);
    const bool is_shared = appends(fd) || output.descriptors.size() > 1;
    if (S_ISREG(output.mode)) streams_.push_back({output.descriptors, is_shared, {handle_of(fd), position_of(fd)}});
  }
}

std::vector<std::string> Outputs::inherited_files() const {
  std::vector<std::string> paths{handle_of(STDOUT_FILENO), handle_of(STDERR_FILENO)};
  for (const Stream& stream : streams_) paths.push_back(stream.file.path);
  return paths;
}

void Outputs::end_attempt() {
  if (!lookout_) return;
  const auto files = lookout_->finish();
  has_lost_track_ |= !files;
  std::map<std::string, AppendedFile> now;
  for (const Appended& file : files.value_or(std::vector<Appended>())) {
    AppendedFile& known = now[file.path] = std::move(appended_[file.path]);
    known.file.path = file.path;
    known.file.seams.push_back({file.from, start_});
    known.has_grown |= file.has_grown;
    known.was_read = file.was_read;
  }
  appended_ = std::move(now);
  lookout_.reset();
}

bool Outputs::expect_attempt(Start start, const std::vector<std::string>& files) {
  // Nothing goes as a whole from a file that may have other writers.
  const Start if_shared = start == Start::beginning ? Start::unknown : start;
  try {
    for (PipeFilter& pipe : pipes_) {
      if (!pipe.expect_attempt(start, signals_))
        throw std::runtime_error("the job has written over 64 MB to a pipe. Send its output to a file instead");
    }
    std::set<std::string> watched(files.begin(), files.end());
    for (const auto& [path, file] : appended_) watched.insert(path);
    if (!watched.empty()) lookout_.emplace(std::vector(watched.begin(), watched.end()));
  } catch (const std::runtime_error& error) {
    say(fmt::format("Not restarting: that could leave the same steps twice in a result, and {}.", error.what()));
    return false;
  }
  start_ = if_shared;
  for (Stream& stream : streams_)
    stream.file.seams.push_back({position_of(stream.descriptors[0]), stream.is_shared ? if_shared : start});
  return true;
}

bool Outputs::finish(bool succeeded, const std::string& job_folder, const std::string& report_folder) {
  Mender mender(job_folder, report_folder);
  for (PipeFilter& pipe : pipes_) {
    if (pipe.finish(signals_)) continue;
    mender.fail(
        fmt::format("The reader of descriptor {} has got the output of two attempts, which differ. Send it to a file "
                    "instead of a pipe.",
                    pipe.descriptor()));
  }
  if (!succeeded) return true;
  for (const Stream& stream : streams_) {
    if (!stream.file.seams.empty()) mender.mend_inherited(stream.file, stream.descriptors[0]);
  }
  if (has_lost_track_)
    mender.fail("The job's files did not answer, so those that it appends to may hold some steps twice.");
  for (const auto& [path, appended] : appended_) {
    if (appended.has_grown) mender.mend_appended(appended.file, appended.was_read);
  }
  return mender.tell();
}

}  // namespace hangdog::supervisor
