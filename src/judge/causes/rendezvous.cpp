// torch.distributed waits for ranks, or torchrun for nodes, that have not come.
#include "judge/causes.hpp"
#include "model/launchers.hpp"

namespace hangdog::judge {
namespace {

Diagnosis missing_nodes(const PartView& part, const Threads& launchers) {
  const model::TorchrunOptions options = model::read_torchrun_options(*launchers[0]->process->command);
  return blame(launchers, model::Cause::launch,
               {"nodes-missing",
                {{"who", who_and_where(part, launchers)},
                 {"expected", options.least_nodes},
                 {"came", launchers.size()},
                 {"address", options.address},
                 {"runtime", model::name_of(model::Runtime::torch)}}});
}

std::string address_awaited_by(const ThreadView& thread) {
  if (!thread.rendezvous()->address.empty()) return thread.rendezvous()->address;
  const auto& channels = thread.wait().channels;
  const auto socket = std::ranges::find(channels, model::ChannelKind::socket, &model::Channel::kind);
  return socket == channels.end() ? "" : socket->name;
}

Diagnosis missing_ranks(const PartView& part, const Threads& waiters) {
  constexpr int32_t largest_believed = 1 << 24;
  auto expected = static_cast<int32_t>(part.leads.size());
  std::vector<model::Rank> ranks;
  std::string address;
  for (const ThreadView* thread : waiters) {
    const model::Rendezvous& rendezvous = *thread->rendezvous();
    if (rendezvous.size > 0) expected = std::min(rendezvous.size, largest_believed);
    if (const model::Rank rank = rendezvous.rank >= 0 ? rendezvous.rank : thread->rank(); rank >= 0)
      ranks.push_back(rank);
    if (address.empty() || !rendezvous.address.empty()) address = address_awaited_by(*thread);
  }
  const model::RankSet came = model::RankSet::of(ranks);
  model::RankSet missing;
  if (expected > 0 && ranks.size() == waiters.size()) missing.add(0, expected - 1);
  missing = missing.without(came);
  const Threads late = part.roots_that(
      [&](const ThreadView& thread) { return missing.contains(thread.rank()) && thread.rendezvous() == nullptr; });
  Diagnosis diagnosis = blame(late.empty() ? waiters : late, model::Cause::launch,
                              {"ranks-missing",
                               {{"expected", only_if(expected > 0, expected)},
                                {"came", waiters.size()},
                                {"missing", missing},
                                {"address", address},
                                {"runtime", model::name_of(model::Runtime::torch)}}});
  if (!missing.empty()) diagnosis.finding.culprits.ranks = missing;
  if (!late.empty()) {
    diagnosis.add(
        {"late-ranks-stand", {{"who", who(late)}, {"activity", activity_of(*late[0])}, {"where", place_of(*late[0])}}});
  } else if (part.is_world() && static_cast<size_t>(expected) > part.leads.size()) {
    diagnosis.add({"fewer-were-started", {{"started", part.leads.size()}, {"expected", expected}}});
  } else {
    diagnosis.add({"rendezvous-suspected", {{"address", address}, {"doubled", came.size() < ranks.size()}}});
  }
  return diagnosis;
}

}  // namespace

std::optional<Diagnosis> rendezvous(const PartView& part) {
  const auto waiting = [&](bool of_nodes) {
    return PartView::select(part.threads, [&](const ThreadView& thread) {
      return thread.rendezvous() != nullptr && thread.rendezvous()->of_nodes == of_nodes;
    });
  };
  if (const Threads ranks = waiting(false); !ranks.empty()) return missing_ranks(part, ranks);
  if (const Threads launchers = waiting(true); !launchers.empty()) return missing_nodes(part, launchers);
  return std::nullopt;
}

}  // namespace hangdog::judge
