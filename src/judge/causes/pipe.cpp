#include <fmt/core.h>

#include "judge/causes.hpp"
#include "judge/naming.hpp"
#include "model/text.hpp"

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
  const std::string pipe = named             ? "the named pipe " + channel.name
                           : channel.fd == 1 ? "its standard output, a pipe"
                           : channel.fd == 2 ? "its standard error, a pipe"
                                             : "a pipe";
  const std::string name = subject({&first});
  Diagnosis diagnosis =
      blame(stuck, model::Cause::pipe,
            channel.fd < 0    ? fmt::format("{} waits for someone to open the other end of {}.", name, pipe)
            : channel.writing ? fmt::format("{} cannot write to {} that is full, because nobody reads it.", name, pipe)
                              : fmt::format("{} waits to read from {} that nobody writes to.", name, pipe));
  model::Finding& finding = diagnosis.finding;
  if (named) finding.culprits.paths = {channel.name};
  for (const model::Pid peer : std::span(channel.peers).first(std::min<size_t>(channel.peers.size(), 3))) {
    const auto other = part.graph.threads_of(*first.node, peer);
    if (other.empty()) continue;
    finding.facts.push_back(peer == first.process->pid
                                ? "It holds the other end itself, so the pipe can never close."
                                : fmt::format("The other end is held by {}, which is {}{}.", who({other.data()}),
                                              doing(other[0]), in_place(other[0])));
    if (!other[0].process->identity.launcher) diagnosis.blamed.push_back(other.data());
    auto& pids = finding.culprits.pids;
    if (!other[0].process->identity.launcher && std::find(pids.begin(), pids.end(), peer) == pids.end())
      pids.push_back(peer);
  }
  if (!channel.outsiders.empty())
    finding.facts.push_back(
        fmt::format("The other end is held by {}, outside the job.", model::listed(channel.outsiders)));
  finding.advice.emplace_back(
      channel.fd < 0 ? "Check that the program for the other end was started, and has not failed."
      : channel.writing
          ? "Send that output to a file, or read it while the program runs. In Python, use communicate() and not "
            "wait()."
          : "The writer must send its data or close its end, and every other process must close its copy of that end.");
  return diagnosis;
}

}  // namespace hangdog::judge
