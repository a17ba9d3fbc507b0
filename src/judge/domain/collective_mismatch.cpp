// Ranks stand in different collectives, or disagree on the root or size of one.
#include <algorithm>

#include "judge/domain/causes.hpp"

namespace hangdog::judge::domain {
namespace {

// Ranks that made the same call.
struct Side {
  model::Collective made;
  const Comm* comm = nullptr;
  RankSet ranks;
  int32_t routine = 0;
};

class Sides {
 public:
  // Ranks come in rising order.
  void add(Rank rank, const RankView& view, const model::Collective& made, const Comm* comm) {
    const uint64_t id = comm ? comm->id : 0;
    if (last_ == sides_.end() || last_->first != std::tie(made.call, made.root, made.bytes, id))
      last_ = sides_.try_emplace({made.call, made.root, made.bytes, id}, Side{made, comm}).first;
    last_->second.ranks.add(rank);
    last_->second.routine = std::max(last_->second.routine, view.routine);
  }

  // Of two as large, the more routine one comes first.
  std::vector<Side> largest_first() const {
    std::vector<std::pair<std::tuple<int64_t, int32_t, Rank>, const Side*>> order;
    for (const auto& [key, side] : sides_) {
      order.push_back({{-static_cast<int64_t>(side.ranks.size()), -side.routine, side.ranks.front()}, &side});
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
      const Comm* comm = comm_of(world[rank], collective.comm->id);
      const auto* made = comm ? collective_of(*comm, collective.disputed) : nullptr;
      if (!made || (by_size && made->bytes == model::any_value)) continue;
      sides.add(rank, world[rank], {made->call, made->root, by_size ? made->bytes : model::any_value}, comm);
    }
    return sides.largest_first();
  };
  auto sides = divide(false);
  return sides.size() > 1 ? sides : divide(true);
}

std::vector<Side> sides_of_cycle(const Standstill& standstill, const std::vector<Rank>& cycle) {
  Sides sides;
  for (const Rank rank : cycle) {
    const Operation* op = standstill.op_of(rank);
    const Comm* comm = op ? comm_of(standstill.world[rank], op->comm) : nullptr;
    const auto* made = comm && op->kind == OperationKind::collective ? collective_of(*comm, op->number) : nullptr;
    sides.add(rank, standstill.world[rank], {made ? made->call : std::string(call_of(standstill.world[rank]))}, comm);
  }
  return sides.largest_first();
}

Observation describe_side(const Side& side, bool with_communicator) {
  with_communicator &= side.comm && side.comm->kind == model::CommKind::communicator;
  std::optional<int64_t> size;
  if (with_communicator) {
    for (const auto& run : *side.comm->members) size = size.value_or(0) + run.count;
  }
  const model::Collective& made = side.made;
  return {"side-of-mismatch",
          {{"ranks", side.ranks},
           {"call", made.call},
           {"root", only_if(made.root != model::any_value, made.root)},
           {"bytes", only_if(made.bytes != model::any_value, made.bytes)},
           {"communicator_size", size},
           {"on_world", with_communicator && side.comm->id == model::world_comm}}};
}

Observation describe_difference(const World& world, const Side& many, const Side& few, const RankSet& culprits) {
  const std::string& call = many.made.call;
  const model::Field most{"most", Observation{"majority", {{"ranks", many.ranks}, {"count", many.ranks.size()}}}};
  const model::Field called{"call", call};
  const model::Field others{"few", few.ranks};
  if (call != few.made.call) {
    const bool still_there = std::ranges::all_of(many.ranks.ids(), [&](Rank rank) {
      return world[rank].state != RankState::free && call_of(world[rank]) == call;
    });
    return {"collective-skipped",
            {most,
             called,
             {"few", culprits},
             {"other_call", few.made.call},
             {"waiting", only_if(still_there, many.ranks.size())}}};
  }
  if (many.comm && few.comm && many.comm->id != few.comm->id) {
    return {"communicators-differ",
            {most,
             called,
             others,
             {"file", few.comm->kind == model::CommKind::file},
             {"window", few.comm->kind == model::CommKind::window}}};
  }
  if (many.made.root != few.made.root)
    return {"roots-differ", {most, called, others, {"root", many.made.root}, {"other_root", few.made.root}}};
  if (many.made.bytes == few.made.bytes) return {"calls-do-not-meet", {most, called, others}};
  return {"sizes-differ", {most, called, others, {"bytes", many.made.bytes}, {"other_bytes", few.made.bytes}}};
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
    // Their stacks show one call, and no difference.
    if (standstill.world[sides[0].ranks.front()].now == nullptr) finding.cause = model::Cause::unknown;
    finding.add({"collective-does-not-finish", {{"ranks", sides[0].ranks}, {"call", sides[0].made.call}}});
    return finding;
  }
  std::vector<Rank> few;
  for (size_t i = 1; i < sides.size(); ++i) {
    for (const Rank rank : sides[i].ranks.ids()) few.push_back(rank);
  }
  finding.culprits.ranks = RankSet::of(std::move(few));
  finding.add(describe_difference(standstill.world, sides[0], sides[1], finding.culprits.ranks));
  if (sides[0].ranks.size() == sides[1].ranks.size() && sides[0].routine == sides[1].routine) {
    finding.culprits.ranks.add(sides[0].ranks);
    if (sides[0].made.call != sides[1].made.call) {
      finding.observations = {{"sides-are-even",
                               {{"ranks", sides[0].ranks},
                                {"call", sides[0].made.call},
                                {"others", sides[1].ranks},
                                {"other_call", sides[1].made.call}}}};
    }
  }
  constexpr size_t most_sides = 3;
  for (size_t i = 0; i < std::min(sides.size(), most_sides); ++i) {
    finding.add(describe_side(sides[i], !standstill.dispute));
  }
  return finding;
}

}  // namespace hangdog::judge::domain
