#include "sys/deadline.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <condition_variable>
#include <csignal>
#include <map>
#include <thread>
#include <utility>

#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::sys {
namespace {

constexpr size_t workers_at_once = 3;
// Reached only with threads that a dead mount holds. Many works together take half, and leave the rest to single ones.
constexpr size_t most_threads = 48;
std::atomic<size_t> live_threads;

struct Queue {
  explicit Queue(std::vector<std::function<void()>> all) : works(std::move(all)), finished(works.size()) {}

  void serve() {
    std::unique_lock lock(mutex);
    while (next < works.size()) {
      const size_t index = next++;
      auto work = std::exchange(works[index], nullptr);
      slices_used[index] = 0;
      lock.unlock();
      std::exception_ptr thrown;
      try {
        std::exchange(work, nullptr)();
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      if (slices_used.erase(index) == 0) return;  // abandoned
      finished[index] = true;
      if (thrown) error = thrown;
    }
    --workers;
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::vector<std::function<void()>> works;
  std::vector<bool> finished;
  size_t next = 0;
  size_t workers = 0;                 // that are not abandoned
  std::map<size_t, int> slices_used;  // by the works that they run
  std::exception_ptr error;
};

}  // namespace

double wall_clock() { return Seconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

Seconds cpu_time_of_this_thread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

void sleep_for(Seconds length) { std::this_thread::sleep_for(length); }

int milliseconds_until(Instant deadline) {
  return static_cast<int>(std::clamp(std::ceil((deadline - now()).count() * 1000), 0.0, 1e9));
}

bool start_thread(std::function<void()> work) {
  if (++live_threads <= most_threads) {
    try {
      std::thread([work = std::move(work)]() mutable {
        std::exchange(work, nullptr)();
        --live_threads;
      }).detach();
      return true;
    } catch (const std::system_error&) {
    }
  }
  --live_threads;
  return false;
}

std::vector<bool> finish_within(Seconds limit, std::vector<std::function<void()>> works, Instant deadline) {
  // In slices, so that time during which we were suspended is not held against the work.
  constexpr int slices = 8;
  const auto queue = std::make_shared<Queue>(std::move(works));
  std::unique_lock lock(queue->mutex);
  for (bool is_first = true;; is_first = false) {
    if (!is_first && now() >= deadline) queue->next = queue->works.size();
    while (queue->workers < std::min(workers_at_once, queue->slices_used.size() + queue->works.size() - queue->next) &&
           ((is_first && queue->workers == 0) || live_threads < most_threads / 2) &&
           start_thread([queue] { queue->serve(); }))
      ++queue->workers;
    if (queue->changed.wait_for(lock, limit / slices, [&] { return queue->workers == 0; })) break;
    queue->workers -= std::erase_if(queue->slices_used, [](const auto& entry) { return entry.second + 1 >= slices; });
    for (auto& entry : queue->slices_used) ++entry.second;
  }
  queue->works.clear();
  queue->next = 0;
  if (queue->error) std::rethrow_exception(queue->error);
  return queue->finished;
}

bool finishes_within(Seconds limit, std::function<void()> work) {
  return finish_within(limit, {std::move(work)}, now() + limit)[0];
}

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
