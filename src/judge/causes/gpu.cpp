// A device that has failed, and a wait for one that may only be long.
#include <set>

#include "judge/causes.hpp"
#include "judge/devices.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

constexpr size_t most_gpus_told = 3;

bool waits_for_a_gpu(const ThreadView& thread) {
  return thread.activity == Activity::on_gpu ||
         (thread.waits_in(model::WaitKind::device) &&
          model::starts_with_any(thread.wait().path, {"/dev/nvidia", "/dev/kfd", "/dev/dri/"}));
}

bool uses(const ThreadView& thread, const model::Gpu& gpu) { return is_user_of(*thread.process, gpu); }

std::vector<const model::Gpu*> gpus_of(const ThreadView& thread) {
  std::vector<const model::Gpu*> gpus;
  for (const model::Gpu& gpu : thread.node->hardware.gpus) {
    if (uses(thread, gpu)) gpus.push_back(&gpu);
  }
  return gpus;
}

struct FailedGpu {
  const model::Node* node;
  const model::Gpu* gpu;
  std::optional<Observation> failure;
  Threads users;
  bool certain = false;  // that it is this device which they wait for
};

FailedGpu find_users(const PartView& part, const model::Node& node, const model::Gpu& gpu, model::Seconds within) {
  FailedGpu failed{&node, &gpu, failure_of(gpu, within)};
  if (!failed.failure) return failed;
  const Threads here = PartView::select(part.threads, [&](const ThreadView& thread) { return thread.node == &node; });
  failed.users =
      PartView::select(here, [&](const ThreadView& thread) { return uses(thread, gpu) && waits_for_a_gpu(thread); });
  // MPI itself may be what waits for the device.
  if (failed.users.empty()) {
    failed.users = PartView::select(
        here, [&](const ThreadView& thread) { return uses(thread, gpu) && thread.activity == Activity::in_mpi; });
  }
  failed.certain = !failed.users.empty();
  if (failed.certain) return failed;
  // A lost device names no users. Those that wait for a GPU and are on no other must be them.
  failed.users = PartView::select(
      here, [](const ThreadView& thread) { return waits_for_a_gpu(thread) && gpus_of(thread).empty(); });
  failed.certain = std::none_of(node.hardware.gpus.begin(), node.hardware.gpus.end(), [&](const auto& other) {
    return !failure_of(other, within) && has_unnamed_users(node, other);
  });
  return failed;
}

void add_errors(const model::Node& node, const model::Gpu& gpu, model::Finding& finding) {
  if (const auto errors = errors_of(gpu); !errors.empty())
    finding.add({"gpu-errors", {{"index", gpu.index}, {"host", node.host}, {"errors", errors}}});
}

void add_load(const model::Node& node, const model::Gpu& gpu, model::Finding& finding) {
  if (!gpu.use) return;
  const auto bytes = [](const std::optional<uint64_t>& count) {
    return only_if(count.has_value(), Bytes{count.value_or(0)});
  };
  finding.add({"gpu-load",
               {{"gpu", identity_of(gpu)},
                {"host", node.host},
                {"percent", *gpu.use},
                {"watts", gpu.watts},
                {"watts_limit", gpu.watts_limit},
                {"memory_used", bytes(gpu.memory_used)},
                {"memory_total", bytes(gpu.memory_total)}}});
}

// True if there are several.
bool add_sharers(const PartView& part, const model::Node& node, const model::Gpu& gpu, model::Finding& finding) {
  const model::RankSet ranks = culprits_of(PartView::select(part.threads, [&](const ThreadView& thread) {
                                 return thread.node == &node && uses(thread, gpu);
                               })).ranks;
  if (ranks.size() < 2) return false;
  const auto& all = node.hardware.gpus;
  const auto unused =
      std::count_if(all.begin(), all.end(), [](const auto& other) { return other.pids && other.pids->empty(); });
  finding.add({"ranks-share-gpu",
               {{"ranks", ranks}, {"index", gpu.index}, {"host", node.host}, {"unused", only_if(unused > 0, unused)}}});
  return true;
}

bool is_on_spinning_gpus(const ThreadView& thread) {
  const auto gpus = gpus_of(thread);
  return !gpus.empty() && std::all_of(gpus.begin(), gpus.end(), [](const auto* gpu) { return only_spins(*gpu); });
}

