#include "model/python_calls.hpp"

#include <algorithm>
#include <functional>
#include <span>

#include "model/calls.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::model {
namespace {

using Frames = std::span<const Frame>;

constexpr std::string_view c10d_file = "/torch/distributed/distributed_c10d.py";
constexpr std::string_view rendezvous_file = "/torch/distributed/rendezvous.py";
constexpr std::string_view ddp_file = "/torch/nn/parallel/distributed.py";
constexpr std::string_view loader_worker_file = "/torch/utils/data/_utils/worker.py";

// Those that the user's innermost line has called.
Frames beneath_the_user(const Stack& stack) {
  return {stack.frames.begin(), std::ranges::find_if(stack.frames, is_users_python)};
}

// The outermost of them.
const Frame* find_frame(Frames frames, std::string_view file, const std::vector<std::string_view>& functions) {
  const auto found = std::find_if(frames.rbegin(), frames.rend(), [&](const Frame& frame) {
    return frame.python && frame.place.file.ends_with(file) && is_among(frame.place.function, functions);
  });
  return found == frames.rend() ? nullptr : &*found;
}

bool has_native(Frames frames, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(
      frames, [&](const Frame& frame) { return !frame.python && starts_with_any(frame.place.function, prefixes); });
}

std::string value_in(const Frame* frame, const std::string& variable) {
  if (frame == nullptr) return "";
  const auto found = frame->values.find(variable);
  return found == frame->values.end() ? "" : found->second;
}

std::optional<int32_t> number_in(const Frame* frame, const std::string& variable) {
  return to_number<int32_t>(value_in(frame, variable));
}

std::optional<RuntimeCall> torch_call_in(Frames frames) {
  const auto made = std::find_if(frames.rbegin(), frames.rend(), [](const Frame& frame) {
    return frame.python && frame.place.file.ends_with(c10d_file) &&
           kind_of_call(frame.place.function) != CallKind::other;
  });
  const bool in_c10d = has_native(frames, {"c10d::", "gloo::"});
  if (has_native(frames, {"c10d::Reducer::finalize_backward"}))
    return RuntimeCall{.name = "DDP's all_reduce in backward()", .in_step = true};
  if (made != frames.rend()) {
    return RuntimeCall{.name = made->place.function,

                       .peer = number_in(&*made, "src").value_or(number_in(&*made, "dst").value_or(-1))};
  }
  if (!in_c10d) return std::nullopt;
  if (find_frame(frames, ddp_file, {"__init__"}) != nullptr) return RuntimeCall{.name = "DDP's set-up"};
  if (find_frame(frames, ddp_file, {"forward"}) != nullptr)
    return RuntimeCall{.name = "DDP's broadcast in forward()", .in_step = true};
  // A wait for a key of the store may be for anything.
  if (has_native(frames, {"c10d::TCPStore", "c10d::FileStore"})) return std::nullopt;
  return RuntimeCall{.name = std::string(unnamed_collective)};
}

}  // namespace

std::string_view name_of(Runtime runtime) {
  constexpr std::string_view names[] = {"mpi", "torch", "jax"};
  return names[static_cast<size_t>(runtime)];
}

std::vector<std::string_view> variables_wanted_in(const Place& function) {
  struct Row {
    std::string_view file;
    std::string_view function;
    std::vector<std::string_view> variables;
  };
  static const Row rows[] = {
      {c10d_file, "init_process_group", {"rank", "world_size"}},
      {c10d_file, "send", {"dst"}},
      {c10d_file, "send_object_list", {"dst"}},
      {c10d_file, "recv", {"src"}},
      {c10d_file, "recv_object_list", {"src"}},
      {rendezvous_file, "_create_c10d_store", {"hostname", "port", "rank", "world_size"}},
      {loader_worker_file, "_worker_loop", {"worker_id"}},
  };
  const auto* row = std::ranges::find_if(
      rows, [&](const Row& row) { return function.function == row.function && function.file.ends_with(row.file); });
  return row == std::end(rows) ? std::vector<std::string_view>() : row->variables;
}

