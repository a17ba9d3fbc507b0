// Ranks stand in different collectives, or disagree on the root or size of one.
#include <fmt/core.h>

#include <algorithm>

#include "judge/mpi/causes.hpp"
#include "model/text.hpp"

namespace hangdog::judge::mpi {
namespace {

// Ranks that made the same call.
struct Side {
  model::MpiCollective made;
  const MpiComm* comm = nullptr;
  RankSet ranks;
};

class Sides {
 public:
  // Ranks come in rising order.
  void add(Rank rank, const model::MpiCollective& made, const MpiComm* comm) {
    const uint64_t id = comm ? comm->id : 0;
    if (last_ == sides_.end() || last_->first != std::tie(made.call, made.root, made.bytes, id))
      last_ = sides_.try_emplace({made.call, made.root, made.bytes, id}, Side{made, comm}).first;
    last_->second.ranks.add(rank);
  }

  // Of two as large, the one with the lowest rank is taken to be right.
  std::vector<Side> largest_first() const {
    std::vector<std::pair<std::pair<int64_t, Rank>, const Side*>> order;
    for (const auto& [key, side] : sides_) {
      order.push_back({{-static_cast<int64_t>(side.ranks.size()), side.ranks.front()}, &side});
    }
    std::ranges::sort(order);
    std::vector<Side> sides;
    sides.reserve(order.size());
    for (const auto& [key, side] : order) sides.push_back(*side);
    return sides;
  }

