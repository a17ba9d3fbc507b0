#include "judge/checkup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "judge/devices.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

using model::Health;
using model::Probe;

// One figure of many nodes, for asking what is usual among all but one of them.
class Peers {
 public:
  void add(double value) { values_.push_back(value); }
  void seal() { std::sort(values_.begin(), values_.end()); }
  // The median of the others, or of two middle ones that which lies nearer to `own`.
  std::optional<double> beside(double own) const {
    if (values_.size() < 2) return std::nullopt;
    const size_t own_place = std::lower_bound(values_.begin(), values_.end(), own) - values_.begin();
    const auto other = [&](size_t place) { return values_[place < own_place ? place : place + 1]; };
    return std::clamp(own, other((values_.size() - 2) / 2), other((values_.size() - 1) / 2));
  }

 private:
  std::vector<double> values_;
};

struct FolderTally {
  size_t well = 0;
  size_t missing = 0;
  Peers seconds;
};

std::string trouble_with(const model::FolderHealth& folder) {
  if (!folder.answered_in) return "does not answer";
  if (!folder.error.empty()) return fmt::format("cannot be used ({})", folder.error);
  return folder.full ? "is full" : "";
}

class Examiner {
 public:
  Examiner(model::Checkup& checkup, bool allocated) : checkup_(checkup), allocated_(allocated) {
    for (const Health& node : checkup.nodes) {
      ports_.add(node.hardware);
      share_.add(node.speed.share);
      steps_[node.speed.processor].add(node.speed.steps);
      if (node.speed.bytes_copied) copying_[node.speed.processor].add(*node.speed.bytes_copied);
      gpu_count_.add(node.hardware.gpus.size());
      for (const model::FolderHealth& folder : node.folders) {
        FolderTally& tally = folders_[folder.path];
        tally.well += trouble_with(folder).empty() ? 1 : 0;
        tally.missing += folder.error.empty() ? 0 : 1;
        if (folder.answered_in) tally.seconds.add(folder.answered_in->count());
      }
    }
    share_.seal();
    gpu_count_.seal();
    for (auto& entry : steps_) entry.second.seal();
    for (auto& entry : copying_) entry.second.seal();
    for (auto& entry : folders_) entry.second.seconds.seal();
  }

  void examine(const Health& node) {
    host_ = node.host;
    for (const model::FolderHealth& folder : node.folders) judge_folder(folder);
    judge_gpus(node.hardware);
    judge_ports(node.hardware);
    judge_memory(node);
    judge_strays(node);
    judge_speed(node.speed);
    if (node.ptrace_scope > 0) {
      note(Probe::ptrace,
           fmt::format("ptrace is restricted (Yama scope {}), so {} cannot take stacks.", *node.ptrace_scope,
                       *node.ptrace_scope == 1 ? "on a job that `run` did not start, `why`" : "hangdog"));
    }
  }

 private:
  void problem(Probe probe, std::string text) { checkup_.problems.push_back({host_, probe, std::move(text)}); }
  void note(Probe probe, std::string text) { checkup_.notes.push_back({host_, probe, std::move(text)}); }

  void judge_folder(const model::FolderHealth& folder) {
    const FolderTally& tally = folders_[folder.path];
    const std::string trouble = trouble_with(folder);
    const std::string mount = folder.mount.empty() ? "" : fmt::format(" It is on the mount {}.", folder.mount);
    if (trouble.empty()) {
      const double seconds = folder.answered_in->count();
      const auto usual = tally.seconds.beside(seconds);
      if (seconds > 0.5 && usual && seconds > *usual * 20) {
        problem(Probe::folder, fmt::format("{} takes {:.1f} s to answer, and {:.0f} ms on the others.{}", folder.path,
                                           seconds, *usual * 1000, mount));
      } else if (seconds > 0.5) {
        note(Probe::folder, fmt::format("{} is slow to answer.", folder.path));
      }
    } else if (tally.missing > 0 && tally.well * 2 < checkup_.nodes.size() && !folder.error.empty() &&
               model::contains_any(folder.error, {"No such", "denied"})) {
      // A folder that most nodes lack is a local one.
      note(Probe::folder, fmt::format("{} {}.", folder.path, trouble));
    } else if (tally.well > 0) {
      problem(Probe::folder, fmt::format("{} {}.{}", folder.path, trouble, mount));
    } else if (told_.insert(folder.path).second) {
      const char* reach = checkup_.nodes.size() > 1 ? " on any node, so the fault lies with the file system" : "";
      checkup_.problems.push_back(
          {"", Probe::folder,
           fmt::format("{} {}{}.{}", folder.path, folder.full ? "has no room" : trouble, reach, mount)});
    }
  }

  void judge_gpus(const model::Hardware& hardware) {
    const auto usual = gpu_count_.beside(hardware.gpus.size());
    if (!hardware.gpu_driver_fault.empty()) {
      problem(Probe::gpu, fmt::format("The GPU driver {}.", hardware.gpu_driver_fault));
    } else if (usual > hardware.gpus.size()) {
      // A job may well be given different numbers.
      note(Probe::gpu,
           fmt::format("{} in view, and {} on the others.", model::counted(hardware.gpus.size(), "GPU"), *usual));
    }
    for (const model::Gpu& gpu : hardware.gpus) {
      if (const std::string failure = failure_of(gpu, model::Seconds::max()); !failure.empty()) {
        problem(Probe::gpu, fmt::format("{} {}.", full_name(gpu), failure));
      } else if (const auto errors = errors_of(gpu); !errors.empty()) {
        (gpu.uncorrected_errors > 0U ? checkup_.problems : checkup_.notes)
            .push_back({host_, Probe::gpu, fmt::format("{} has had {}.", full_name(gpu), model::listed(errors))});
      }
    }
    for (const auto& unseen : hardware.unseen) note(Probe::gpu, unseen);
  }

