#include "supervisor/command/relay.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "model/text.hpp"
#include "probe/mounts.hpp"
#include "probe/output.hpp"
#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {
namespace {

// A process that the job has left behind may hold the pipe open for ever.
constexpr sys::Seconds drain_limit{1};

// Each word to the supervisor is a line that starts with one of these. A new value follows its mark.
constexpr char new_value = '!';
constexpr char old_value = '=';
constexpr sys::Seconds between_old_values{0.25};

[[noreturn]] void copy_output(int from, int to, int news, const std::string& text) {
  probe::ProgressPattern pattern(text);
  dup2(to, STDOUT_FILENO);
  dup2(from, STDIN_FILENO);
  dup2(news, STDERR_FILENO);
  sys::close_from(3);
  sys::leave_the_folder();
  fcntl(STDERR_FILENO, F_SETFL, O_NONBLOCK);
  sys::Instant told_at;
  static char block[65536];
  for (ssize_t count = 0; (count = read(STDIN_FILENO, block, sizeof block)) > 0;) {
    if (!sys::write_all(STDOUT_FILENO, {block, static_cast<size_t>(count)})) break;
    const bool advanced = pattern.advances({block, static_cast<size_t>(count)});
    // A job may repeat one value very fast, and each word of that would wake the supervisor.
    if (!advanced && (!pattern.matched() || sys::now() - told_at < between_old_values)) continue;
    sys::write_all(STDERR_FILENO, (advanced ? new_value + pattern.value() : std::string(1, old_value)) + '\n');
    told_at = sys::now();
  }
  _exit(0);
}

}  // namespace

Relay::Relay(const std::string& pattern) {
  if (pattern.empty()) return;
  sys::Pipe news = sys::make_pipe();
  std::optional<probe::FileFacts> previous;
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    const auto facts = probe::cached_facts("/proc/self/fd/" + std::to_string(fd));
    if (!facts || S_ISREG(facts->mode)) continue;
    // Two streams that go to one place keep their order.
    if (previous && previous->inode == facts->inode && previous->device == facts->device) {
      inlets_.emplace_back(fd, sys::Fd(fcntl(inlets_[0].second.get(), F_DUPFD_CLOEXEC, 3)));
      continue;
    }
    previous = facts;
    sys::Pipe stream = sys::make_pipe();
    const pid_t child = fork();
    if (child < 0) sys::fail("cannot start a process");
    if (child == 0) copy_output(stream.read.get(), fd, news.write.get(), pattern);
    inlets_.emplace_back(fd, std::move(stream.write));
  }
  if (inlets_.empty()) return;
  news_ = std::move(news.read);
  fcntl(news_.get(), F_SETFL, O_NONBLOCK);
}

void Relay::connect() const {
  for (const auto& [fd, inlet] : inlets_) dup2(inlet.get(), fd);
}

std::optional<PatternMatched> Relay::take_match() {
  // All that a pipe holds, so that no line is cut.
  static char marks[65536];
  const ssize_t count = news_ ? read(news_.get(), marks, sizeof marks) : -1;
  if (count == 0) news_ = sys::Fd();
  if (count <= 0) return std::nullopt;
  PatternMatched match;
  for (const auto line : model::split({marks, static_cast<size_t>(count)}, '\n')) {
    if (line.starts_with(new_value)) match = {true, std::string(line.substr(1))};
  }
  return match;
}

void Relay::drain() {
  if (news_) sys::read_until(news_.get(), sys::now() + drain_limit);
}

}  // namespace hangdog::supervisor
