#include "judge/thread_view.hpp"

#include <algorithm>
#include <span>

#include "model/calls.hpp"
#include "model/chatter.hpp"
#include "model/launchers.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

using model::Library;
using model::RunState;
using model::WaitKind;

// It lies in no file, as what Numba or Julia compiles does.
bool is_generated_code(const model::Frame& frame) {
  const std::string& path = frame.module.path;
  return path.empty() || (path.starts_with('[') && path != "[vdso]");
}

bool is_an_entry_to_mpi(const model::Frame& frame) {
  return model::library_of(frame.module.path) == Library::recorder ||
         model::starts_with_any(frame.place.function, {"MPI_", "PMPI_", "mpi_", "pmpi_"});
}

// The innermost frames, as far as MPI's or the recorder's, may be a function that the program has handed to MPI.
void read_callback(const model::Stack& stack, StackTraits& traits) {
  const auto library = [](const model::Frame& frame) {
    return frame.python || is_generated_code(frame) ? Library::interpreter : model::library_of(frame.module.path);
  };
  const auto is_of_mpi = [&](const model::Frame& frame) {
    return library(frame) == Library::mpi || library(frame) == Library::recorder;
  };
  const auto mpi = std::ranges::find_if(stack.frames, is_of_mpi);
  for (auto frame = stack.frames.begin(); frame != mpi; ++frame) {
    if (library(*frame) == Library::system || library(*frame) == Library::gpu) continue;
    traits.in_foreign_code = true;
    const auto is_of_its_module = [&](const model::Frame& caller) { return caller.module == frame->module; };
    traits.called_back |= mpi != stack.frames.end() && (library(*frame) != Library::own || frame->place.line != 0 ||
                                                        std::any_of(mpi, stack.frames.end(), is_of_its_module));
  }
  // The function may itself have called MPI, as for the time.
  const auto beyond_mpi = std::find_if(stack.frames.rbegin(), stack.frames.rend(), is_of_mpi).base();
  for (auto frame = mpi; frame < beyond_mpi; ++frame) {
    const auto is_of_its_module = [&](const model::Frame& caller) { return caller.module == frame->module; };
    traits.called_back |= (frame->python || library(*frame) == Library::own) &&
                          std::any_of(beyond_mpi, stack.frames.end(), is_of_its_module);
    const bool calls_mpi = frame != mpi && !is_of_mpi(*frame) && is_an_entry_to_mpi(frame[-1]);
    traits.in_foreign_code |= calls_mpi && std::any_of(frame, beyond_mpi, [&](const model::Frame& caller) {
                                return library(caller) == Library::mpi;
                              });
  }
}

StackTraits read_traits(const model::Stack& stack) {
  StackTraits traits{model::mpi_call_of(stack), model::own_frame(stack)};
  traits.in_mpi_library = model::has_frame(stack, Library::mpi);
  // A profiling tool has functions with MPI's names too. Only a program that has MPI linked in shows no MPI library.
  const bool only_a_tool =
      !traits.in_mpi_library && std::any_of(stack.frames.begin(), stack.frames.end(), [&](const model::Frame& frame) {
        return frame.place.function == traits.mpi_call && model::contains(frame.module.path, ".so") &&
               model::library_of(frame.module.path) == Library::own;
      });
  if (only_a_tool) traits.mpi_call.clear();
  traits.clear_of_mpi = stack.complete && traits.mpi_call.empty() && !traits.in_mpi_library &&
                        !model::has_frame(stack, Library::recorder);
  traits.idle_loop = model::in_runtime_idle_loop(stack);
  traits.breaks_off = !stack.complete;
  const auto inner = std::find_if(stack.frames.begin(), stack.frames.end(), [](const model::Frame& frame) {
    return frame.python || model::library_of(frame.module.path) != Library::system;
  });
  if (inner != stack.frames.end() && !inner->python) {
    const Library library = model::library_of(*inner);
    traits.gpu = library == Library::gpu || inner->place.function.starts_with("nccl");
    traits.pool =
        library == Library::thread_pool &&
        (inner == stack.frames.begin() || model::contains_any(stack.frames[0].place.function, {"yield", "syscall"}));
  }
  read_callback(stack, traits);
  traits.asks_outside =
      traits.mpi_call == "MPI_Wtime" || std::any_of(stack.frames.begin(), inner, [](const model::Frame& frame) {
        return model::contains(frame.module.path, "vdso") ||
               model::contains_any(frame.place.function, {"clock", "time", "access", "stat", "open"});
      });
  if (model::is_one_of(traits.mpi_call, {"MPI_Wtime", "MPI_Comm_rank", "MPI_Comm_size"})) traits.mpi_call.clear();
  traits.runtime_call = model::runtime_call_of(stack);
  traits.rendezvous = model::rendezvous_of(stack);
  traits.role = model::worker_role_of(stack);
  traits.pool_role = model::pool_role_of(stack);
  // A forked worker still has the line on which its parent made the pool.
  if (traits.pool_role.loop != nullptr && traits.own > traits.pool_role.loop)
    traits.own = &*std::ranges::find_if(stack.frames, &model::Frame::python);
  traits.of_the_user = model::has_users_frames(stack);
  traits.of_a_chatterer = model::chatter_of_thread(stack) != model::Chatter::none;
  traits.compiles = model::is_compiling(stack);
  traits.past_its_script = model::is_past_its_script(stack);
  return traits;
}

