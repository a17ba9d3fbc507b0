#include <algorithm>

#include "judge/mpi/waits.hpp"

namespace hangdog::judge::mpi {
namespace {

// Compares the last few collectives, up to `last`, of one member after another.
class Minutes {
 public:
  explicit Minutes(uint64_t last) : last_(last) {}

  void add(const MpiComm& comm) {
    if (previous_ && previous_->recent.get() == comm.recent.get() && previous_->collectives == comm.collectives) return;
    previous_ = &comm;
    for (uint64_t back = 0; back < std::min<uint64_t>(depth, last_); ++back) {
      const auto* made = collective_of(comm, last_ - back);
      if (!made) continue;
      const auto*& first = first_[back];
      if (!first) first = made;
      if (first->call != made->call || first->root != made->root) {
        other_call_ = std::min(other_call_, last_ - back);
      } else if (first->bytes == model::mpi_any) {
        first = made;
      } else if (made->bytes != model::mpi_any && made->bytes != first->bytes) {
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
  const MpiComm* previous_ = nullptr;
  const model::MpiCollective* first_[depth] = {};
};

bool is_still_in(const RankView& view, const MpiOp& meeting) {
  return std::ranges::any_of(view.now->ops, [&](const MpiOp& op) {
    return op.kind == meeting.kind && op.comm == meeting.comm && op.number == meeting.number;
  });
}

}  // namespace

Meeting survey(const World& world, const MpiComm& comm, const MpiOp& op, const RankSet& outcasts) {
  Meeting meeting{.comm = &comm, .kind = op.kind, .number = op.number, .certain = true};
  const bool recovery = op.kind == MpiOpKind::recovery;
  Minutes minutes(op.number);
  for_each_member(world, comm, [&](Rank rank) {
    fetch_ahead(world, rank);
    const RankView& view = world[rank];
    if (recovery && (view.stance == Stance::gone || outcasts.contains(rank))) return;
    const MpiComm* own = comm_of(view, comm.id);
    meeting.certain = meeting.certain && exact_comm_of(view, comm.id);
    if (own && !recovery) minutes.add(*own);
    if (!own || (recovery ? own->recoveries : own->collectives) < op.number) {
      meeting.absent.push_back(rank);
    } else if (is_still_in(view, op)) {
      meeting.inside.push_back(rank);
    }
  });
  meeting.disputed = minutes.disputed(meeting.absent.empty());
  meeting.certain = meeting.certain && (meeting.disputed == op.number || !meeting.absent.empty());
  return meeting;
}

const Meeting* Waits::meeting_of(const MpiOp* op) const {
  if (!op) return nullptr;
  const auto found = meetings.find({op->comm, op->kind, op->number});
  return found == meetings.end() ? nullptr : &found->second;
}

}  // namespace hangdog::judge::mpi
