#include "judge/checkup.hpp"

#include <algorithm>
#include <set>

#include "judge/devices.hpp"

namespace hangdog::judge {
namespace {

using model::Bytes;
using model::Health;
using model::Observation;
using model::Probe;
using model::Share;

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
  size_t tried = 0;
  size_t well = 0;
  size_t missing = 0;
  Peers seconds;
};

// A folder that answers at all takes far less.
constexpr model::Seconds slow_answer{0.5};

std::optional<Observation> trouble_with(const model::FolderHealth& folder) {
  if (!folder.answered_in) return {{"no-answer"}};
  if (!folder.error.empty()) return {{"unusable", {{"error", folder.error}}}};
  if (folder.full) return {{"full"}};
  return std::nullopt;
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
        ++tally.tried;
        tally.well += trouble_with(folder) ? 0 : 1;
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
    if (node.ptrace_scope > 0) note(Probe::ptrace, {"ptrace-restricted", {{"scope", node.ptrace_scope}}});
  }

 private:
  void problem(Probe probe, Observation what) { remark(true, probe, std::move(what)); }
  void note(Probe probe, Observation what) { remark(false, probe, std::move(what)); }
  void remark(bool is_a_problem, Probe probe, Observation what) {
    (is_a_problem ? checkup_.problems : checkup_.notes).push_back({host_, probe, std::move(what)});
  }

  void judge_folder(const model::FolderHealth& folder) {
    const FolderTally& tally = folders_[folder.path];
    const auto trouble = trouble_with(folder);
    const model::Field path{"path", folder.path};
    const model::Field mount{"mount", folder.mount};
    if (!trouble) {
      const model::Seconds taken = folder.answered_in.value_or(model::Seconds(0));
      const auto usual = tally.seconds.beside(taken.count());
      if (taken > slow_answer && usual && taken.count() > *usual * 20) {
        problem(Probe::folder,
                {"folder-slower", {path, mount, {"seconds", taken.count()}, {"usual_ms", *usual * 1000}}});
      } else if (taken > slow_answer) {
        note(Probe::folder, {"folder-slow", {path}});
      }
    } else if (tally.missing > 0 && tally.well * 2 < checkup_.nodes.size() && folder.is_absent_or_closed()) {
      // A folder that most nodes lack is a local one.
      note(Probe::folder, {"folder-fails", {path, {"trouble", trouble}}});
    } else if (tally.well > 0 || tally.tried < checkup_.nodes.size()) {
      problem(Probe::folder, {"folder-fails", {path, mount, {"trouble", trouble}}});
    } else if (told_.insert(folder.path).second) {
      checkup_.problems.push_back(
          {"",
           Probe::folder,
           {"folder-fails-everywhere",
            {path, mount, {"trouble", trouble}, {"full", folder.full}, {"nodes", checkup_.nodes.size()}}}});
    }
  }

  void judge_gpus(const model::Hardware& hardware) {
    const auto usual = gpu_count_.beside(hardware.gpus.size());
    if (!hardware.gpu_driver_fault.empty()) {
      problem(Probe::gpu, {"gpu-driver-fault", {{"fault", hardware.gpu_driver_fault}}});
    } else if (usual > hardware.gpus.size()) {
      // A job may well be given different numbers.
      note(Probe::gpu, {"fewer-gpus", {{"count", hardware.gpus.size()}, {"usual", usual}}});
    }
    for (const model::Gpu& gpu : hardware.gpus) {
      if (const auto failure = failure_of(gpu, model::Seconds::max())) {
        problem(Probe::gpu, {"gpu-has-failed", {{"gpu", identity_of(gpu)}, {"failure", failure}}});
      } else if (const auto errors = errors_of(gpu); !errors.empty()) {
        remark(gpu.uncorrected_errors > 0U, Probe::gpu,
               {"gpu-has-had-errors", {{"gpu", identity_of(gpu)}, {"errors", errors}}});
      }
    }
    for (const auto& unseen : hardware.unseen) note(Probe::gpu, {"unread", {{"reason", unseen}}});
  }

