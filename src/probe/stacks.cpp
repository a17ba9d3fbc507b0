#include "probe/stacks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "model/runtimes.hpp"
#include "probe/proc.hpp"
#include "probe/python/interpreter.hpp"
#include "probe/stack/capture.hpp"
#include "probe/stack/sampler.hpp"
#include "probe/stack/stop_guard.hpp"
#include "probe/stack/unwind.hpp"

namespace hangdog::probe {

struct StackReader::Shared {
  stack::ImageCache images;
  stack::StopGuard guard;
  std::atomic<bool> can_sample = false;  // the last thread that was tried, so none is likely to need stopping
  std::mutex mutex;                      // for what follows
  std::map<model::Pid, std::unique_ptr<stack::Sampler>> ordered;  // by thread
};

namespace stack {
namespace {

using Outcome = Capture::Outcome;

constexpr sys::Seconds running_patience{0.5};  // for a running thread to become safe to stop

// One look at one process. It runs on a thread that can be left behind, so it owns all that it touches.
class Look {
 public:
  Look(std::shared_ptr<StackReader::Shared> shared, model::Pid pid, MemoryMap map, StackRequest request)
      : shared_(std::move(shared)),
        pid_(pid),
        map_(std::move(map)),
        request_(std::move(request)),
        // Memory is reached through a live thread: the first one may have exited.
        reader_(request_.tids.empty() || !is_exited(pid) ? pid : request_.tids.back()),
        modules_(shared_->images, reader_, map_, request_.deadline) {}

  void run() {
    find_python();
    std::vector<model::Pid> running;
    for (const model::Pid tid : request_.tids) {
      if (sys::now() >= request_.deadline) break;
      Capture capture = capture_if_blocked(tid);
      if (capture.outcome == Outcome::running) running.push_back(tid);
      record(tid, std::move(capture));
    }
    if (request_.running_samples > 0) sample(running);
    samplers_.clear();
    for (const model::Pid tid : running) settle_for_python(tid);
    if (refused_ && !request_.settle_for) {
      for (const model::Pid tid : running) watch_for_return(tid);
    }
    // Threads that run side by side do the same.
    if (request_.running_samples > 1 && compares_) {
      const model::Pid tid = *compares_;
      const bool nan = compares_with_nan(tid);
      const std::lock_guard lock(mutex_);
      threads_[tid].nan_in_registers = nan;
    }
  }

  ProcessStacks result() {
    const std::lock_guard lock(mutex_);
    ProcessStacks stacks{.python_version = python_version_, .unseen = {unseen_.begin(), unseen_.end()}};
    for (const model::Pid tid : request_.tids) {
      if (const auto found = threads_.find(tid); found != threads_.end()) stacks.threads.push_back(found->second);
    }
    return stacks;
  }

  void note(std::string sentence) {
    const std::lock_guard lock(mutex_);
    unseen_.insert(std::move(sentence));
  }

 private:
  static bool is_exited(model::Pid pid) {
    const auto call = read_syscall(pid, pid);
    return call && call->stack_pointer == Remote{};
  }

  Capture capture_if_blocked(model::Pid tid) {
    Capture capture = capture_blocked(pid_, tid, map_);
    if (capture.outcome != Outcome::refused) return capture;
    refused_ = true;
    const bool runs = request_.running_samples > 0 && read_stat(pid_, tid).value_or(Stat{}).state == 'R';
    return {runs && sampler_of(tid) != nullptr ? Outcome::running : Outcome::refused};
  }

  // Of the outermost call from outside MPI's libraries into them.
  std::optional<uint64_t> return_address_in(const model::Stack& stack) {
    const auto is_of_mpi = [](const model::Frame& frame) { return model::library_of(frame) == model::Library::mpi; };
    const auto call = std::find_if(stack.frames.rbegin(), stack.frames.rend(), is_of_mpi);
    if (call == stack.frames.rend() || call == stack.frames.rbegin()) return std::nullopt;
    const model::Frame& caller = *call.base();
    for (const Mapping& mapping : map_) {
      if (!mapping.executable || mapping.path != caller.module.path) continue;
      // A caller's offset is that of the last byte of its call.
      const uint64_t into = caller.offset - modules_.locate(value_of(mapping.start)).address;
      if (into < mapping.size()) return value_of(mapping.start) + into + 1;
    }
    return std::nullopt;
  }