const model::CallingThread* recorded(const std::optional<model::RankRecord>& state, model::Pid tid) {
  if (!state) return nullptr;
  const auto found =
      std::find_if(state->threads.begin(), state->threads.end(), [&](const auto& thread) { return thread.tid == tid; });
  return found == state->threads.end() ? nullptr : &*found;
}

// One thread, with the traits of each of its samples.
struct Candidate {
  const model::Process& process;
  const model::Thread& thread;
  const std::vector<const StackTraits*>& samples;
  bool runs_alone;  // so that the process's memory motion is its own doing

  template <typename Test>
  size_t count(Test test) const {
    return std::count_if(samples.begin(), samples.end(), [&](const StackTraits* traits) { return test(*traits); });
  }
  template <typename Test>
  bool always(Test test) const {
    return !samples.empty() && count(test) == samples.size();
  }

  bool running() const { return thread.state == RunState::running; }
  bool works() const { return (running() || thread.cpu > 0.2) && runs_alone && changes_data(process); }

  Activity within_mpi(std::string_view call) const {
    const WaitKind kind = thread.wait->kind;
    if (kind == WaitKind::file || kind == WaitKind::file_lock ||
        (kind == WaitKind::page_fault && (thread.wait->mount || thread.settled)))
      return Activity::waiting;
    if (call.starts_with("MPI_Init") || call == "MPI_Session_init") return Activity::starting;
    if (always([](const auto& traits) { return traits.gpu; })) return Activity::on_gpu;
    if (works() || thread.call_returned) return Activity::computing;
    if (count([](const auto& traits) { return traits.called_back; }) > 0) return outside_mpi();
    return Activity::in_mpi;
  }

  Activity between_polls() const {
    if (works()) return Activity::computing;
    const bool mostly_idle = count([](const auto& traits) { return traits.idle_loop; }) * 2 > samples.size();
    if (mostly_idle && always([](const auto& traits) { return traits.idle_loop || traits.breaks_off; }))
      return Activity::runtime_idle;
    return Activity::polling;
  }

  Activity outside_mpi() const {
    if (always([](const auto& traits) { return traits.gpu; })) return Activity::on_gpu;
    if (!running()) return thread.cpu > 0.2 && changes_data(process) ? Activity::computing : Activity::waiting;
    if (always([](const auto& traits) { return traits.pool; })) return Activity::in_pool;
    return at_work();
  }

  Activity at_work() const {
    return process.motion && !changes_data(process) && thread.cpu > 0 ? Activity::spinning : Activity::computing;
  }

  std::pair<Activity, std::string_view> classify() const {
    if (thread.state == RunState::stopped || thread.state == RunState::frozen) return {Activity::stopped, ""};
    if (thread.state == RunState::debugged) return {Activity::debugged, ""};
    if (process.identity.launcher) return {Activity::launching, ""};
    if (process.mpi && process.mpi->pulse.phase == model::RankPhase::starting && thread.tid == process.pid) {
      return {within_mpi("MPI_Init"), "MPI_Init"};
    }
    if (const model::CallingThread* now = recorded(process.mpi, thread.tid)) {
      // An error handler that jumps out of MPI leaves its call on record.
      const bool left_it = always([](const auto& traits) { return traits.clear_of_mpi; });
      const model::CallingThread* before = recorded(process.mpi_at_the_last_look(), thread.tid);
      // A flush is a call that can block, but a loop of them only polls.
      const bool keeps_flushing =
          before != nullptr && now->polls != before->polls && now->call.starts_with("MPI_Win_flush");
      if (now->blocked && !left_it && !keeps_flushing) return {within_mpi(now->call), now->call};
      // It may have polled for a while and then got stuck elsewhere; the next look shows that.
      const bool held_up = thread.wait->kind == WaitKind::file || thread.settled;
      if (!held_up && (before != nullptr ? now->polls != before->polls : !now->call.empty()))
        return {between_polls(), now->call};
    }
    // With no recorder, or in a call that it does not cover, the stack tells.
    for (const StackTraits* traits : samples) {
      if (model::is_poll_call(traits->mpi_call) || traits->idle_loop) return {between_polls(), traits->mpi_call};
    }
    if (always([&](const auto& traits) {
          return !traits.mpi_call.empty() && traits.mpi_call == samples[0]->mpi_call &&
                 (traits.in_mpi_library || !process.mpi);
        })) {
      return {within_mpi(samples[0]->mpi_call), samples[0]->mpi_call};
    }
    return in_another_runtime().value_or(std::pair(outside_mpi(), ""));
  }

