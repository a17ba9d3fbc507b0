#include "judge/causes.hpp"

namespace hangdog::judge {
namespace {

// The pipe that the thread is stuck on, unless it only waits for input from outside the job.
const model::Channel* stuck_pipe(const PartView& part, const ThreadView& thread) {
  if (!thread.waits_in(model::WaitKind::channel) || thread.wait().timed) return nullptr;
  for (const model::Channel& channel : thread.wait().channels) {
    if (channel.kind == model::ChannelKind::named_pipe) return &channel;
    if (channel.kind != model::ChannelKind::pipe) continue;
    const bool fed_within =
        channel.outsiders.empty() && std::any_of(channel.peers.begin(), channel.peers.end(), [&](model::Pid peer) {
          const auto threads = part.graph.threads_of(*thread.node, peer);
          // An event loop keeps a pipe to itself, to be woken by.
          return !threads.empty() && !threads[0].process->identity.launcher &&
                 (peer != thread.process->pid || thread.wait().channels.size() == 1);
        });
    if (channel.writing || fed_within) return &channel;
  }
  return nullptr;
}

}  // namespace

std::optional<Diagnosis> unserved_pipe(const PartView& part) {
  Threads stuck = part.roots_that([&](const ThreadView& thread) { return stuck_pipe(part, thread) != nullptr; });
  if (stuck.empty()) return std::nullopt;
  std::stable_partition(stuck.begin(), stuck.end(),
                        [&](const ThreadView* thread) { return stuck_pipe(part, *thread)->writing; });
  const ThreadView& first = *stuck[0];
  const model::Channel& channel = *stuck_pipe(part, first);
  // Idle workers wait on their pipes too, when it is their master that is stuck on a lock.
  const bool beside_a_lock =
      !part.roots_that([](const ThreadView& thread) {
             return thread.is_main() && thread.waits_in(model::WaitKind::condition) && !thread.process->forked;
           })
           .empty();
  if (!channel.writing && beside_a_lock && first.process->forked) return std::nullopt;

  const bool named = channel.kind == model::ChannelKind::named_pipe;
  const std::vector<model::Field> fields{{"who", who({&first})},
                                         {"pipe", Observation{"pipe",
                                                              {{"path", only_if(named, channel.name)},
                                                               {"standard_output", channel.fd == 1},
                                                               {"standard_error", channel.fd == 2}}}}};
  Diagnosis diagnosis = blame(stuck, model::Cause::pipe,
                              channel.fd < 0    ? Observation{"pipe-unopened", fields}
                              : channel.writing ? Observation{"pipe-full", fields}
                                                : Observation{"pipe-empty", fields});
  model::Finding& finding = diagnosis.finding;
  if (named) finding.culprits.paths = {channel.name};
  for (const model::Pid peer : std::span(channel.peers).first(std::min<size_t>(channel.peers.size(), 3))) {
    const auto other = part.graph.threads_of(*first.node, peer);
    if (other.empty()) continue;
    finding.add(peer == first.process->pid ? Observation{"holds-both-ends"}
                                           : Observation{"other-end-in-job",
                                                         {{"who", who({other.data()})},
                                                          {"activity", activity_of(other[0])},
                                                          {"where", place_of(other[0])}}});
    if (!other[0].process->identity.launcher) diagnosis.blamed.push_back(other.data());
    auto& pids = finding.culprits.pids;
    if (!other[0].process->identity.launcher && std::find(pids.begin(), pids.end(), peer) == pids.end())
      pids.push_back(peer);
  }
  if (!channel.outsiders.empty()) finding.add({"other-end-outside", {{"programs", channel.outsiders}}});
  return diagnosis;
}

}  // namespace hangdog::judge