  std::optional<Observation> trouble_with_port(const model::Port& port, bool has_a_fabric) const {
    const model::Field name{"port", port.name};
    if (ports_.is_down_alone(port)) return {{"port-down", {name, {"state", port.state}}}};
    if (const auto usual = ports_.is_slower_than(port))
      return {{"port-slower", {name, {"gigabits", port.gigabits}, {"usual", usual}}}};
    if (went_down(port)) return {{"port-went-down", {name}}};
    // A rail that is down on other nodes too has been given up, if the node has another.
    if (port.up == false && port.meant_to_work && (!has_a_fabric || ports_.down_on(port) == 1))
      return {{"used-port-down", {name, {"state", port.state}}}};
    if (const auto errors = errors_of(port); !errors.empty()) return {{"port-errors", {name, {"errors", errors}}}};
    return std::nullopt;
  }

  void judge_ports(const model::Hardware& hardware) {
    for (const auto& name : ports_.missing_from(hardware)) problem(Probe::fabric, {"port-missing", {{"port", name}}});
    const bool has_a_fabric = std::ranges::any_of(hardware.ports, [](const model::Port& port) {
      return port.kind != model::PortKind::ethernet && port.up == true;
    });
    for (const model::Port& port : hardware.ports) {
      // A spare Ethernet port is often cabled on some nodes only, and an answer shows that the one in use works.
      if (auto trouble = trouble_with_port(port, has_a_fabric))
        remark(port.kind != model::PortKind::ethernet, Probe::fabric, std::move(*trouble));
      for (const model::ErrorCounter& counter : port.counters) {
        if (counter.saturated) note(Probe::fabric, {"counter-full", {{"counter", counter.name}, {"port", port.name}}});
      }
    }
  }

  void judge_memory(const Health& node) {
    const auto scarce = [](const auto& left, const auto& total) { return left && total && *left < *total * 0.03; };
    const auto bytes = [](const std::optional<uint64_t>& count) { return Bytes{count.value_or(0)}; };
    if (scarce(node.memory_available, node.memory_total))
      problem(Probe::memory,
              {"memory-scarce", {{"free", bytes(node.memory_available)}, {"total", bytes(node.memory_total)}}});
    if (scarce(node.shm_free, node.shm_total))
      problem(Probe::shm, {"shm-scarce", {{"free", bytes(node.shm_free)}, {"total", bytes(node.shm_total)}}});
  }

  void judge_strays(const Health& node) {
    constexpr size_t most_named = 3;
    if (node.strays.empty()) return;
    double cpus = 0;
    uint64_t resident = 0;
    model::Observations named;
    for (const model::Stray& stray : node.strays) {
      cpus += stray.cpus;
      resident += stray.resident;
      if (named.size() < most_named)
        named.push_back({"stray", {{"program", stray.program}, {"pid", stray.pid}, {"job", stray.job}}});
    }
    if (node.strays.size() > most_named) named.push_back({"more", {{"count", node.strays.size() - most_named}}});
    const bool in_the_way = allocated_ && (cpus >= 0.5 || (node.memory_total && resident > *node.memory_total / 4));
    remark(in_the_way, Probe::strays,
           {"strays", {{"cpus", cpus}, {"resident", Bytes{resident}}, {"processes", named}}});
  }

  void judge_speed(const model::Speed& speed) {
    if (const auto usual = share_.beside(speed.share); usual && speed.share < *usual / 4) {
      problem(Probe::cpu, {"short-of-cpu", {{"share", Share{speed.share}}, {"usual", Share{*usual}}}});
    } else if (speed.share < 0.25) {
      note(Probe::cpu, {"crowded"});
    }
    // A busy sibling thread on the same core halves either speed.
    if (const auto usual = steps_[speed.processor].beside(speed.steps); usual && speed.steps < *usual * 0.4)
      problem(Probe::cpu, {"slow-processor", {{"speed", Share{speed.steps / *usual}}}});
    if (!speed.bytes_copied) return;
    if (const auto usual = copying_[speed.processor].beside(*speed.bytes_copied);
        usual && *speed.bytes_copied < *usual / 4) {
      problem(Probe::memory_speed, {"slow-memory", {{"speed", Share{*speed.bytes_copied / *usual}}}});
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