  void judge_ports(const model::Hardware& hardware) {
    for (const auto& name : ports_.missing_from(hardware))
      problem(Probe::fabric, fmt::format("It lacks the network port {}, which the others have.", name));
    for (const model::Port& port : hardware.ports) {
      // A spare Ethernet port is often cabled on some nodes only, and an answer shows that the one in use works.
      auto& remarks = port.kind == model::PortKind::ethernet ? checkup_.notes : checkup_.problems;
      const auto remark = [&](const std::string& text) {
        remarks.push_back({host_, Probe::fabric, fmt::format("The network port {} {}.", port.name, text)});
      };
      if (ports_.is_down_alone(port)) {
        remark(fmt::format("is {}, and up on the others", port.state));
      } else if (const auto usual = ports_.is_slower_than(port)) {
        remark(fmt::format("runs at {} Gb/s, and at {} on the others", *port.gigabits, *usual));
      } else if (went_down(port)) {
        remark("went down during the check");
      } else if (const auto errors = errors_of(port); !errors.empty()) {
        remark("has errors: " + model::listed(errors) + " during the check");
      }
      for (const model::ErrorCounter& counter : port.counters) {
        if (counter.saturated)
          note(Probe::fabric,
               fmt::format("The counter {} of {} is full from earlier errors.", counter.name, port.name));
      }
    }
  }

  void judge_memory(const Health& node) {
    const auto scarce = [](const auto& left, const auto& total) { return left && total && *left < *total * 0.03; };
    if (scarce(node.memory_available, node.memory_total)) {
      problem(Probe::memory,
              fmt::format("Only {} of its {} of memory is free.", model::spoken_bytes(*node.memory_available),
                          model::spoken_bytes(*node.memory_total)));
    }
    if (scarce(node.shm_free, node.shm_total)) {
      problem(Probe::shm, fmt::format("/dev/shm, which MPI needs, has only {} of {} free.",
                                      model::spoken_bytes(*node.shm_free), model::spoken_bytes(*node.shm_total)));
    }
  }

  void judge_strays(const Health& node) {
    if (node.strays.empty()) return;
    double cpus = 0;
    uint64_t resident = 0;
    std::vector<std::string> names;
    for (const model::Stray& stray : node.strays) {
      cpus += stray.cpus;
      resident += stray.resident;
      if (names.size() < 3) {
        names.push_back(
            fmt::format("{} (pid {}{})", stray.program, stray.pid, stray.job.empty() ? "" : ", of job " + stray.job));
      }
    }
    if (node.strays.size() > names.size()) names.push_back(fmt::format("{} more", node.strays.size() - names.size()));
    const bool in_the_way = allocated_ && (cpus >= 0.5 || (node.memory_total && resident > *node.memory_total / 4));
    (in_the_way ? checkup_.problems : checkup_.notes)
        .push_back({host_, Probe::strays,
                    fmt::format("Left-over processes of yours take {:.1f} CPUs and {}: {}.", cpus,
                                model::spoken_bytes(resident), model::listed(names))});
  }

  void judge_speed(const model::Speed& speed) {
    if (const auto usual = share_.beside(speed.share); usual && speed.share < *usual / 4) {
      problem(Probe::cpu,
              fmt::format("It is short of CPU: a busy thread got {:.0f}% of one, and {:.0f}% on the others.",
                          speed.share * 100, *usual * 100));
    } else if (speed.share < 0.25) {
      note(Probe::cpu, "It is crowded: a busy thread got less than a quarter of a CPU.");
    }
    // A busy sibling thread on the same core halves either speed.
    if (const auto usual = steps_[speed.processor].beside(speed.steps); usual && speed.steps < *usual * 0.4)
      problem(Probe::cpu,
              fmt::format("Its processor runs at {:.0f}% of the others' speed.", speed.steps / *usual * 100));
    if (!speed.bytes_copied) return;
    if (const auto usual = copying_[speed.processor].beside(*speed.bytes_copied);
        usual && *speed.bytes_copied < *usual / 4) {
      problem(Probe::memory_speed,
              fmt::format("Its memory runs at {:.0f}% of the others' speed.", *speed.bytes_copied / *usual * 100));
    }
  }

  model::Checkup& checkup_;
  bool allocated_;
  std::string host_;
  PortCensus ports_;
  Peers share_;
  Peers gpu_count_;
  std::map<std::string, Peers> steps_;  // by processor model
  std::map<std::string, Peers> copying_;
  std::map<std::string, FolderTally> folders_;
  std::set<std::string> told_;  // folders that fail everywhere
};

}  // namespace

model::Checkup judge_health(std::vector<Health> nodes, bool allocated) {
  model::Checkup checkup{.nodes = std::move(nodes)};
  Examiner examiner(checkup, allocated);
  for (const Health& node : checkup.nodes) examiner.examine(node);
  return checkup;
}

void confirm(model::Checkup& checkup, const model::Checkup& earlier) {
  std::set<std::pair<std::string, Probe>> known;
  for (const model::Remark& problem : earlier.problems) known.emplace(problem.host, problem.probe);
  std::erase_if(checkup.problems, [&](const auto& problem) { return !known.contains({problem.host, problem.probe}); });
}

}  // namespace hangdog::judge
