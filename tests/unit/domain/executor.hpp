// A reference executor for small MPI programs, and the looks that a recorder would give of them. Large sends wait for
// their receive and small ones are buffered; rooted collectives wait only for the data that they need.
#pragma once

#include <algorithm>
#include <map>
#include <random>

#include "judge/domain/analysis.hpp"

namespace hangdog::judge::domain::test {

using model::any_value;
using model::OperationKind;
using model::Rank;

constexpr int64_t small = 8;
constexpr int64_t large = 1 << 20;
constexpr uint64_t second_comm = 2;

struct Step {
  std::string call;
  Rank peer = any_value;  // or root
  int32_t tag = 0;
  int64_t bytes = small;
  uint64_t comm = model::world_comm;

  bool sends() const { return call == "MPI_Send" || call == "MPI_Isend"; }
  bool receives() const { return call == "MPI_Recv" || call == "MPI_Irecv"; }
};
using Program = std::vector<Step>;

inline Step send(Rank to, int32_t tag = 0, int64_t bytes = small) { return {"MPI_Send", to, tag, bytes}; }
inline Step isend(Rank to, int32_t tag = 0, int64_t bytes = small) { return {"MPI_Isend", to, tag, bytes}; }
inline Step recv(Rank from, int32_t tag = 0) { return {"MPI_Recv", from, tag}; }
inline Step irecv(Rank from, int32_t tag = 0) { return {"MPI_Irecv", from, tag}; }
inline Step waitall() { return {"MPI_Waitall"}; }
inline Step barrier() { return {"MPI_Barrier"}; }
inline Step bcast(Rank root, int64_t bytes = small) { return {"MPI_Bcast", root, 0, bytes}; }
inline Step reduce(Rank root) { return {"MPI_Reduce", root}; }
// Outside MPI for good.
inline Step compute() { return {"compute"}; }
inline Step on_second(Step step) {
  step.comm = second_comm;
  return step;
}

struct Look {
  std::vector<model::RankRecord> states;
  std::vector<RankState> rank_states;

  std::vector<RankView> views() const {
    std::vector<RankView> world;
    for (size_t rank = 0; rank < states.size(); ++rank) {
      const auto& call = states[rank].threads[0].call;
      world.push_back({rank_states[rank], &states[rank], &states[rank], call, "n1"});
    }
    return world;
  }
  Analysis analysis() const { return analyse(views()); }
};

class Executor {
 public:
  explicit Executor(std::vector<Program> programs) : ranks_(programs.size()) {
    for (size_t rank = 0; rank < programs.size(); ++rank) ranks_[rank].program = std::move(programs[rank]);
  }

  bool delivers = true;

  // Makes up to `limit` moves, each one of those that are possible.
  Executor& run(std::mt19937& random, int limit = 1000) {
    std::vector<int> moves(3 * ranks_.size());
    for (size_t i = 0; i < moves.size(); ++i) moves[i] = static_cast<int>(i);
    const auto make = [&](int move) {
      return move % 3 == 0 ? enter(move / 3) : move % 3 == 1 ? deliver(move / 3, random) : leave(move / 3);
    };
    do std::ranges::shuffle(moves, random);
    while (limit-- > 0 && std::ranges::any_of(moves, make));
    return *this;
  }

  bool finished() const {
    return std::ranges::all_of(ranks_, [](const Process& rank) { return rank.next == rank.program.size(); });
  }
  size_t position(Rank rank) const { return ranks_[rank].next; }

  Look look() const {
    Look look;
    for (Rank rank = 0; rank < size(); ++rank) {
      look.states.push_back(state_of(rank));
      look.rank_states.push_back(look.states.back().pulse.blocked ? RankState::blocked : RankState::free);
    }
    return look;
  }

 private:
  struct Transfer {
    Step step;
    uint64_t number = 0;
    int message = -1;  // a send's own, or the one that a receive has got
  };
  struct Message {
    Rank from;
    Step step;
    bool matched = false;
  };
  struct Process {
    Program program;
    size_t next = 0;
    bool inside = false;
    std::vector<Transfer> pending;
    std::map<uint64_t, Program> collectives;
    std::map<uint64_t, std::map<Rank, model::PeerTraffic>> channels;
  };

  Rank size() const { return static_cast<Rank>(ranks_.size()); }

  static uint64_t count(model::MessageTally& tally, uint64_t tag) {
    tally.tags += tag;
    tally.squares += tag * tag;
    return ++tally.count;
  }

  bool enter(Rank rank) {
    Process& process = ranks_[rank];
    if (process.inside || process.next == process.program.size()) return false;
    const Step& step = process.program[process.next];
    if (step.call == "compute") return false;
    if (step.sends()) {
      const uint64_t number = count(process.channels[step.comm][step.peer].sent, step.tag);
      process.pending.push_back({step, number, static_cast<int>(messages_.size())});
      messages_.push_back({rank, step});
    } else if (step.receives()) {
      process.pending.push_back({step});
    } else if (step.call != "MPI_Waitall") {
      process.collectives[step.comm].push_back(step);
    }
    process.inside = true;
    // A call that needs nothing from outside is never seen twice.
    if (step.call == "MPI_Isend" || step.call == "MPI_Irecv") {
      process.inside = false;
      ++process.next;
    } else if ((step.call == "MPI_Bcast" && step.peer == rank) || (step.call == "MPI_Reduce" && step.peer != rank)) {
      leave(rank);
    }
    return true;
  }

