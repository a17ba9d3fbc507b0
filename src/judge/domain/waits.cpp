#include "judge/domain/waits.hpp"

#include <algorithm>
#include <array>

#include "judge/domain/matching.hpp"

namespace hangdog::judge::domain {
namespace {

class WaitFinder {
 public:
  WaitFinder(const World& world, const RankSet& outcasts)
      : world_(world), outcasts_(outcasts), waits_{Graph(world.size())}, graph_(waits_.graph), matcher_(world) {
    waits_.waiting.reserve(world.size());
    waits_.wire = graph_.add_node();
    beyond_ = graph_.add_node();
    graph_.require(beyond_, 0);
    everyone_.members = std::vector<model::RankRun>{{0, 1, static_cast<int32_t>(world.size())}};
  }

  Waits finish() && {
    for (Rank rank = 0; is_rank(world_, rank); ++rank) add_rank(rank);
    graph_.seal();
    return std::move(waits_);
  }

 private:
  // Nodes for the members of a communicator: all of them, and those that a wait for any of them is laid on.
  struct MemberNodes {
    Node all;
    Node blamed;
  };

  Node any_of(const std::vector<Rank>& ranks) {
    const Node node = graph_.add_node();
    for (const Rank rank : ranks) graph_.add({node, rank, rank});
    return node;
  }

  MemberNodes member_nodes(const Comm& comm) {
    if (const auto found = member_nodes_.find(comm.id); found != member_nodes_.end()) return found->second;
    std::vector<Rank> ranks;
    for_each_member(world_, comm, [&](Rank rank) { ranks.push_back(rank); });
    MemberNodes nodes{any_of(ranks), 0};
    // Ranks that have finished their work are to blame only when one rank alone is left waiting.
    const size_t finished = std::erase_if(ranks, [&](Rank rank) { return has_finalized(world_[rank]); });
    nodes.blamed = finished && ranks.size() > 1 ? any_of(ranks) : nodes.all;
    return member_nodes_[comm.id] = nodes;
  }

  const CollectiveCall& collective(const Comm& comm, const Operation& op) {
    if (const CollectiveCall* known = waits_.collective_call_of(&op)) return *known;
    CollectiveCall found = survey(world_, comm, op, outcasts_);
    if (found.disputed) {
      found.blame = graph_.add_node();
    } else if (!found.absent.empty()) {
      found.blame = any_of(found.absent);
    } else {
      std::vector<Rank> held_up = found.inside;
      std::erase_if(held_up, [&](Rank rank) { return is_in_call(world_[rank]); });
      found.blame = held_up.empty() ? waits_.wire : any_of(held_up);
    }
    return waits_.collectives[{op.comm, op.kind, op.number}] = std::move(found);
  }

  // A rank needs only its neighbours, or only a root that has already sent, so the absent may not be what holds it up.
  bool may_lack_only_data(Rank rank, const Comm& comm, const Operation& op) {
    const auto* made = collective_of(comm, op.number);
    if (made && made->call != last_call_.first) last_call_ = {made->call, model::kind_of_call(made->call)};
    if (made && last_call_.second == model::CallKind::neighbourhood) return true;
    if (!made || made->root == rank || !is_rank(world_, made->root)) return false;
    const Comm* at_root = comm_of(world_[made->root], comm.id);
    return last_call_.second == model::CallKind::from_root && at_root && at_root->collectives >= op.number &&
           std::ranges::none_of(world_[made->root].now->ops, [&](const Operation& other) {
             return other.kind == op.kind && other.comm == op.comm && other.number == op.number;
           });
  }

  bool knows_other_worlds(Rank rank) const { return world_[rank].now && world_[rank].now->knows_other_worlds; }

  std::pair<Match::Kind, Need> need_for(Rank rank, const Operation& op) {
    const Comm* comm = comm_of(world_[rank], op.comm);
    const bool may_lead_outside = op.kind == OperationKind::outside || (!comm && knows_other_worlds(rank));
    if (may_lead_outside) waits_.outside.add(rank);
    if (may_lead_outside || op.kind == OperationKind::file_io) {
      return {Match::unneeded, {.release = beyond_, .blame = beyond_}};
    }
    if (comm && is_collective(op.kind)) {
      const CollectiveCall& found = collective(*comm, op);
      const bool lacking = found.disputed || !found.absent.empty();
      const bool certain = found.certain && (found.disputed || !may_lack_only_data(rank, *comm, op));
      // Any member could release it: a collective need not synchronise, and may be passed on by those that have left.
      return {lacking ? Match::lacking : Match::found, {0, member_nodes(*comm).all, found.blame, certain}};
    }
    const bool addressed = is_rank(world_, op.peer) || (is_receive(op.kind) && op.peer == model::any_value);
    if (!comm || op.kind == OperationKind::opaque || !addressed) {
      const MemberNodes members = member_nodes(comm ? *comm : everyone_);
      return {Match::unneeded, {0, members.all, members.blamed, false}};
    }
    const Match match = matcher_.match(rank, op);
    if (match.peer == model::any_value) {
      const MemberNodes members = member_nodes(*comm);
      return {match.kind, {0, members.all, members.blamed, match.certain}};
    }
    if (match.kind != Match::found) return {match.kind, {0, match.peer, match.peer, match.certain}};
    // Nothing needs to be lost for a send to stay where its receiver has finished.
    const RankView& peer = world_[match.peer];
    const bool left = has_died(peer) || (is_send(op.kind) && has_finalized(peer));
    return {Match::found, {0, match.peer, left ? match.peer : waits_.wire, false}};
  }

