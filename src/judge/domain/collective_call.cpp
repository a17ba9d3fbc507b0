#include <algorithm>

#include "judge/domain/waits.hpp"

namespace hangdog::judge::domain {
namespace {

// Compares the last few collectives, up to `last`, of one member after another.
class CallComparison {
 public:
  explicit CallComparison(uint64_t last) : last_(last) {}

  void add(const Comm& comm) {
    if (previous_ && previous_->recent.get() == comm.recent.get() && previous_->collectives == comm.collectives) return;
    previous_ = &comm;
    for (uint64_t back = 0; back < std::min<uint64_t>(depth, last_); ++back) {
      const auto* made = collective_of(comm, last_ - back);
      if (!made) continue;
      const auto*& first = first_[back];
      if (!first) first = made;
      if (first->call != made->call || first->root != made->root) {
        other_call_ = std::min(other_call_, last_ - back);
      } else if (first->bytes == model::any_value) {
        first = made;
      } else if (made->bytes != model::any_value && made->bytes != first->bytes) {
        other_size_ = other_size_ == none ? last_ - back : std::max(other_size_, last_ - back);
      }
    }
  }

  // Programs get away with sizes that differ, so an earlier such call counts only if nothing else explains the wait.
  uint64_t disputed(bool all_entered) const {
    if (other_call_ != none) return other_call_;
    return other_size_ == last_ || (all_entered && other_size_ != none) ? other_size_ : 0;
  }

 private:
  static constexpr size_t depth = 16;
  static constexpr uint64_t none = UINT64_MAX;
  uint64_t last_;
  uint64_t other_call_ = none;
  uint64_t other_size_ = none;
  const Comm* previous_ = nullptr;
  const model::Collective* first_[depth] = {};
};

bool is_still_in(const RankView& view, const Operation& collective) {
  return std::ranges::any_of(view.now->ops, [&](const Operation& op) {
    return op.kind == collective.kind && op.comm == collective.comm && op.number == collective.number;
  });
}

}  // namespace

CollectiveCall survey(const World& world, const Comm& comm, const Operation& op, const RankSet& outcasts) {
  CollectiveCall collective{.comm = &comm, .kind = op.kind, .number = op.number, .certain = true};
  const bool recovery = op.kind == OperationKind::recovery;
  CallComparison comparison(op.number);
  for_each_member(world, comm, [&](Rank rank) {
    const RankView& view = world[rank];
    if (recovery && (view.state == RankState::gone || outcasts.contains(rank))) return;
    const Comm* own = comm_of(view, comm.id);
    collective.certain = collective.certain && exact_comm_of(view, comm.id);
    if (own && !recovery) comparison.add(*own);
    if (!own || (recovery ? own->recoveries : own->collectives) < op.number) {
      collective.absent.push_back(rank);
    } else if (is_still_in(view, op)) {
      collective.inside.push_back(rank);
    }
  });
  collective.disputed = comparison.disputed(collective.absent.empty());
  collective.certain = collective.certain && (collective.disputed == op.number || !collective.absent.empty());
  return collective;
}

const CollectiveCall* Waits::collective_call_of(const Operation* op) const {
  if (!op) return nullptr;
  const auto found = collectives.find({op->comm, op->kind, op->number});
  return found == collectives.end() ? nullptr : &found->second;
}

}  // namespace hangdog::judge::domain