void describe_gpus(const PartView& part, const Threads& waiters, model::Finding& finding) {
  std::set<const model::Gpu*> told;
  bool shared = false;
  for (const ThreadView* thread : waiters) {
    const model::Node& node = *thread->node;
    if (!node.hardware.gpu_driver_fault.empty() && finding.culprits.devices.size() < most_gpus_told &&
        (finding.culprits.devices.empty() || finding.culprits.devices.back() != model::name_of_gpu_driver(node.host))) {
      finding.culprits.devices.push_back(model::name_of_gpu_driver(node.host));
      finding.add({"gpu-driver-fault", {{"host", node.host}, {"fault", node.hardware.gpu_driver_fault}}});
    }
    for (const model::Gpu* gpu : gpus_of(*thread)) {
      const bool damaged = gpu->new_uncorrected_errors > 0;
      if ((told.size() >= most_gpus_told && !damaged) || !told.insert(gpu).second) continue;
      add_load(node, *gpu, finding);
      add_errors(node, *gpu, finding);
      shared |= add_sharers(part, node, *gpu, finding);
      if (damaged) finding.culprits.devices.push_back(model::device_name(*gpu, node.host));
    }
  }
  if (shared) finding.add({"gpu-sharing-suspected"});
}

}  // namespace

std::optional<Diagnosis> failed_gpu(const PartView& part) {
  const model::Seconds within = age_of_telling_faults(part.pace);
  std::vector<FailedGpu> failures;
  Threads users;
  for (const model::Node& node : part.evidence.nodes) {
    for (const model::Gpu& gpu : node.hardware.gpus) {
      FailedGpu failed = find_users(part, node, gpu, within);
      users.insert(users.end(), failed.users.begin(), failed.users.end());
      if (!failed.users.empty()) failures.push_back(std::move(failed));
    }
  }
  if (failures.empty()) return std::nullopt;

  const FailedGpu& first = failures[0];
  Diagnosis diagnosis = blame(users, model::Cause::gpu,
                              {"gpu-failed",
                               {{"index", first.gpu->index},
                                {"host", first.node->host},
                                {"failure", first.failure},
                                {"who", who(first.users)},
                                {"certain", first.certain}}});
  model::Finding& finding = diagnosis.finding;
  for (const FailedGpu& failed : failures) {
    finding.culprits.devices.push_back(model::device_name(*failed.gpu, failed.node->host));
    // One that waits in MPI may be waiting for a rank that can still come.
    if (failed.certain && waits_for_a_gpu(*failed.users[0]))
      diagnosis.broken.insert(diagnosis.broken.end(), failed.users.begin(), failed.users.end());
    if (finding.culprits.devices.size() > most_gpus_told) continue;
    finding.add({"driver-tells-of-failure",
                 {{"host", failed.node->host}, {"gpu", identity_of(*failed.gpu)}, {"failure", failed.failure}}});
    add_errors(*failed.node, *failed.gpu, finding);
  }
  finding.add({"hardware-at-fault", {{"hosts", Hosts{finding.culprits.hosts}}}});
  return diagnosis;
}

std::optional<Diagnosis> waiting_for_gpu(const PartView& part) {
  Threads waiters = part.roots_that(waits_for_a_gpu);
  if (waiters.empty()) return std::nullopt;
  // A kernel that only spins waits for another rank, as NCCL's do, so the chain ends at whoever does something else.
  const Threads others =
      PartView::select(waiters, [](const ThreadView& thread) { return !is_on_spinning_gpus(thread); });
  const bool all_spin = others.empty();
  std::set<const model::Process*> waiting;
  for (const ThreadView* thread : waiters) waiting.insert(thread->process);
  if (all_spin && std::any_of(part.roots.begin(), part.roots.end(), [&](const ThreadView* root) {
        return root->rank() >= 0 && root->is_main() && !waiting.contains(root->process);
      })) {
    return std::nullopt;
  }
  if (!all_spin) waiters = others;

  Diagnosis diagnosis =
      blame(waiters, model::Cause::gpu,
            {"waiting-for-gpu",
             {{"who", who_and_where(part, waiters)}, {"where", place_of(*waiters[0])}, {"spins", all_spin}}});
  model::Finding& finding = diagnosis.finding;
  if (all_spin) finding.add({"gpu-only-spins"});
  describe_gpus(part, waiters, finding);
  if (!finding.culprits.devices.empty()) finding.add({"devices-suspected", {{"devices", finding.culprits.devices}}});
  finding.add(all_spin ? Observation{"gpu-communication-suspected"} : Observation{"kernel-may-be-long"});
  return diagnosis;
}

}  // namespace hangdog::judge
