#include "supervisor/input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {
namespace {

// Long enough for the `cat` or `sed` before us in a pipeline to write a short input and end.
constexpr int milliseconds_for_the_writer = 200;

sys::Pipe pipe_as_large_as_the_input() {
  sys::Pipe pipe = sys::make_pipe();
  fcntl(pipe.write.get(), F_SETPIPE_SZ, fcntl(STDIN_FILENO, F_GETPIPE_SZ));
  return pipe;
}

// What the pipe holds, which stays in it.
std::optional<std::string> peek_at_finished_pipe() {
  pollfd end{STDIN_FILENO, 0, 0};
  if (poll(&end, 1, milliseconds_for_the_writer) != 1) return std::nullopt;
  sys::Pipe copy = pipe_as_large_as_the_input();
  if (tee(STDIN_FILENO, copy.write.get(), fcntl(STDIN_FILENO, F_GETPIPE_SZ), SPLICE_F_NONBLOCK) < 0)
    return std::nullopt;
  copy.write = sys::Fd();
  return sys::read_all(copy.read.get());
}

}  // namespace

Input::Input() {
  struct stat status {};
  if (fstat(STDIN_FILENO, &status) != 0) return;
  if (S_ISREG(status.st_mode)) offset_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
  if (S_ISFIFO(status.st_mode)) whole_ = peek_at_finished_pipe();
  is_a_stream_ = !whole_ && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
  if (!is_a_stream_) return;
  reads_ = sys::Fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (inotify_add_watch(reads_.get(), "/proc/self/fd/0", IN_ACCESS) < 0) reads_ = sys::Fd();
}

bool Input::rewind() {
  if (offset_) return lseek(STDIN_FILENO, *offset_, SEEK_SET) == *offset_;
  if (whole_) {
    const sys::Pipe again = pipe_as_large_as_the_input();
    return sys::write_all(again.write.get(), *whole_) && dup2(again.read.get(), STDIN_FILENO) == STDIN_FILENO;
  }
  pollfd news{reads_.get(), POLLIN, 0};
  return !is_a_stream_ || (reads_ && poll(&news, 1, 0) == 0);
}

}  // namespace hangdog::supervisor
