// A device that has failed, and a wait for one that may only be long.
#include <fmt/core.h>

#include <set>

#include "judge/causes.hpp"
#include "judge/devices.hpp"
#include "judge/naming.hpp"
#include "model/host_list.hpp"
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
  std::string failure;
  Threads users;
  bool certain = false;  // that it is this device which they wait for
};

FailedGpu find_users(const PartView& part, const model::Node& node, const model::Gpu& gpu, model::Seconds within) {
  FailedGpu failed{&node, &gpu, failure_of(gpu, within)};
  if (failed.failure.empty()) return failed;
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
    return failure_of(other, within).empty() && has_unnamed_users(node, other);
  });
  return failed;
}

void add_errors(const model::Node& node, const model::Gpu& gpu, model::Finding& finding) {
  if (const auto errors = errors_of(gpu); !errors.empty())
    finding.facts.push_back(fmt::format("GPU {} on {} has had {}.", gpu.index, node.host, model::listed(errors)));
}

void add_load(const model::Node& node, const model::Gpu& gpu, model::Finding& finding) {
  if (!gpu.use) return;
  std::string load = fmt::format("{} on {} shows {}% use", full_name(gpu), node.host, *gpu.use);
  if (gpu.watts && gpu.watts_limit) load += fmt::format(" at {} W of {} W", *gpu.watts, *gpu.watts_limit);
  if (gpu.memory_used && gpu.memory_total) {
    load += fmt::format(", with {} of its {} taken", model::spoken_bytes(*gpu.memory_used),
                        model::spoken_bytes(*gpu.memory_total));
  }
  finding.facts.push_back(load + ".");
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
  finding.facts.push_back(fmt::format("{} share GPU {} on {}{}.", model::capitalised(ranks.named()), gpu.index,
                                      node.host,
                                      unused > 0 ? ", which has " + model::counted(unused, "unused GPU") : ""));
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
        (finding.culprits.devices.empty() || finding.culprits.devices.back() != "the GPU driver on " + node.host)) {
      finding.culprits.devices.push_back("the GPU driver on " + node.host);
      finding.facts.push_back(fmt::format("The GPU driver on {} {}.", node.host, node.hardware.gpu_driver_fault));
    }
    for (const model::Gpu* gpu : gpus_of(*thread)) {
      const bool damaged = gpu->new_uncorrected_errors > 0;
      if ((told.size() >= most_gpus_told && !damaged) || !told.insert(gpu).second) continue;
      add_load(node, *gpu, finding);
      add_errors(node, *gpu, finding);
      shared |= add_sharers(part, node, *gpu, finding);
      if (damaged) finding.culprits.devices.push_back(fmt::format("GPU {} on {}", gpu->index, node.host));
    }
  }
  if (shared) {
    finding.advice.emplace_back(
        "Unless the ranks are meant to share, give each its own GPU (srun --gpus-per-task=1). Ranks on one device can "
        "wait for each other for ever.");
  }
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
  Diagnosis diagnosis =
      blame(users, model::Cause::gpu,
            fmt::format("GPU {} on node {} {}, and {} {} for {}.", first.gpu->index, first.node->host, first.failure,
                        who(first.users), verb(first.users, "waits", "wait"), first.certain ? "it" : "a GPU there"));
  model::Finding& finding = diagnosis.finding;
  for (const FailedGpu& failed : failures) {
    finding.culprits.devices.push_back(fmt::format("GPU {} on {}", failed.gpu->index, failed.node->host));
    // One that waits in MPI may be waiting for a rank that can still come.
    if (failed.certain && waits_for_a_gpu(*failed.users[0]))
      diagnosis.broken.insert(diagnosis.broken.end(), failed.users.begin(), failed.users.end());
    if (finding.culprits.devices.size() > most_gpus_told) continue;
    finding.facts.push_back(
        fmt::format("The driver on {} says that {} {}.", failed.node->host, full_name(*failed.gpu), failed.failure));
    add_errors(*failed.node, *failed.gpu, finding);
  }
  finding.advice.push_back(fmt::format(
      "This is a fault of the hardware, not of your program. Run again without that node (sbatch --exclude={}), and "
      "tell the administrators.",
      model::shell_quoted(model::compress_hosts(finding.culprits.hosts))));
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
            fmt::format("{}{} {} for a GPU{}{}.", subject(waiters), on_hosts(part, waiters),
                        verb(waiters, "waits", "wait"), in_place(*waiters[0]),
                        all_spin ? ", which looks busy but seems only to wait" : "; its kernel may only be long"));
  model::Finding& finding = diagnosis.finding;
  if (all_spin) {
    finding.facts.emplace_back(
        "Full use at low power is what a GPU shows while it waits, most often for another GPU. nvidia-smi calls that "
        "100% too.");
  }
  describe_gpus(part, waiters, finding);
  if (!finding.culprits.devices.empty()) {
    finding.advice.push_back(fmt::format("Suspect {}: run `hangdog check`, and tell the administrators.",
                                         model::listed(finding.culprits.devices)));
  }
  finding.advice.emplace_back(
      all_spin ? "Check that every rank makes the same GPU communication calls in the same order. With NCCL, run again "
                 "with NCCL_DEBUG=INFO; if NCCL_P2P_DISABLE=1 cures it, the GPUs cannot reach each other, which is for "
                 "the administrators."
               : "A long kernel and an endless one look the same from outside. If no step of yours takes this long, "
                 "say so with --max-silence.");
  return diagnosis;
}

}  // namespace hangdog::judge
