#include "judge/causes.hpp"

#include "model/settings.hpp"

namespace hangdog::judge {

std::optional<Diagnosis> starved(const PartView& part) {
  const auto allowed_cpus = [](const ThreadView& thread) {
    const std::string* cpus = model::setting_of(*thread.process, "cpu-affinity");
    return cpus == nullptr ? model::IdSet() : model::IdSet::parse(*cpus).value_or(model::IdSet());
  };
  const auto is_confined = [&](const ThreadView& thread) {
    const size_t cpus = allowed_cpus(thread).size();
    return thread.process->throttled || (cpus > 0 && cpus < static_cast<size_t>(thread.node->cpus));
  };
  const Threads hungry = part.roots_that([&](const ThreadView& thread) {
    if (!thread.runs()) return false;
    // The threads of one process that share its CPUs are not kept from them by anyone else.
    float share = 0;
    for (const model::Thread& sibling : thread.process->threads) share += sibling.cpu;
    // On a crowded node, a loop that changes nothing would be no better off with more CPU.
    const float too_little = is_confined(thread) ? 0.3F : thread.activity == Activity::computing ? 0.12F : 0.03F;
    return share < too_little && (thread.snapshot->kept_waiting > 0.5 || thread.process->throttled);
  });
  if (hungry.empty()) return std::nullopt;
  const ThreadView& first = *hungry[0];
  Diagnosis diagnosis = blame(hungry, model::Cause::starved,
                              {"starved", {{"who", who_and_where(part, hungry)}, {"cpu", Share{first.snapshot->cpu}}}});
  const model::Node& node = *first.node;
  if (first.process->throttled) {
    diagnosis.add({"cpu-throttled"});
  } else if (is_confined(first)) {
    diagnosis.add({"cpu-confined", {{"allowed", allowed_cpus(first)}, {"cpus", node.cpus}}});
  } else {
    diagnosis.add(
        {"node-crowded", {{"runnable", node.runnable.value_or(0)}, {"cpus", node.cpus}, {"host", node.host}}});
  }
  return diagnosis;
}

}  // namespace hangdog::judge