  // With its memory closed to us, a rank that makes the same call again and again would look stuck in it.
  void watch_for_return(model::Pid tid) {
    constexpr sys::Seconds time_to_return{0.15};
    std::unique_lock lock(mutex_);
    const auto samples = threads_[tid].samples;
    lock.unlock();
    const auto address = samples.empty() ? std::nullopt : return_address_in(samples.back());
    const bool returned = address && passes(tid, *address, std::min(request_.deadline, sys::now() + time_to_return));
    lock.lock();
    threads_[tid].call_returned = returned;
  }

  void find_python() {
    python_ = python::Interpreter::find(reader_, modules_, request_.tids);
    if (!python_) return;
    if (!python_->is_known()) {
      note(fmt::format("Python lines are missing: hangdog reads Python 3.9 to 3.14 with the GIL, and this is {}.",
                       python_->version()));
    }
    const std::lock_guard lock(mutex_);
    python_version_ = python_->version();
  }

  std::vector<model::Frame> python_frames(model::Pid tid) {
    if (!python_ || refused_) return {};
    auto found = python_->frames_of(tid);
    if (!found.whole && !refused_)
      note("Some Python lines are missing: the interpreter's memory was changing or damaged.");
    return std::move(found.frames);
  }

  // Returns how many samples the thread now has.
  size_t record(model::Pid tid, Capture capture) {
    std::optional<model::Stack> stack;
    if (capture.outcome == Outcome::taken) {
      auto python = python_frames(tid);  // first, to be close in time to the capture
      Memory memory(tid, map_, std::move(capture.stack));
      stack = unwind(capture.registers, memory, modules_);
      stack->python = std::move(python);
    }
    if (capture.outcome == Outcome::traced) note("A running thread's stack is missing: a debugger is attached to it.");
    if (capture.outcome == Outcome::late) note("A running thread's stack is missing: it did not pause in time.");
    for (const auto& path : modules_.silent_files()) {
      note(fmt::format("Stacks may be incomplete: the file {} does not answer.", path));
    }
    const std::lock_guard lock(mutex_);
    ThreadStack& thread = threads_[tid];
    thread.tid = tid;
    thread.refused = refused_ || capture.outcome == Outcome::refused;
    thread.holds_gil = python_ && python_->holds_gil(tid);
    if (stack) {
      thread.nan_in_registers = capture.nan && (thread.samples.empty() || thread.nan_in_registers);
      thread.samples.push_back(std::move(*stack));
    }
    return thread.samples.size();
  }

  // Null where perf_event_open is not allowed.
  Sampler* sampler_of(model::Pid tid) {
    auto& sampler = samplers_[tid];
    if (!sampler) {
      const std::lock_guard lock(shared_->mutex);
      if (auto ordered = shared_->ordered.extract(tid)) sampler = std::move(ordered.mapped());
    }
    if (!sampler) sampler = std::make_unique<Sampler>(tid, true, request_.settle_for.value_or(sys::Seconds()));
    shared_->can_sample = static_cast<bool>(*sampler);
    return *sampler ? sampler.get() : nullptr;
  }

  bool is_near_a_comparison(uint64_t pc) {
    return std::ranges::any_of(std::array{pc - 60, pc - 30, pc, pc + 30}, [this](uint64_t address) {
      const auto code = modules_.code_at(address);
      return code && compares_floats(*code);
    });
  }

  // A sample shows no vector registers, but it does show what a comparison has found.
  bool compares_with_nan(model::Pid tid) {
    constexpr int most_samples = 200;
    Sampler sampler(tid, false);
    const sys::Instant deadline = std::min(request_.deadline, sys::now() + running_patience);
    int unordered = 0;
    for (int count = 0; sampler && count < most_samples && unordered < 2; ++count) {
      const auto sample = sampler.take(deadline);
      if (!sample) break;
      if (sample->unordered && is_near_a_comparison(sample->registers.pc)) ++unordered;
    }
    return unordered == 2;
  }

