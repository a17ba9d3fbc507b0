#include "supervisor/restart/lookout.hpp"

#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <array>
#include <map>
#include <stdexcept>

#include "model/wire.hpp"
#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {
namespace {

constexpr sys::Seconds lookout_limit{60};
// The kernel tells only of this node's writes, so the sizes are asked for too: this often at most,
constexpr sys::Seconds between_rounds{0.05};
// and for no more than a hundredth of the time.
constexpr int rest_for_each_round = 100;

class Watcher {
 public:
  explicit Watcher(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      struct stat status {};
      if (stat(path.c_str(), &status) != 0) continue;
      const int watch = inotify_add_watch(events_.get(), path.c_str(), IN_MODIFY | IN_CLOSE_NOWRITE);
      if (watch >= 0) by_watch_[watch] = files_.size();
      files_.push_back({path, status.st_ino, status.st_size});
    }
  }

  std::vector<Appended> watch_until_closed(int lifeline) {
    sys::Instant next_round = sys::now();
    for (std::array<pollfd, 2> ready{{{lifeline, POLLIN, 0}, {events_.get(), POLLIN, 0}}}; ready[0].revents == 0;) {
      poll(ready.data(), ready.size(), sys::milliseconds_until(next_round));
      take_events();
      if (const sys::Instant began = sys::now(); began >= next_round) {
        for (File& file : files_) {
          if (file.fate == Fate::untouched) look_at(file);
        }
        next_round = sys::now() + std::max<sys::Seconds>(between_rounds, (sys::now() - began) * rest_for_each_round);
      }
    }
    std::vector<Appended> appended;
    for (File& file : files_) {
      const off_t size = look_at(file);
      if (file.fate != Fate::written_anew)
        appended.push_back(
            {file.path, static_cast<uint64_t>(file.size), size > file.size, file.size_when_read == size});
    }
    return appended;
  }

 private:
  enum class Fate { untouched, grown, written_anew };
  struct File {
    std::string path;
    ino_t inode = 0;
    off_t size = 0;
    Fate fate = Fate::untouched;
    std::optional<off_t> size_when_read;
  };

  // Returns its size.
  off_t look_at(File& file) {
    struct stat status {};
    const Fate before = file.fate;
    if (stat(file.path.c_str(), &status) != 0 || status.st_ino != file.inode || status.st_size < file.size) {
      file.fate = Fate::written_anew;
    } else if (status.st_size > file.size && file.fate == Fate::untouched) {
      file.fate = Fate::grown;
    }
    // Its writes tell nothing more, and may be many.
    if (file.fate != before) inotify_add_watch(events_.get(), file.path.c_str(), IN_CLOSE_NOWRITE);
    return status.st_size;
  }

  void take_events() {
    for (inotify_event event{}; read(events_.get(), &event, sizeof event) == sizeof event;) {
      if (!by_watch_.contains(event.wd)) continue;
      File& file = files_[by_watch_[event.wd]];
      const off_t size = look_at(file);
      if ((event.mask & IN_CLOSE_NOWRITE) != 0) file.size_when_read = size;
    }
  }

  sys::Fd events_{inotify_init1(IN_NONBLOCK)};
  std::vector<File> files_;
  std::map<int, size_t> by_watch_;
};

}  // namespace

Lookout::Lookout(const std::vector<std::string>& paths) {
  sys::Pipe lifeline = sys::make_pipe();
  sys::Pipe answer = sys::make_pipe();
  sys::Pipe readiness = sys::make_pipe();
  const pid_t child = fork();
  if (child < 0) sys::fail("cannot start a process");
  if (child == 0) {
    dup2(lifeline.read.get(), STDIN_FILENO);
    dup2(answer.write.get(), STDOUT_FILENO);
    dup2(readiness.write.get(), STDERR_FILENO);
    sys::close_from(3);
    Watcher watcher(paths);
    close(STDERR_FILENO);
    model::wire::Writer writer;
    writer.put(watcher.watch_until_closed(STDIN_FILENO));
    _exit(sys::write_all(STDOUT_FILENO, writer.bytes) ? 0 : 1);
  }
  lifeline_ = std::move(lifeline.write);
  answer_ = std::move(answer.read);
  readiness.write = sys::Fd();
  if (!sys::read_until(readiness.read.get(), sys::now() + lookout_limit))
    throw std::runtime_error("its files do not answer");
}

std::optional<std::vector<Appended>> Lookout::finish() {
  sys::write_all(lifeline_.get(), "end");
  const auto bytes = sys::read_until(answer_.get(), sys::now() + lookout_limit);
  if (!bytes || bytes->empty()) return std::nullopt;
  std::vector<Appended> appended;
  model::wire::Reader(*bytes).get(appended);
  return appended;
}

}  // namespace hangdog::supervisor