std::optional<RuntimeCall> runtime_call_of(const Stack& stack) {
  const Frames frames = beneath_the_user(stack);
  if (rendezvous_of(stack) || is_past_its_script(stack)) return std::nullopt;
  const auto is_xla_collective = [](const Frame& frame) {
    return contains_any(frame.place.function, {"xla::cpu::GlooCommunicator", "xla::cpu::GlooCollectives"});
  };
  if (std::ranges::any_of(frames, is_xla_collective)) return RuntimeCall{Runtime::jax, std::string(unnamed_collective)};
  // The threads that carry torch.distributed's operations out have no Python frames.
  return std::ranges::any_of(stack.frames, &Frame::python) ? torch_call_in(frames) : std::nullopt;
}

std::optional<Rendezvous> rendezvous_of(const Stack& stack) {
  const Frames frames = beneath_the_user(stack);
  if (find_frame(frames, "/torch/distributed/elastic/agent/server/api.py", {"_rendezvous"}) != nullptr ||
      (find_frame(frames, "/torch/distributed/launcher/api.py", {"launch_agent"}) != nullptr &&
       find_frame(frames, "/c10d_rendezvous_backend.py", {"create_backend"}) != nullptr))
    return Rendezvous{"rendezvous", true};
  const Frame* init = find_frame(frames, c10d_file, {"init_process_group"});
  if (init == nullptr) return std::nullopt;
  const Frame* store = find_frame(frames, rendezvous_file, {"_create_c10d_store"});
  const Frame* told = store != nullptr ? store : init;
  return Rendezvous{"init_process_group", false, number_in(told, "rank").value_or(-1),
                    number_in(told, "world_size").value_or(0),
                    store == nullptr ? "" : value_in(store, "hostname") + ":" + value_in(store, "port")};
}

bool is_past_its_script(const Stack& stack) {
  const Frames frames = beneath_the_user(stack);
  const auto outermost = std::find_if(stack.frames.rbegin(), stack.frames.rend(), std::mem_fn(&Frame::python));
  return (outermost != stack.frames.rend() && outermost->place.function == "_shutdown") ||
         find_frame(frames, "/threading.py", {"_shutdown"}) != nullptr ||
         find_frame(frames, "/multiprocessing/util.py", {"_exit_function"}) != nullptr ||
         find_frame(frames, c10d_file, {"destroy_process_group"}) != nullptr;
}

bool is_compiling(const Stack& stack) {
  return std::ranges::any_of(beneath_the_user(stack), [](const Frame& frame) {
    return frame.python &&
           (contains_any(frame.place.file, {"/torch/_inductor/compile_fx.py", "/torch/_dynamo/convert_frame.py",
                                            "/jax/_src/compiler.py", "/numba/core/compiler.py"}));
  });
}

WorkerRole worker_role_of(const Stack& stack) {
  const auto outside_libc =
      std::ranges::find_if(stack.frames, [](const Frame& frame) { return !contains(frame.module.path, "/libc.so"); });
  if (outside_libc != stack.frames.end() && outside_libc->module.path.ends_with("/parallel/libs/parallel.so"))
    return WorkerRole::awaits_its_parent;
  const Frames inner = beneath_the_user(stack);
  if (find_frame(inner, "/torch/utils/data/dataloader.py", {"_get_data"}) != nullptr) return WorkerRole::awaits_a_batch;
  if (const Frame* loop = find_frame(stack.frames, loader_worker_file, {"_worker_loop"})) {
    // An idle worker stands in the standard library. Its outer frames may be its parent's, from before the fork.
    const bool loads = std::any_of(stack.frames.data(), loop, [](const Frame& frame) {
      return is_users_python(frame) || frame.place.file.ends_with("/torch/utils/data/_utils/fetch.py");
    });
    return loads ? WorkerRole::loads_a_batch : WorkerRole::none;
  }
  const bool is_nested = find_frame(inner, "/distributed/client.py", {"gather", "result", "wait", "get"}) != nullptr &&
                         find_frame(stack.frames, "/distributed/threadpoolexecutor.py", {"_worker"}) != nullptr;
  return is_nested ? WorkerRole::task_awaits_a_task : WorkerRole::none;
}

std::optional<int32_t> worker_number_of(const Stack& stack) {
  return number_in(find_frame(stack.frames, loader_worker_file, {"_worker_loop"}), "worker_id");
}

}  // namespace hangdog::model
