#include <fmt/core.h>

#include "judge/causes.hpp"
#include "judge/naming.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

struct Awaited {
  std::string what;
  std::string advice;
  int interest = 0;
};

Awaited awaited_on(const model::Channel& channel) {
  using enum model::ChannelKind;
  if (channel.fd == 0 || channel.kind == terminal) {
    std::string source = channel.kind == terminal ? ", a terminal" : "";
    if (!channel.outsiders.empty()) source = ", which comes from " + model::listed(channel.outsiders);
    return {"for standard input" + source,
            "Nobody types in a batch job. Give the program its input from a file, or add < /dev/null to its command.",
            5};
  }
  if (channel.kind == listener)
    return {"for a connection on " + channel.name, "Check that the program that should connect is running.", 3};
  if (channel.kind == socket) {
    const std::string peer = channel.outsiders.empty() ? channel.name : model::listed(channel.outsiders);
    return {"for an answer from " + peer, "Check that this server is up, and that compute nodes may reach it.", 4};
  }
  return {"for an event on " + channel.name, "Check that whatever should send it is still running.", 2};
}

std::optional<Awaited> awaited_by(const ThreadView& thread) {
  const std::string if_it_polls =
      "If the program polls for a file, a server or another job, check that this is still on its way.";
  if (thread.activity == Activity::spinning && thread.asks_outside)
    return Awaited{"in a loop that keeps asking for the time or for a file", if_it_polls, 3};
  if (thread.activity != Activity::waiting) return std::nullopt;
  const model::Wait& wait = thread.wait();
  std::optional<Awaited> best;
  for (const model::Channel& channel : wait.channels) {
    if (Awaited awaited = awaited_on(channel); !best || awaited.interest > best->interest) best = std::move(awaited);
  }
  if (best) return best;
  if (wait.kind == model::WaitKind::signal)
    return Awaited{"for a signal", "Check that whatever should send it is still running.", 1};
  if (wait.timed) return Awaited{"on a timer", if_it_polls, 1};
  return std::nullopt;
}

}  // namespace

std::optional<Diagnosis> outside_wait(const PartView& part) {
  std::optional<Awaited> best;
  Threads waiters;
  for (const ThreadView* root : part.roots) {
    auto awaited = awaited_by(*root);
    if (!awaited || (best && awaited->interest < best->interest)) continue;
    if (!best || awaited->interest > best->interest) {
      best = std::move(awaited);
      waiters.clear();
    }
    waiters.push_back(root);
  }
  if (!best) {
    waiters = PartView::select(part.threads, [&](const ThreadView& thread) {
      return !thread.mpi_call.empty() && part.mpi.outside.contains(thread.rank());
    });
    if (waiters.empty()) return std::nullopt;
    best = {fmt::format("in {} for another MPI program", waiters[0]->mpi_call),
            "Check that the other program has started and is still running."};
  }
  Diagnosis diagnosis = blame(waiters, model::Cause::outside_wait,
                              fmt::format("{}{} {} {}.", subject(waiters), on_hosts(part, waiters),
                                          verb(waiters, "waits", "wait"), best->what));
  diagnosis.finding.advice.push_back(best->advice);
  return diagnosis;
}

}  // namespace hangdog::judge
