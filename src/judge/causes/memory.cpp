#include "judge/causes.hpp"

namespace hangdog::judge {
namespace {

Observation room_of(const ThreadView& thread) {
  const model::Node& node = *thread.node;
  if (const auto& limit = thread.process->memory.limit)
    return {"memory-limit", {{"host", node.host}, {"limit", Bytes{*limit}}}};
  return {"memory-free", {{"host", node.host}, {"free", Bytes{node.memory_available.value_or(0)}}}};
}

bool waits_for_a_colleague(const ThreadView& thread) {
  using enum model::WaitKind;
  return thread.waits_in(condition) || thread.waits_in(mutex) || thread.waits_in(channel) || thread.waits_in(join);
}

}  // namespace

std::optional<Diagnosis> killed_for_memory(const PartView& part) {
  const auto witness = std::find_if(part.threads.begin(), part.threads.end(),
                                    [](const ThreadView* thread) { return thread->process->memory.kills > 0; });
  if (witness == part.threads.end()) return std::nullopt;

  Diagnosis diagnosis;
  const auto victim = std::find_if(part.gone.begin(), part.gone.end(), [&](const GoneRank& rank) {
    return rank.departure->exit.signal == 9 && rank.node == (*witness)->node;
  });
  if (victim != part.gone.end() && part.domain.finding && part.domain.finding->cause == model::Cause::rank_exited) {
    const model::Rank rank = victim->departure->identity.rank;
    diagnosis = blame({}, model::Cause::memory, {"rank-killed-for-memory", {{"rank", rank}}});
    diagnosis.finding.culprits = {{rank}, {victim->node->host}};
    diagnosis.finding.proven = part.domain.finding->proven;
  } else if (!part.roots.empty() && part.roots_that(waits_for_a_colleague).size() == part.roots.size()) {
    const Threads mains =
        part.roots_that([](const ThreadView& thread) { return thread.is_main() && !thread.process->forked; });
    const Threads& waiters = mains.empty() ? part.roots : mains;
    diagnosis = blame(waiters, model::Cause::memory, {"process-killed-for-memory", {{"waiters", who(waiters)}}});
  } else {
    return std::nullopt;
  }
  diagnosis.add({"memory-kills", {{"kills", (*witness)->process->memory.kills}}});
  diagnosis.add(room_of(**witness));
  return diagnosis;
}

std::optional<Diagnosis> thrashing(const PartView& part) {
  constexpr float many_faults = 50;
  const Threads paging = part.roots_that([](const ThreadView& thread) {
    const model::Process& process = *thread.process;
    const bool short_of_memory = (process.memory.limit && process.resident > *process.memory.limit / 4) ||
                                 thread.node->memory_available.value_or(1) < thread.node->memory_total.value_or(0) / 20;
    return process.major_faults >= many_faults && short_of_memory;
  });
  if (paging.empty()) return std::nullopt;
  Diagnosis diagnosis = blame(paging, model::Cause::memory, {"thrashing", {{"who", who_and_where(part, paging)}}});
  diagnosis.add({"major-faults", {{"per_second", paging[0]->process->major_faults}}});
  diagnosis.add(room_of(*paging[0]));
  return diagnosis;
}

}  // namespace hangdog::judge
