#include "sys/deadline.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <future>
#include <thread>

#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::sys {

double wall_clock() { return Seconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

void sleep_for(Seconds length) { std::this_thread::sleep_for(length); }

int milliseconds_until(Instant deadline) {
  return static_cast<int>(std::clamp(std::ceil((deadline - now()).count() * 1000), 0.0, 1e9));
}

std::vector<bool> finish_within(Seconds limit, std::vector<std::function<void()>> works) {
  std::vector<std::future<void>> results;
  for (auto& work : works) {
    std::packaged_task<void()> task(std::move(work));
    results.push_back(task.get_future());
    std::thread(std::move(task)).detach();
  }
  // In slices, so that time during which we were suspended is not held against the work.
  constexpr int slices = 8;
  int slices_left = slices;
  std::vector<bool> finished;
  for (auto& result : results) {
    while (slices_left > 0 && result.wait_for(limit / slices) != std::future_status::ready) --slices_left;
    finished.push_back(result.wait_for(Seconds(0)) == std::future_status::ready);
    if (finished.back()) result.get();
  }
  return finished;
}

bool finishes_within(Seconds limit, std::function<void()> work) { return finish_within(limit, {std::move(work)})[0]; }

std::optional<std::string> in_child(Seconds limit, const std::function<std::string()>& work, bool keep_errors) {
  constexpr char answered = 'a';
  constexpr char threw = 't';
  Pipe pipe = make_pipe();
  const pid_t child = fork();
  if (child < 0) fail("cannot start a process");
  if (child == 0) {
    constexpr int answer_fd = 3;
    dup2(pipe.write.get(), answer_fd);
    close_from(answer_fd + 1);
    const int nothing = open("/dev/null", O_RDWR);
    for (int fd = 0; fd < (keep_errors ? 2 : 3); ++fd) dup2(nothing, fd);
    std::string answer;
    try {
      answer = work() + answered;
    } catch (const std::exception& error) {
      answer = std::string(error.what()) + threw;
    }
    _exit(write_all(answer_fd, answer) ? 0 : 1);
  }
  pipe.write = Fd();
  auto answer = read_until(pipe.read.get(), now() + limit);
  if (!answer) {
    kill(child, SIGKILL);
    return std::nullopt;
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0 || answer->empty()) return std::nullopt;
  const char outcome = answer->back();
  answer->pop_back();
  if (outcome == threw) throw std::runtime_error(*answer);
  return answer;
}

}  // namespace hangdog::sys