 private:
  std::map<std::tuple<std::string, Rank, int64_t, uint64_t>, Side> sides_;
  decltype(sides_)::iterator last_ = sides_.end();  // most ranks are on the side of the one before
};

std::vector<Side> sides_of_dispute(const World& world, const CollectiveCall& collective) {
  std::vector<Rank> members;
  for_each_member(world, *collective.comm, [&](Rank rank) { members.push_back(rank); });
  if (!std::ranges::is_sorted(members)) std::ranges::sort(members);
  const auto divide = [&](bool by_size) {
    Sides sides;
    for (const Rank rank : members) {
      fetch_ahead(world, rank);
      const MpiComm* comm = comm_of(world[rank], collective.comm->id);
      const auto* made = comm ? collective_of(*comm, collective.disputed) : nullptr;
      if (!made || (by_size && made->bytes == model::mpi_any)) continue;
      sides.add(rank, {made->call, made->root, by_size ? made->bytes : model::mpi_any}, comm);
    }
    return sides.largest_first();
  };
  auto sides = divide(false);
  return sides.size() > 1 ? sides : divide(true);
}

std::vector<Side> sides_of_cycle(const Standstill& standstill, const std::vector<Rank>& cycle) {
  Sides sides;
  for (const Rank rank : cycle) {
    const MpiOp* op = standstill.op_of(rank);
    const MpiComm* comm = op ? comm_of(standstill.world[rank], op->comm) : nullptr;
    const auto* made = comm && op->kind == MpiOpKind::collective ? collective_of(*comm, op->number) : nullptr;
    sides.add(rank, {made ? made->call : std::string(call_of(standstill.world[rank]))}, comm);
  }
  return sides.largest_first();
}

std::string describe_side(const Side& side, bool with_object) {
  std::string text = fmt::format("{} called {}", side.ranks.named(), side.made.call);
  if (side.made.root != model::mpi_any) text += fmt::format(" with root {}", side.made.root);
  if (side.made.bytes != model::mpi_any) text += fmt::format(" for {}", model::counted(side.made.bytes, "byte"));
  if (with_object && side.comm && side.comm->kind == model::MpiCommKind::communicator) {
    int64_t size = 0;
    for (const auto& run : *side.comm->members) size += run.count;
    text += side.comm->id == model::mpi_world ? " on MPI_COMM_WORLD"
                                              : " on a communicator of " + model::counted(size, "rank");
  }
  return model::capitalised(text) + ".";
}

void describe_difference(const World& world, const std::vector<Side>& sides, model::Finding& finding) {
  const Side& many = sides[0];
  const Side& few = sides[1];
  const std::string most = many.ranks.size() == 1 ? many.ranks.named() : model::counted(many.ranks.size(), "rank");
  const std::string& call = many.made.call;
  std::string advice;
  if (call != few.made.call) {
    const bool still_there = std::ranges::all_of(many.ranks.ids(), [&](Rank rank) {
      return world[rank].state != RankState::free && call_of(world[rank]) == call;
    });
    const char* verb = !still_there ? "called" : many.ranks.size() == 1 ? "waits in" : "wait in";
    finding.summary = fmt::format("{} {} {}, but {} skipped it", most, verb, call, finding.culprits.ranks.named());
    advice =
        "The program takes a different path on these ranks, but all must make the same collective calls in the same "
        "order. Look for a condition that depends on the rank, its data, its node or its own clock.";
  } else if (many.comm && few.comm && many.comm->id != few.comm->id) {
    finding.summary = fmt::format("{} called {}, but {} called it on another {}", most, call, few.ranks.named(),
                                  few.comm->kind == model::MpiCommKind::file     ? "file"
                                  : few.comm->kind == model::MpiCommKind::window ? "window"
                                                                                 : "communicator");
    advice = "Ranks that share several communicators, files or windows must use them in the same order.";
  } else if (many.made.root != few.made.root) {
    finding.summary = fmt::format("{} called {} with root {}, but {} with root {}", most, call, many.made.root,
                                  few.ranks.named(), few.made.root);
    advice = "Every rank must name the same root.";
  } else if (many.made.bytes == few.made.bytes) {
    finding.summary = fmt::format("{} called {}, and {} did too, but they do not meet", most, call, few.ranks.named());
    advice = "Check that all of them pass the same communicator, root and size.";
  } else {
    finding.summary =
        fmt::format("{} called {} for {}, but {} for {}", most, call, model::counted(many.made.bytes, "byte"),
                    few.ranks.named(), model::counted(few.made.bytes, "byte"));
    advice = "Every rank must pass the same amount of data. Check how the count and the datatype are worked out.";
  }
  finding.summary = model::capitalised(finding.summary) + ".";
  finding.advice.push_back(advice);
}

}  // namespace

std::optional<model::Finding> find_collective_mismatch(const Standstill& standstill) {
  std::vector<Side> sides;
  if (standstill.dispute) sides = sides_of_dispute(standstill.world, *standstill.dispute);
  for (const auto& cycle : standstill.cycles) {
    if (sides.empty() && std::ranges::all_of(cycle, [&](Rank rank) { return standstill.is_in_collective(rank); })) {
      sides = sides_of_cycle(standstill, cycle);
    }
  }
  if (sides.empty()) return std::nullopt;

  model::Finding finding{.cause = model::Cause::collective_mismatch};
  if (sides.size() == 1) {
    finding.culprits.ranks = sides[0].ranks;
    finding.summary = model::capitalised(fmt::format("{} in {}, which does not finish.",
                                                     ranks_that(sides[0].ranks, "waits", "wait"), sides[0].made.call));
    finding.advice = {
        "They may disagree on its communicator, root or size, or a message may have been lost. Under `hangdog run`, "
        "with the recorder, the next report can tell which."};
    return finding;
  }
  std::vector<Rank> few;
  for (size_t i = 1; i < sides.size(); ++i) {
    for (const Rank rank : sides[i].ranks.ids()) few.push_back(rank);
  }
  finding.culprits.ranks = RankSet::of(std::move(few));
  describe_difference(standstill.world, sides, finding);
  constexpr size_t most_sides = 3;
  for (size_t i = 0; i < std::min(sides.size(), most_sides); ++i) {
    finding.facts.push_back(describe_side(sides[i], !standstill.dispute));
  }
  return finding;
}

}  // namespace hangdog::judge::mpi