  // Returns whether the thread needs no more tries.
  bool try_sample(model::Pid tid) {
    Sampler* sampler = sampler_of(tid);
    const bool safe = sampler == nullptr && shared_->guard.may_stop(pid_, tid);
    Capture capture = capture_if_blocked(tid);
    const bool runs = capture.outcome == Outcome::running;
    if (runs && sampler != nullptr) {
      auto sample = sampler->take(sys::now());
      if (!sample) return false;
      capture = {Outcome::taken, sample->registers, std::move(sample->stack)};
      if (!compares_ && is_near_a_comparison(capture.registers.pc)) compares_ = tid;
    } else if (runs) {
      if (!safe) return false;
      capture = capture_running(pid_, tid, map_, request_.deadline);
      if (capture.outcome == Outcome::taken) shared_->guard.note_stop(tid);
    }
    const bool taken = capture.outcome == Outcome::taken;
    const size_t samples = record(tid, std::move(capture));
    {
      const std::lock_guard lock(mutex_);
      threads_[tid].was_running = runs;
      threads_[tid].was_stopped |= runs && sampler == nullptr;
    }
    last_sample_ = sys::now();
    return !taken || samples >= static_cast<size_t>(request_.running_samples);
  }

  void sample(std::vector<model::Pid> waiting) {
    // Between samples: short at first, and longer for a thread that gets little CPU.
    constexpr sys::Seconds longest_pause{0.01};
    sys::Seconds pause{0.001};
    last_sample_ = sys::now();
    while (true) {
      std::erase_if(waiting, [this](model::Pid tid) {
        const bool done = sys::now() < request_.deadline && try_sample(tid);
        if (done) samplers_.erase(tid);
        return done;
      });
      if (waiting.empty() || sys::now() + pause >= std::min(request_.deadline, last_sample_ + running_patience)) break;
      sys::sleep_for(pause);
      pause = std::min(pause * 1.3, longest_pause);
    }
    for (const model::Pid tid : waiting) {
      if (!has_sample(tid)) note("A running thread's stack is missing: it stayed in the kernel, or got no CPU.");
    }
  }

  bool has_sample(model::Pid tid) {
    const std::lock_guard lock(mutex_);
    return !threads_[tid].samples.empty();
  }

  void settle_for_python(model::Pid tid) {
    if (has_sample(tid)) return;
    auto frames = python_frames(tid);
    const std::lock_guard lock(mutex_);
    if (!frames.empty()) threads_[tid].samples.push_back({.python = std::move(frames)});
  }

  std::shared_ptr<StackReader::Shared> shared_;
  model::Pid pid_;
  MemoryMap map_;
  StackRequest request_;
  model::Pid reader_;
  Modules modules_;
  std::optional<python::Interpreter> python_;
  sys::Instant last_sample_;
  bool refused_ = false;  // ptrace is
  std::map<model::Pid, std::unique_ptr<Sampler>> samplers_;
  std::optional<model::Pid> compares_;  // a thread that a sample found near a comparison of floats

  std::mutex mutex_;  // for what follows
  std::map<model::Pid, ThreadStack> threads_;
  std::set<std::string> unseen_;
  std::string python_version_;
};

}  // namespace
}  // namespace stack

StackReader::StackReader() : shared_(std::make_shared<Shared>()) {}

ProcessStacks StackReader::read(model::Pid pid, const MemoryMap& map, const StackRequest& request) {
  // For letting go of the threads once the deadline has passed.
  constexpr sys::Seconds grace{0.05};
  const auto look = std::make_shared<stack::Look>(shared_, pid, map, request);
  if (!sys::finishes_within(request.deadline + grace - sys::now(), [look] { look->run(); })) {
    look->note("Some stacks are missing: the process's memory could not be read in time.");
  }
  return look->result();
}

model::Frame StackReader::call_before(uint64_t address, model::Pid pid, const MemoryMap& map, sys::Instant deadline) {
  stack::Modules modules(shared_->images, pid, map, deadline);
  return stack::frame_at(address - 1, modules);
}

void StackReader::watch(model::Pid pid, const std::vector<model::Pid>& tids) {
  if (shared_->can_sample) return;
  for (const model::Pid tid : tids) {
    if (!read_syscall(pid, tid)) shared_->guard.may_stop(pid, tid);
  }
}

void StackReader::order_samples(const std::vector<model::Pid>& tids) {
  // Each locks 68 kB of memory.
  constexpr size_t most_ordered = 256;
  std::map<model::Pid, std::unique_ptr<stack::Sampler>> ordered;
  for (const model::Pid tid : tids) {
    if (ordered.size() == most_ordered) break;
    if (auto sampler = std::make_unique<stack::Sampler>(tid, true); *sampler) ordered[tid] = std::move(sampler);
  }
  const std::lock_guard lock(shared_->mutex);
  shared_->ordered.swap(ordered);
}

}  // namespace hangdog::probe
