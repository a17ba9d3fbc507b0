#include "judge/speed/reasons.hpp"

#include "judge/speed/crowding.hpp"

namespace hangdog::judge::speed {
namespace {

using model::Hindrance;

// Shares of a worker's time.
constexpr double noticeable = 0.25;
constexpr double heavy = 0.4;
// Of the likeness of two sides' functions.
constexpr double the_same_work = 0.7;
// Of its speed, what a core keeps while its other hardware thread is busy.
constexpr double shared_core = 0.5;

Reason on_files(const Workers& culprits, const Workers& others, Use use) {
  const Spot* spot = telling_spot(culprits, {}, use);
  const model::ProfileSample file = spot == nullptr ? model::ProfileSample() : *spot->sample;
  return {Hindrance::file_system,
          culprits,
          {"slowed-by-files",
           {{"who", who_are(culprits)},
            {"share", Share{mean(culprits, use)}},
            {"others", only_if(!others.empty(), Share{mean(others, use)})},
            {"path", file.path},
            {"mount", file.mount}}},
          use};
}

// Pages also come from disk when a mapped file is read for the first time.
Reason paging(const Workers& culprits, const Workers& others) {
  const Worker& first = *culprits[0];
  const double faults = first.profile().major_faults;
  if (!first.node->profile || first.node->profile->refaults < faults / 4)
    return on_files(culprits, others, Use::paging);
  const auto limit = first.process->memory.limit;
  return {Hindrance::memory,
          culprits,
          {"slowed-by-paging",
           {{"who", who_are(culprits)},
            {"share", Share{mean(culprits, Use::paging)}},
            {"faults", faults},
            {"limit", only_if(limit.has_value(), Bytes{limit.value_or(0)})}}},
          Use::paging};
}

Reason paused(const Workers& culprits) {
  return {Hindrance::slow_node,
          culprits,
          {"slowed-by-pauses",
           {{"who", who_are(culprits)},
            {"share", Share{mean(culprits, Use::stopped)}},
            {"hosts", Hosts{hosts_of(culprits)}}}}};
}

// Null if it is not known to use one.
const model::GpuLoad* gpu_of(const Worker& worker, bool (*test)(const model::GpuLoad&)) {
  constexpr int fewest_readings = 2;
  if (!worker.node->profile) return nullptr;
  for (const model::GpuLoad& load : worker.node->profile->gpus) {
    const auto gpu = std::ranges::find(worker.node->hardware.gpus, load.index, &model::Gpu::index);
    if (load.readings >= fewest_readings && gpu != worker.node->hardware.gpus.end() && gpu->pids &&
        std::ranges::count(*gpu->pids, worker.process->pid) > 0 && test(load))
      return &load;
  }
  return nullptr;
}

bool is_throttled(const model::GpuLoad& load) { return load.slowed_down >= 0.5; }
bool is_idle(const model::GpuLoad& load) { return load.use < 0.15; }

std::optional<Reason> find_idle_gpus(const Workers& all) {
  const auto is_at_work = [](const model::GpuLoad& load) { return !is_idle(load); };
  // A rank may have a context on a GPU that it never means to use.
  const Workers idlers = those_that(all, [&](const Worker& worker) {
    return gpu_of(worker, is_idle) != nullptr && gpu_of(worker, is_at_work) == nullptr;
  });
  if (idlers.empty()) return std::nullopt;
  const model::GpuLoad& load = *gpu_of(*idlers[0], is_idle);
  return Reason{
      Hindrance::gpu,
      idlers,
      {"gpu-mostly-idle",
       {{"who", who_are(idlers)}, {"index", load.index}, {"host", idlers[0]->node->host}, {"use", Share{load.use}}}}};
}

double speed_of(const Worker& worker) { return worker.node->profile ? worker.node->profile->speed : 0; }

std::optional<Reason> slower_node(const Workers& laggards, const Workers& others) {
  constexpr double clearly_slower = 0.7;

  if (!are_whole_nodes(laggards, others)) return std::nullopt;
  const double speed = mean(laggards, speed_of) / std::max(mean(others, speed_of), 1.0);
  const bool is_measured = speed > 0 && speed < clearly_slower;
  const bool all_alike =
      laggards.size() >= 2 * hosts_of(laggards).size() && likeness_of_work(laggards, others) > the_same_work;
  if (!is_measured && !all_alike) return std::nullopt;
  return Reason{
      Hindrance::slow_node,
      laggards,
      {"node-is-slower", {{"hosts", Hosts{hosts_of(laggards)}}, {"speed", only_if(is_measured, Share{speed})}}}};
}

double busy_share(const Worker& worker) { return 1 - worker[Use::waiting]; }

Reason more_work(const Workers& laggards, const Workers& others, const Workers& all, Use use) {
  return {Hindrance::imbalance,
          laggards,
          {"has-more-work",
           {{"who", who_are(laggards)},
            {"busy", Share{mean(laggards, busy_share)}},
            {"others", Share{mean(others, busy_share)}},
            {"asleep", use == Use::asleep},
            {"loader", use == Use::loader},
            {"gpu", use == Use::gpu},
            {"gain", mean(laggards, busy_share) / mean(all, busy_share)}}}};
}

}  // namespace

std::optional<Reason> find_throttled_gpu(const Workers& all) {
  const Workers users = those_that(all, [](const Worker& worker) { return gpu_of(worker, is_throttled) != nullptr; });
  if (users.empty()) return std::nullopt;
  const model::GpuLoad& load = *gpu_of(*users[0], is_throttled);
  return Reason{
      Hindrance::gpu,
      users,
      {"gpu-throttled",
       {{"who", who_are(users)}, {"index", load.index}, {"host", users[0]->node->host}, {"too_hot", load.too_hot}}}};
}

double speed_of_cores(const Workers& some, const Workers& others) {
  const auto speed = [](const Worker& worker) { return worker.profile().core_speed; };
  const auto was_tried = [&](const Worker& worker) { return speed(worker) > 0; };
  const double own = mean(those_that(some, was_tried), speed);
  const double theirs = mean(those_that(others, was_tried), speed);
  return own > 0 && theirs > 0 ? own / theirs : 1;
}

std::optional<Reason> why_late(const Workers& laggards, const Workers& all) {
  const Workers others = all_but(all, laggards);
  // Files and paging cost CPU time too, for formatting and in the kernel, which passes for computing.
  const Use use = *std::ranges::max_element(all_uses, {}, [&](Use one) {
    return (mean(laggards, one) - mean(others, one)) * (one == Use::files || one == Use::paging ? 2 : 1);
  });
  if (use == Use::files) return on_files(laggards, others, use);
  if (use == Use::paging) return paging(laggards, others);
  if (use == Use::stopped) return paused(laggards);
  if (use == Use::computing) {
    if (auto reason = lack_of_cpus(laggards, all)) return reason;
    if (auto reason = slower_node(laggards, others)) return reason;
  }
  // Cores differ as much for a while, where they share a processor with other work, and more if a trial shows it.
  constexpr double usual_spread = 1.5;
  const double speed = std::clamp(speed_of_cores(laggards, others), shared_core, 1.0);
  if (use == Use::computing && mean(laggards, busy_share) * speed < usual_spread * mean(others, busy_share) &&
      likeness_of_work(laggards, others) > the_same_work)
    return std::nullopt;
  // A rank that only hands work out, or only writes, waits for all the others.
  if (laggards.size() > others.size()) return std::nullopt;
  return more_work(laggards, others, all, use);
}

std::optional<Reason> find_burden(const Workers& all) {
  // With a fast disk, most of a fault's time goes to the kernel's work, which passes for computing.
  constexpr model::Seconds cost_of_a_major_fault{25e-6};
  const auto burdened = [&](Use use, double on_average) {
    const auto share = [&](const Worker& worker) {
      const double in_faults = use == Use::paging ? worker.profile().major_faults * cost_of_a_major_fault.count() : 0;
      return std::max<double>(worker[use], in_faults);
    };
    const Workers some = those_that(all, [&](const Worker& worker) { return share(worker) >= noticeable; });
    // Among processes that do not wait for one another, a slow one may be a mere helper.
    return mean(all, share) >= on_average ? some : Workers();
  };
  if (const Workers some = burdened(Use::paging, noticeable); !some.empty()) return paging(some, all_but(all, some));
  if (const Workers some = burdened(Use::files, heavy); !some.empty())
    return on_files(some, all_but(all, some), Use::files);
  if (const Workers some = burdened(Use::stopped, noticeable); !some.empty()) return paused(some);
  if (auto reason = find_crowding(all)) return reason;
  return find_idle_gpus(all);
}

}  // namespace hangdog::judge::speed