  std::optional<std::pair<Activity, std::string_view>> in_another_runtime() const {
    const WaitKind kind = thread.wait->kind;
    // Where MPI carries its operations, the recorder knows more.
    if ((process.mpi && process.mpi->pulse.blocked) || kind == WaitKind::file || kind == WaitKind::page_fault)
      return std::nullopt;
    if (always([](const auto& traits) { return traits.rendezvous.has_value(); }))
      return std::pair(Activity::starting, samples[0]->rendezvous->call);
    if (!always([](const auto& traits) { return traits.runtime_call.has_value(); }) ||
        outside_mpi() != Activity::waiting)
      return std::nullopt;
    return std::pair(Activity::in_collective, std::string_view(samples[0]->runtime_call->name));
  }

  // The sample whose place in the user's code comes up most often.
  size_t typical() const {
    size_t best = 0;
    size_t best_count = 0;
    for (size_t index = 0; index < samples.size(); ++index) {
      const model::Frame* own = samples[index]->own;
      const size_t alike =
          count([&](const auto& traits) { return own && traits.own && traits.own->place == own->place; });
      if (alike > best_count) std::tie(best, best_count) = std::pair(index, alike);
    }
    return best;
  }
};

// As a pool's worker, a signal listener, a poller or a collector does between two pieces of work.
bool idles(const ThreadView& thread) {
  if (thread.activity != Activity::waiting) return false;
  const model::Wait& wait = thread.wait();
  if (wait.kind == WaitKind::channel) return model::is_event_loop(wait);
  return wait.kind == WaitKind::timer || wait.kind == WaitKind::signal ||
         (wait.kind == WaitKind::condition && !wait.between_processes);
}

void mark_those_that_serve(std::span<ThreadView> threads) {
  const auto main = std::ranges::find_if(threads, &ThreadView::is_main);
  if (main == threads.end()) return;
  for (ThreadView& thread : threads) {
    const bool of_the_user = thread.traits == nullptr || thread.traits->of_the_user;
    if (thread.is_main()) {
      thread.serves = !of_the_user && thread.traits->of_a_chatterer && !thread.runs();
    } else if (thread.activity == Activity::in_collective && !of_the_user && main->waits_in(WaitKind::condition)) {
      // It carries the operation out for the main thread, as under XLA.
      main->activity = Activity::in_collective;
      main->call = thread.call;
      thread.serves = true;
    } else {
      // The kernel's poller for io_uring has no stack.
      const bool is_known = thread.snapshot->name.starts_with("iou-sqp") ||
                            model::chatter_of_thread(thread.snapshot->name) != model::Chatter::none ||
                            (!of_the_user && thread.traits->of_a_chatterer);
      thread.serves =
          is_known ? thread.snapshot->cpu < 0.3 && !thread.waits_in(WaitKind::file)
                   : idles(thread) &&
                         (!of_the_user || (thread.snapshot->chatters && thread.duty() != model::PoolDuty::runs_a_task));
    }
  }
}

}  // namespace

bool changes_data(const model::Process& process) {
  // A loop that only counts, or an interpreter that only shuffles references, changes a handful of blocks.
  const auto& motion = process.motion;
  return motion && (motion->changed >= 48 || (motion->changed >= 12 && motion->changed * 50 >= motion->sampled));
}

bool is_in_the_users_python(const model::Process& process) {
  return std::ranges::any_of(process.threads, [](const model::Thread& thread) {
    return !thread.samples.empty() && std::ranges::any_of(thread.samples[0]->frames, model::is_users_python);
  });
}

bool only_launches(const model::Process& process) {
  if (process.identity.launcher) return true;
  // Someone's own script or module may have such a name.
  return (model::starts_remotely(process.program) || model::only_runs_a_command(process.program, *process.command)) &&
         !is_in_the_users_python(process);
}

bool waits_for_the_gil(const ThreadView& thread) {
  return thread.waits_in(WaitKind::condition) && thread.stack != nullptr && !thread.snapshot->holds_gil &&
         std::ranges::any_of(thread.process->threads, &model::Thread::holds_gil) &&
         model::has_frame(**thread.stack, {"take_gil", "PyEval_RestoreThread", "PyEval_AcquireThread"});
}