  // False if the thread waits for no known operation.
  bool add_thread(Node node, Rank rank, const model::CallingThread& thread, bool steady) {
    for (auto& needs : sorted_) needs.clear();
    for (const Operation& op : world_[rank].now->ops) {
      if (op.waiter != thread.tid) continue;
      auto [kind, need] = need_for(rank, op);
      need.from = node;
      need.op = &op;
      need.in_collective = is_collective(op.kind);
      need.certain = need.certain && steady && thread.blocked;
      sorted_[kind].push_back(need);
    }
    const bool wants_all =
        thread.blocked ? !thread.wants_any : model::kind_of_call(thread.call) == model::CallKind::poll_for_all;
    if (const auto& lacking = sorted_[Match::lacking]; wants_all && !lacking.empty()) {
      graph_.require(node, static_cast<int32_t>(lacking.size()));
      for (const Need& need : lacking) graph_.add(need);
      return true;
    }
    // It is not known which of these keeps it waiting, so any could release it. Those with a match are the least
    // likely.
    const bool has_suspects = !sorted_[Match::lacking].empty() || !sorted_[Match::unneeded].empty();
    if (wants_all && has_suspects) {
      for (Need& need : sorted_[Match::found]) need.blame = sorted_[Match::unneeded].front().blame;
    }
    for (const auto& needs : sorted_) {
      for (const Need& need : needs) graph_.add(need);
    }
    return has_suspects || !sorted_[Match::found].empty();
  }

  void add_guess(Node node, Rank rank) {
    const std::string_view call = call_of(world_[rank]);
    if (model::kind_of_call(call) == model::CallKind::connect || knows_other_worlds(rank)) {
      waits_.outside.add(rank);
      return graph_.add({node, beyond_, beyond_});
    }
    const MemberNodes members = member_nodes(everyone_);
    if (!is_collective_call(call)) return graph_.add({node, members.all, members.blamed, false});
    const auto [others, is_new] = not_in_call_.try_emplace(call);
    if (is_new) {
      const auto ranks =
          ranks_where(world_, [&](const RankView& view) { return !is_in_call(view) || call_of(view) != call; });
      others->second = ranks.empty() ? members.all : any_of(ranks.ids());
    }
    graph_.add({node, members.all, others->second, false});
  }

  void add_rank(Rank rank) {
    const RankView& view = world_[rank];
    if (has_departed(view) || outcasts_.contains(rank)) return;
    if (!is_in_call(view)) return graph_.require(rank, 0);
    waits_.waiting.push_back(rank);
    threads_.clear();
    if (view.now) {
      for (const auto& thread : view.now->threads) {
        if (thread.blocked || (view.state == RankState::polling && !thread.call.empty())) threads_.push_back(&thread);
      }
    }
    if (threads_.empty()) add_guess(rank, rank);
    const bool steady = stands_still(view);
    for (const auto* thread : threads_) {
      const Node node = threads_.size() == 1 ? rank : graph_.add_node();
      if (node != rank) graph_.add({rank, node, node});
      const bool may_hide_a_wait_outside = knows_other_worlds(rank) && !view.now->exact;
      if (may_hide_a_wait_outside || !add_thread(node, rank, *thread, steady)) add_guess(node, rank);
    }
  }

  const World& world_;
  const RankSet& outcasts_;
  Waits waits_;
  Graph& graph_;
  Matcher matcher_;
  Node beyond_ = 0;  // goes on by itself
  Comm everyone_;
  std::pair<std::string_view, model::CallKind> last_call_;  // most ranks make the call of the one before
  std::unordered_map<uint64_t, MemberNodes> member_nodes_;
  std::map<std::string_view, Node> not_in_call_;
  std::array<std::vector<Need>, 3> sorted_;  // by Match::Kind
  std::vector<const model::CallingThread*> threads_;
};

}  // namespace

Waits find_waits(const World& world, const RankSet& outcasts) { return WaitFinder(world, outcasts).finish(); }

}  // namespace hangdog::judge::domain
