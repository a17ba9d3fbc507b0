#include "probe/torch/process.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "probe/proc.hpp"
#include "probe/torch/flight_recorder.hpp"
#include "sys/file.hpp"

namespace hangdog::probe::torch {
namespace {

constexpr const char* default_group = "0";

// The registry is a std::map from each group's name to its ProcessGroup.
constexpr uint64_t root_of_map = 16;
struct RegistryNode {
  uint64_t colour;
  Remote parent, left, right;
  char name[32];
  Remote group;
};

struct GroupObject {
  uint64_t table_of_methods;
  uint64_t references;
  uint64_t store;
  Membership membership;
};

}  // namespace

Backends find_backends(model::Pid pid) {
  Backends backends;
  for (const model::Pid tid : list_threads(pid)) {
    const std::string name = sys::read_file(proc_path(pid, tid, "comm")).value_or("");
    backends.gloo |= name.starts_with("pt_gloo");
    backends.nccl |= name.starts_with("pt_nccl");
    backends.guessed |= name.starts_with("pt_main_thread");
  }
  backends.guessed &= !backends.gloo && !backends.nccl;
  return backends;
}

std::optional<Process> Process::open(model::Pid pid, Backends backends, SymbolCache& symbols) {
  Process process;
  process.pid_ = pid;
  process.backends_ = backends;
  for (const Mapping& mapping : read_memory_map(pid)) {
    const std::string_view name = model::base_name(mapping.path);
    const bool of_nccl = backends.nccl && model::starts_with_any(name, {"libtorch_cuda.so", "libtorch_hip.so"});
    if (mapping.offset != 0 || !(of_nccl || name.starts_with("libtorch_cpu.so"))) continue;
    const auto found = symbols.find(pid, mapping);
    if (!found) return std::nullopt;
    if (found->registry != 0 && !process.registry_) process.registry_ = mapping.start + found->registry;
    if (found->flight_recorder != 0 && (of_nccl || backends.gloo))
      process.flight_recorders_.try_emplace(of_nccl ? "nccl" : "gloo", mapping.start + found->flight_recorder);
  }
  return process;
}

std::map<std::string, Membership> Process::groups() const {
  constexpr int most_nodes = 4096;
  constexpr int32_t largest_group = 1 << 20;
  std::map<std::string, Membership> groups;
  std::vector<Remote> nodes{registry_ ? read_value<Remote>(pid_, *registry_ + root_of_map).value_or(Remote{})
                                      : Remote{}};
  for (int left = most_nodes; left > 0 && !nodes.empty(); --left) {
    const Remote address = nodes.back();
    nodes.pop_back();
    const auto node = address == Remote{} ? std::nullopt : read_value<RegistryNode>(pid_, address);
    if (!node) continue;
    nodes.insert(nodes.end(), {node->left, node->right});
    const auto name = read_string(pid_, address + offsetof(RegistryNode, name));
    const Membership own = read_value<GroupObject>(pid_, node->group).value_or(GroupObject{}).membership;
    if (name && own.rank >= 0 && own.rank < own.size && own.size <= largest_group) groups[*name] = own;
  }
  return groups;
}

std::optional<Membership> Process::membership() const {
  const auto all = groups();
  return all.contains(default_group) ? std::optional(all.at(default_group)) : std::nullopt;
}

std::optional<uint64_t> Process::operations() const {
  std::optional<uint64_t> total;
  for (const auto& [backend, instance] : flight_recorders_) {
    if (const auto count = count_entries(pid_, instance)) total = total.value_or(0) + *count;
  }
  return total;
}

model::TorchState Process::state() const {
  const auto memberships = groups();
  const Membership own = memberships.contains(default_group) ? memberships.at(default_group) : Membership{};
  model::TorchState state{own.rank, own.size, backends_.nccl};
  for (const auto& [backend, instance] : flight_recorders_) {
    const auto flight = own.rank < 0 ? std::nullopt : read_flight(pid_, instance);
    if (!flight) continue;
    state.recorded |= backend == "nccl" || !backends_.nccl;
    if (flight->times_out_within) state.times_out_within = flight->times_out_within;
    for (const auto& [name, membership] : memberships) {
      const auto noted = flight->groups.find(name);
      model::ProcessGroup& group = state.groups.emplace_back(
          noted == flight->groups.end() ? model::ProcessGroup{.count_is_exact = !flight->overwritten} : noted->second);
      group.name = (name + "/").append(backend);
      group.size = membership.size;
    }
  }
  return state;
}

}  // namespace hangdog::probe::torch