  // Gives the oldest message of some sender that a receive wants to the oldest such receive.
  bool deliver(Rank rank, std::mt19937& random) {
    const auto first = static_cast<Rank>(random() % size());
    for (Rank i = 0; i < size() && delivers; ++i) {
      for (size_t id = 0; id < messages_.size(); ++id) {
        Message& message = messages_[id];
        if (message.matched || message.step.peer != rank || message.from != (first + i) % size()) continue;
        for (Transfer& transfer : ranks_[rank].pending) {
          const Step& wanted = transfer.step;
          if (!wanted.receives() || transfer.message >= 0 || wanted.comm != message.step.comm ||
              (wanted.peer != any_value && wanted.peer != message.from) ||
              (wanted.tag != any_value && wanted.tag != message.step.tag)) {
            continue;
          }
          transfer.message = static_cast<int>(id);
          return message.matched = true;
        }
      }
    }
    return false;
  }

  bool may_leave_collective(Rank rank, const Step& step) {
    const size_t number = ranks_[rank].collectives[step.comm].size();
    for (Rank other = 0; other < size(); ++other) {
      const bool needed =
          step.call == "MPI_Bcast" ? other == step.peer : step.call != "MPI_Reduce" || rank == step.peer;
      if (!needed) continue;
      const Program& made = ranks_[other].collectives[step.comm];
      if (made.size() < number || (other != rank && !delivers)) return false;
      const Step& theirs = made[number - 1];
      if (theirs.call != step.call || theirs.peer != step.peer || theirs.bytes != step.bytes) return false;
    }
    return true;
  }

  bool leave(Rank rank) {
    Process& process = ranks_[rank];
    if (!process.inside) return false;
    const Step& step = process.program[process.next];
    if (step.sends() || step.receives() || step.call == "MPI_Waitall") {
      const auto first = step.call == "MPI_Waitall" ? process.pending.begin() : process.pending.end() - 1;
      const auto is_over = [&](const Transfer& transfer) {
        return transfer.step.receives() ? transfer.message >= 0
                                        : transfer.step.bytes == small || messages_[transfer.message].matched;
      };
      if (!std::all_of(first, process.pending.end(), is_over)) return false;
      for (auto transfer = first; transfer != process.pending.end(); ++transfer) {
        const Message& message = messages_[transfer->message];
        if (transfer->step.receives())
          count(process.channels[message.step.comm][message.from].received, message.step.tag);
      }
      process.pending.erase(first, process.pending.end());
    } else if (!may_leave_collective(rank, step)) {
      return false;
    }
    process.inside = false;
    ++process.next;
    return true;
  }

  model::RankRecord state_of(Rank rank) const {
    constexpr model::Pid tid = 1;
    Process process = ranks_[rank];
    const bool over = process.next == process.program.size();
    const Step step = over ? Step{"MPI_Finalize"} : process.inside ? process.program[process.next] : Step{};
    model::RankRecord state{.pulse = {over ? model::RankPhase::finalizing : model::RankPhase::running, rank, size()},
                            .threads = {{tid, step.call, !step.call.empty()}}};
    state.pulse.blocked = !step.call.empty();
    const bool transfers = step.sends() || step.receives();
    for (const Transfer& transfer : process.pending) {
      const Step& made = transfer.step;
      const bool awaited = step.call == "MPI_Waitall" || (transfers && &transfer == &process.pending.back());
      state.ops.push_back({made.sends() ? OperationKind::send : OperationKind::receive, made.comm, made.peer, made.tag,
                           made.bytes, transfer.number, awaited ? tid : 0});
    }
    if (process.inside && !transfers && step.call != "MPI_Waitall") {
      state.ops.push_back({.kind = OperationKind::collective,
                           .comm = step.comm,
                           .number = process.collectives[step.comm].size(),
                           .waiter = tid});
    }
    for (const uint64_t id : {model::world_comm, second_comm}) {
      std::vector<model::Collective> recent;
      for (const Step& made : process.collectives[id]) recent.push_back({made.call, made.peer, made.bytes});
      auto& comm = state.comms.emplace_back(model::Comm{.id = id,
                                                        .members = std::vector<model::RankRun>{{0, 1, size()}},
                                                        .collectives = recent.size(),
                                                        .recent = recent});
      for (const auto& [peer, channel] : process.channels[id])
        comm.channels.push_back({peer, channel.sent, channel.received});
    }
    return state;
  }

  std::vector<Process> ranks_;
  std::vector<Message> messages_;
};

// The look at these programs once nothing more can happen.
inline Look at_rest(std::vector<Program> programs, bool delivers = true) {
  std::mt19937 random(1);
  Executor executor(std::move(programs));
  executor.delivers = delivers;
  return executor.run(random).look();
}

}  // namespace hangdog::judge::domain::test
