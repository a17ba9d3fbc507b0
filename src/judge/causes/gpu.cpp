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

bool waits_for_a_gpu(const Actor& actor) {
  return actor.activity == Activity::on_gpu ||
         (actor.waits_in(model::WaitKind::device) &&
          model::starts_with_any(actor.wait().path, {"/dev/nvidia", "/dev/kfd", "/dev/dri/"}));
}

bool uses(const Actor& actor, const model::Gpu& gpu) { return is_user_of(*actor.process, gpu); }

std::vector<const model::Gpu*> gpus_of(const Actor& actor) {
  std::vector<const model::Gpu*> gpus;
  for (const model::Gpu& gpu : actor.node->hardware.gpus) {
    if (uses(actor, gpu)) gpus.push_back(&gpu);
  }
  return gpus;
}

struct Casualty {
  const model::Node* node;
  const model::Gpu* gpu;
  std::string failure;
  Actors users;
  bool certain = false;  // that it is this device which they wait for
};

Casualty find_users(const Scene& scene, const model::Node& node, const model::Gpu& gpu, model::Seconds within) {
  Casualty casualty{&node, &gpu, failure_of(gpu, within)};
  if (casualty.failure.empty()) return casualty;
  const Actors here = Scene::select(scene.cast, [&](const Actor& actor) { return actor.node == &node; });
  casualty.users = Scene::select(here, [&](const Actor& actor) { return uses(actor, gpu) && waits_for_a_gpu(actor); });
  // MPI itself may be what waits for the device.
  if (casualty.users.empty()) {
    casualty.users =
        Scene::select(here, [&](const Actor& actor) { return uses(actor, gpu) && actor.activity == Activity::in_mpi; });
  }
  casualty.certain = !casualty.users.empty();
  if (casualty.certain) return casualty;
  // A lost device names no users. Those that wait for a GPU and are on no other must be them.
  casualty.users =
      Scene::select(here, [](const Actor& actor) { return waits_for_a_gpu(actor) && gpus_of(actor).empty(); });
  casualty.certain = std::none_of(node.hardware.gpus.begin(), node.hardware.gpus.end(), [&](const auto& other) {
    return failure_of(other, within).empty() && has_unnamed_users(node, other);
  });
  return casualty;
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
bool add_sharers(const Scene& scene, const model::Node& node, const model::Gpu& gpu, model::Finding& finding) {
  const model::RankSet ranks = culprits_of(Scene::select(scene.cast, [&](const Actor& actor) {
                                 return actor.node == &node && uses(actor, gpu);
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

bool is_on_spinning_gpus(const Actor& actor) {
  const auto gpus = gpus_of(actor);
  return !gpus.empty() && std::all_of(gpus.begin(), gpus.end(), [](const auto* gpu) { return only_spins(*gpu); });
}

void describe_gpus(const Scene& scene, const Actors& waiters, model::Finding& finding) {
  std::set<const model::Gpu*> told;
  bool shared = false;
  for (const Actor* actor : waiters) {
    const model::Node& node = *actor->node;
    if (!node.hardware.gpu_driver_fault.empty() && finding.culprits.devices.size() < most_gpus_told &&
        (finding.culprits.devices.empty() || finding.culprits.devices.back() != "the GPU driver on " + node.host)) {
      finding.culprits.devices.push_back("the GPU driver on " + node.host);
      finding.facts.push_back(fmt::format("The GPU driver on {} {}.", node.host, node.hardware.gpu_driver_fault));
    }
    for (const model::Gpu* gpu : gpus_of(*actor)) {
      const bool damaged = gpu->new_uncorrected_errors > 0;
      if ((told.size() >= most_gpus_told && !damaged) || !told.insert(gpu).second) continue;
      add_load(node, *gpu, finding);
      add_errors(node, *gpu, finding);
      shared |= add_sharers(scene, node, *gpu, finding);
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

std::optional<Diagnosis> failed_gpu(const Scene& scene) {
  const model::Seconds within = age_of_telling_faults(scene.pace);
  std::vector<Casualty> casualties;
  Actors users;
  for (const model::Node& node : scene.evidence.nodes) {
    for (const model::Gpu& gpu : node.hardware.gpus) {
      Casualty casualty = find_users(scene, node, gpu, within);
      users.insert(users.end(), casualty.users.begin(), casualty.users.end());
      if (!casualty.users.empty()) casualties.push_back(std::move(casualty));
    }
  }
  if (casualties.empty()) return std::nullopt;

  const Casualty& first = casualties[0];
  Diagnosis diagnosis =
      blame(users, model::Cause::gpu,
            fmt::format("GPU {} on node {} {}, and {} {} for {}.", first.gpu->index, first.node->host, first.failure,
                        who(first.users), verb(first.users, "waits", "wait"), first.certain ? "it" : "a GPU there"));
  model::Finding& finding = diagnosis.finding;
  for (const Casualty& casualty : casualties) {
    finding.culprits.devices.push_back(fmt::format("GPU {} on {}", casualty.gpu->index, casualty.node->host));
    // One that waits in MPI may be waiting for a rank that can still come.
    if (casualty.certain && waits_for_a_gpu(*casualty.users[0]))
      diagnosis.broken.insert(diagnosis.broken.end(), casualty.users.begin(), casualty.users.end());
    if (finding.culprits.devices.size() > most_gpus_told) continue;
    finding.facts.push_back(fmt::format("The driver on {} says that {} {}.", casualty.node->host,
                                        full_name(*casualty.gpu), casualty.failure));
    add_errors(*casualty.node, *casualty.gpu, finding);
  }
  finding.advice.push_back(fmt::format(
      "This is a fault of the hardware, not of your program. Run again without that node (sbatch --exclude={}), and "
      "tell the administrators.",
      model::shell_quoted(model::compress_hosts(finding.culprits.hosts))));
  return diagnosis;
}

std::optional<Diagnosis> waiting_for_gpu(const Scene& scene) {
  Actors waiters = scene.roots_that(waits_for_a_gpu);
  if (waiters.empty()) return std::nullopt;
  // A kernel that only spins waits for another rank, as NCCL's do, so the chain ends at whoever does something else.
  const Actors others = Scene::select(waiters, [](const Actor& actor) { return !is_on_spinning_gpus(actor); });
  const bool all_spin = others.empty();
  std::set<const model::Process*> waiting;
  for (const Actor* actor : waiters) waiting.insert(actor->process);
  if (all_spin && std::any_of(scene.roots.begin(), scene.roots.end(), [&](const Actor* root) {
        return root->rank() >= 0 && root->is_main() && !waiting.contains(root->process);
      })) {
    return std::nullopt;
  }
  if (!all_spin) waiters = others;

  Diagnosis diagnosis =
      blame(waiters, model::Cause::gpu,
            fmt::format("{}{} {} for a GPU{}{}.", subject(waiters), on_hosts(scene, waiters),
                        verb(waiters, "waits", "wait"), in_place(*waiters[0]),
                        all_spin ? ", which looks busy but seems only to wait" : "; its kernel may only be long"));
  model::Finding& finding = diagnosis.finding;
  if (all_spin) {
    finding.facts.emplace_back(
        "Full use at low power is what a GPU shows while it waits, most often for another GPU. nvidia-smi calls that "
        "100% too.");
  }
  describe_gpus(scene, waiters, finding);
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