bool awaits_the_end_of_a_thread(const ThreadView& thread) {
  if (!thread.waits_in(model::WaitKind::condition) || thread.stack == nullptr) return false;
  return std::ranges::any_of((*thread.stack)->frames, [](const model::Frame& frame) {
    const model::Place& place = frame.place;
    return frame.python ? ((place.file.ends_with("/threading.py") || place.file.ends_with("/queue.py")) &&
                           model::is_one_of(place.function, {"join", "_shutdown"})) ||
                              place.file.ends_with("/concurrent/futures/_base.py")
                        : model::contains(place.function, "future");
  });
}

bool waits_for_an_openmp_mutex(const ThreadView& thread) {
  return thread.waits_in(WaitKind::condition) && thread.wait().on_minus_one && thread.traits != nullptr &&
         thread.traits->pool;
}

bool awaits_a_notification(const ThreadView& thread) {
  if (!thread.waits_in(model::WaitKind::condition) || thread.stack == nullptr) return false;
  const auto& frames = (*thread.stack)->frames;
  const auto python = std::ranges::find_if(frames, &model::Frame::python);
  // Interpreters and runtimes build their locks from condition variables.
  if (python != frames.end()) return python->place.function == "wait" && python->place.file.ends_with("/threading.py");
  const auto caller = std::ranges::find_if(
      frames, [](const model::Frame& frame) { return model::library_of(frame) != Library::system; });
  return caller != frames.end() && model::library_of(*caller) == Library::own &&
         model::has_frame(**thread.stack, {"pthread_cond_wait"});
}

const StackTraits& ThreadClassifier::traits_of(const model::Shared<model::Stack>& stack) {
  const auto known = traits_.find(stack.get());
  return known != traits_.end() ? known->second : traits_[stack.get()] = read_traits(*stack);
}

void ThreadClassifier::add(const model::Node& node, const model::Process& process, std::vector<ThreadView>& views) {
  const auto runs_outside_mpi = [&](const model::Thread& thread) {
    const model::CallingThread* calls = recorded(process.mpi, thread.tid);
    return thread.state == RunState::running && !thread.helper && (calls == nullptr || !calls->blocked);
  };
  const auto runners = std::count_if(process.threads.begin(), process.threads.end(), runs_outside_mpi);

  thread_local std::vector<const StackTraits*> samples;
  const size_t first = views.size();
  Activity in_the_pool = Activity::computing;
  for (const model::Thread& thread : process.threads) {
    if (thread.helper) continue;
    samples.clear();
    for (const auto& sample : thread.samples) samples.push_back(&traits_of(sample));
    const Candidate candidate{process, thread, samples, runners == 0 || (runners == 1 && runs_outside_mpi(thread))};
    ThreadView& view = views.emplace_back(ThreadView{&node, &process, &thread, process.identity.rank});
    std::tie(view.activity, view.call) = candidate.classify();
    if (view.call != last_call_) last_call_ = view.call;
    view.call = last_call_;
    if (view.activity == Activity::in_pool) in_the_pool = candidate.at_work();
    const model::CallingThread* calls = recorded(process.mpi, thread.tid);
    view.recorded = calls != nullptr && calls->blocked;
    if (samples.empty()) continue;
    view.in_foreign_code = candidate.count([](const auto& traits) { return traits.in_foreign_code; }) > 0;
    const size_t typical = candidate.typical();
    view.stack = &thread.samples[typical];
    view.own = view.activity == Activity::runtime_idle ? nullptr : samples[typical]->own;
    view.traits = samples[typical];
    view.asks_outside = candidate.count([](const auto& traits) { return traits.asks_outside; }) * 2 >= samples.size();
  }
  if (views.size() > first + 1 ||
      (views.size() > first && views[first].traits != nullptr && views[first].traits->of_a_chatterer))
    mark_those_that_serve({views.begin() + first, views.end()});
  for (ThreadView& view : std::span(views).subspan(first)) {
    const bool stands_by = view.duty() == model::PoolDuty::awaits_work || view.duty() == model::PoolDuty::manages;
    view.serves |= stands_by && view.activity == Activity::waiting;
  }
  // A team that is all inside its runtime waits for nobody: its steps are only short.
  const std::span team(views.begin() + first, views.end());
  if (!process.forked &&
      std::ranges::all_of(team, [](const ThreadView& view) { return view.activity == Activity::in_pool; })) {
    for (ThreadView& view : team) view.activity = in_the_pool;
  }
}

}  // namespace hangdog::judge
