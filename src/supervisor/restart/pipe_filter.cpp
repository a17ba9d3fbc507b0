#include "supervisor/restart/pipe_filter.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {
namespace {

using recover::Start;

// An order is one byte: this, or the Start of the next attempt. So is the answer: true or false.
constexpr char order_to_finish = 'f';
constexpr int orders_fd = 3;
constexpr size_t most_remembered = size_t{64} << 20;
// A later attempt that has written the earlier ones' amount and this much more has no repeats to come.
constexpr size_t room_for_a_header = 64 << 10;
constexpr sys::Seconds between_comparisons{0.2};

// Runs in the filter's process, from standard input to standard output.
class Filter {
 public:
  explicit Filter(bool is_a_log) : is_a_log_(is_a_log) {}

  [[noreturn]] void run() {
    for (std::array<pollfd, 2> ready{{{STDIN_FILENO, POLLIN, 0}, {orders_fd, POLLIN, 0}}};;) {
      poll(ready.data(), ready.size(), has_news_ ? sys::milliseconds_until(next_comparison_) : -1);
      if (ready[0].revents != 0 && take() == 0) break;
      if (has_news_ && sys::now() >= next_comparison_) compare(false);
      if (ready[1].revents != 0 && !obey()) ready[1].fd = -1;
    }
    compare(true);
    _exit(0);
  }

 private:
  static void send(std::string_view bytes) {
    while (!bytes.empty()) {
      pollfd room{STDOUT_FILENO, POLLOUT, 0};
      poll(&room, 1, -1);
      const ssize_t count = write(STDOUT_FILENO, bytes.data(), bytes.size());
      // With the reader gone, the job's next write must fail as it would have.
      if (count < 0 && errno != EAGAIN && errno != EINTR) _exit(0);
      bytes.remove_prefix(std::max<ssize_t>(count, 0));
    }
  }

  void pass_on(std::string_view bytes) {
    send(bytes);
    passed_ += bytes;
    if (passed_.size() <= most_remembered) return;
    passed_.erase(0, passed_.size() - most_remembered / 2);
    has_forgotten_ = true;
  }

  size_t take() {
    static std::array<char, 65536> block;
    const std::string_view bytes(block.data(), std::max<ssize_t>(read(STDIN_FILENO, block.data(), block.size()), 0));
    if (is_a_log_ && bytes.starts_with("hangdog: ")) {
      send(bytes);
    } else if (holds_for_) {
      held_ += bytes;
      has_news_ = true;
    } else {
      pass_on(bytes);
    }
    return bytes.size();
  }

  void compare(bool is_over) {
    if (!holds_for_) return;
    const sys::Instant began = sys::now();
    const auto is_ours = [](std::string_view line) { return line.starts_with("hangdog: "); };
    const recover::Repeats repeats = recover::find_repeats(passed_, held_, {*holds_for_, has_forgotten_, is_ours});
    // Comparing takes at most a fifth of the time.
    next_comparison_ = sys::now() + std::max<sys::Seconds>(between_comparisons, (sys::now() - began) * 4);
    has_news_ = false;
    if (!is_over && !repeats.has_caught_up && held_.size() < passed_.size() + room_for_a_header) return;
    has_doubled_ |= repeats.is_void && !is_a_log_;
    for (const std::string_view piece : recover::all_but(held_, repeats.opening, repeats.in_later)) pass_on(piece);
    held_.clear();
    holds_for_.reset();
  }

  // False if no more orders can come.
  bool obey() {
    char order = order_to_finish;
    const bool has_one = read(orders_fd, &order, 1) == 1;
    int waiting = 0;
    ioctl(STDIN_FILENO, FIONREAD, &waiting);
    while (waiting > 0) waiting -= static_cast<int>(take());
    compare(true);
    if (order != order_to_finish) holds_for_ = static_cast<Start>(order);
    const bool can_compare = !has_forgotten_ || holds_for_ == Start::checkpoint || is_a_log_;
    const char answer = static_cast<char>(order == order_to_finish ? !has_doubled_ : can_compare);
    return has_one && write(orders_fd, &answer, 1) == 1;
  }

  bool is_a_log_;       // it takes errors and hangdog's own lines too, so it is nobody's result
  std::string passed_;  // the job's output, as the reader has got it
  bool has_forgotten_ = false;
  std::optional<Start> holds_for_;  // the attempt whose output is being held
  std::string held_;
  bool has_news_ = false;
  sys::Instant next_comparison_;
  bool has_doubled_ = false;
};

}  // namespace

PipeFilter::PipeFilter(std::vector<int> descriptors)
    : descriptors_(std::move(descriptors)), original_(fcntl(descriptors_[0], F_DUPFD_CLOEXEC, orders_fd + 1)) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) sys::fail("cannot make a socket");
  orders_ = sys::Fd(ends[0]);
  const sys::Fd its_orders(ends[1]);
  const sys::Pipe inlet = sys::make_pipe();
  // It inherits our mask, so that no signal to the job's process group ends it before the job.
  const pid_t child = fork();
  if (child < 0) sys::fail("cannot start a process");
  if (child == 0) {
    dup2(inlet.read.get(), STDIN_FILENO);
    dup2(original_.get(), STDOUT_FILENO);
    dup2(its_orders.get(), orders_fd);
    close(STDERR_FILENO);
    sys::close_from(orders_fd + 1);
    Filter(std::ranges::count(descriptors_, STDERR_FILENO) > 0).run();
  }
  for (const int fd : descriptors_) dup2(inlet.write.get(), fd);
}

bool PipeFilter::ask(char order, Signals& signals) {
  // Enough to pass on what is held, where the reader reads.
  constexpr sys::Seconds time_when_told_to_end{2};
  if (send(orders_.get(), &order, 1, MSG_NOSIGNAL) != 1) return true;
  for (std::array<pollfd, 2> ready{{{orders_.get(), POLLIN, 0}, {signals.fd(), POLLIN, 0}}}; ready[0].revents == 0;) {
    signals.pass_on(0);
    const int limit = signals.told_to_end() ? sys::milliseconds_until(sys::now() + time_when_told_to_end) : -1;
    if (poll(ready.data(), ready.size(), limit) == 0) return true;
  }
  char answer = 1;
  return read(orders_.get(), &answer, 1) != 1 || answer != 0;
}

bool PipeFilter::expect_attempt(Start start, Signals& signals) { return ask(static_cast<char>(start), signals); }

bool PipeFilter::finish(Signals& signals) {
  const bool is_right = ask(order_to_finish, signals);
  for (const int fd : descriptors_) dup2(original_.get(), fd);
  return is_right;
}

}  // namespace hangdog::supervisor
