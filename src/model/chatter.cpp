#include "model/chatter.hpp"

#include <algorithm>

#include "model/launchers.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::model {
namespace {

// A name that ends in '*' stands for all that begin so. The kernel keeps 15 letters of a thread's.
struct Chatterer {
  Chatter chatter;
  std::vector<std::string_view> programs;
  std::vector<std::string_view> threads;
  std::vector<std::string_view> sources;  // parts of the paths of Python files, in a thread with no frame of the user's
};

const Chatterer* find_chatterer(auto fits) {
  using enum Chatter;
  static const Chatterer table[] = {
      // PyTorch's store and watchdogs
      {housekeeping, {"torch_shm_manager"}, {"pt_tcpstore*", "pt_nccl_watchdg", "pt_nccl_heartbt"}},
      // NCCL's keep-alives
      {housekeeping, {}, {"NCCL RAS", "NCCL Service*"}},
      // A JVM's timers, compilers and collectors
      {housekeeping,
       {},
       {"VM Periodic Tas", "VM Thread", "C1 CompilerThre", "C2 CompilerThre", "G1 *", "GC Thread*", "Service Thread",
        "Monitor Deflati", "Sweeper thread", "JFR *"}},
      // Gloo's carriers
      {messenger, {}, {"pt_gloo*", "gloo_tcp_loop"}},
      // gRPC, which carries the heartbeats of JAX, TensorFlow and Ray
      {messenger,
       {},
       {"event_engine", "grpc*", "timer_manager", "lifeguard", "default-executo", "tf_Coordination*",
        "tf_ErrorPolling*"}},
      // Dask's profiler and its watch over processes; then its event loops, but not the threads that run tasks
      {housekeeping,
       {},
       {},
       {"/distributed/profile.py", "/distributed/process.py:_watch_", "/distributed/process.py:monitor_parent",
        "/distributed/nanny.py:watch_stop_q"}},
      {messenger, {}, {}, {"/distributed/utils.py:run_loop", "/distributed/nanny.py:_run", "/distributed/cli/"}},
      // What multiprocessing keeps to tidy up after it
      {housekeeping, {}, {}, {"/multiprocessing/resource_tracker.py:main"}},
      // Experiment trackers
      {messenger,
       {"wandb-core", "wandb-service*", "gpu_stats", "wandb-xpu"},
       {},
       {"/wandb/sdk/", "/tensorboard/summary/writer/", "/tensorboardX/", "/mlflow/system_metrics/",
        "/mlflow/utils/async_logging/", "/comet_ml/", "/neptune/internal/", "/clearml/utilities/",
        "/clearml/backend_interface/", "/aim/ext/", "/codecarbon/"}},
      // Progress bars that redraw themselves
      {messenger,
       {},
       {},
       {"/tqdm/_monitor.py", "/rich/live.py", "/dask/diagnostics/progress.py", "/alive_progress/", "/halo/",
        "/yaspin/"}},
  };
  const auto* found = std::ranges::find_if(table, fits);
  return found == std::end(table) ? nullptr : found;
}

Chatter chatter_where(auto fits) {
  const Chatterer* row = find_chatterer(fits);
  return row == nullptr ? Chatter::none : row->chatter;
}

}  // namespace

Chatter chatter_of_program(std::string_view program, const std::vector<std::string>& command) {
  if (starts_torch_ranks(program, command)) return Chatter::housekeeping;
  return chatter_where([&](const Chatterer& row) { return is_among(program, row.programs); });
}

Chatter chatter_of_thread(std::string_view name) {
  return chatter_where([&](const Chatterer& row) { return is_among(name, row.threads); });
}

Chatter chatter_of_thread(const Stack& stack) {
  const std::vector<Frame>& frames = stack.python.empty() ? stack.frames : stack.python;
  if (std::ranges::any_of(frames, is_users_python)) return Chatter::none;
  return chatter_where([&](const Chatterer& row) {
    return std::ranges::any_of(frames, [&](const Frame& frame) {
      const std::string source = frame.place.file + ":" + frame.place.function;
      return frame.python && std::ranges::any_of(row.sources, [&](auto part) { return contains(source, part); });
    });
  });
}

bool may_run_an_event_loop(const std::vector<std::string>& command) {
  return std::ranges::any_of(command, [](const std::string& word) {
    return contains_any(word, {"spawn_main", "dask", "distributed.cli"});
  });
}

}  // namespace hangdog::model
