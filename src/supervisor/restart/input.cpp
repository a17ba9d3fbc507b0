#include "supervisor/restart/input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {
namespace {

// Long enough for the `cat` or `sed` before us in a pipeline to write a short input and end.
constexpr sys::Seconds time_for_the_writers{0.2};

sys::Pipe pipe_as_large_as(int fd) {
  sys::Pipe pipe = sys::make_pipe();
  fcntl(pipe.write.get(), F_SETPIPE_SZ, fcntl(fd, F_GETPIPE_SZ));
  return pipe;
}

// What the pipe holds, which stays in it.
std::optional<std::string> peek_at_finished_pipe(int fd, sys::Instant deadline) {
  pollfd end{fd, 0, 0};
  if (poll(&end, 1, sys::milliseconds_until(deadline)) != 1) return std::nullopt;
  sys::Pipe copy = pipe_as_large_as(fd);
  if (tee(fd, copy.write.get(), fcntl(fd, F_GETPIPE_SZ), SPLICE_F_NONBLOCK) < 0) return std::nullopt;
  copy.write = sys::Fd();
  return sys::read_all(copy.read.get());
}

}  // namespace

Input::Input() {
  const sys::Instant deadline = sys::now() + time_for_the_writers;
  for (const std::string& name : sys::list_folder("/proc/self/fd")) {
    const int fd = std::stoi(name);
    struct stat status {};
    if (fd == STDOUT_FILENO || fd == STDERR_FILENO || fcntl(fd, F_GETFD) != 0 || fstat(fd, &status) != 0 ||
        (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY)
      continue;
    if (S_ISREG(status.st_mode)) {
      offsets_[fd] = lseek(fd, 0, SEEK_CUR);
    } else if (auto whole = S_ISFIFO(status.st_mode) ? peek_at_finished_pipe(fd, deadline) : std::nullopt) {
      wholes_[fd] = std::move(*whole);
    } else if (S_ISFIFO(status.st_mode) || (S_ISSOCK(status.st_mode) && fd == STDIN_FILENO)) {
      if (!reads_) reads_ = sys::Fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
      all_watched_ &= inotify_add_watch(reads_.get(), ("/proc/self/fd/" + name).c_str(), IN_ACCESS) >= 0;
    }
  }
}

bool Input::rewind() {
  pollfd news{reads_.get(), POLLIN, 0};
  bool ready = all_watched_ && poll(&news, 1, 0) == 0;
  for (const auto& [fd, offset] : offsets_) ready = ready && lseek(fd, offset, SEEK_SET) == offset;
  for (const auto& [fd, whole] : wholes_) {
    const sys::Pipe again = pipe_as_large_as(fd);
    ready = ready && sys::write_all(again.write.get(), whole) && dup2(again.read.get(), fd) == fd;
  }
  return ready;
}

}  // namespace hangdog::supervisor
