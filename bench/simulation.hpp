// Snapshots of a hung MPI job that is larger than any that can be run here. One rank in the middle is at fault.
#pragma once

#include <string>

#include "model/evidence.hpp"

namespace hangdog::bench {

inline constexpr int ranks_on_a_node = 128;

class Simulation {
 public:
  Simulation(int size, model::Cause cause)
      : size_(size), cause_(cause), members_(std::vector<model::MpiRun>{{0, 1, size}}) {
    for (int variable = 0; variable < 60; ++variable)
      settings_[std::string("env:V").append(std::to_string(variable))] = "(hidden 123)";
  }

  static model::Part part() { return {"", "step:1.0"}; }
  static std::string host(int node) { return std::string("n").append(std::to_string(node + 1)); }
  int nodes() const { return (size_ + ranks_on_a_node - 1) / ranks_on_a_node; }
  model::Rank culprit() const { return size_ / 2; }

  model::Node node(int index) const {
    model::Node node{.host = host(index), .window = model::Seconds(0.25), .cpus = ranks_on_a_node};
    const model::Shared<model::Settings> settings = settings_;
    node.processes.reserve(ranks_on_a_node);
    for (int rank = index * ranks_on_a_node; rank < std::min(size_, (index + 1) * ranks_on_a_node); ++rank) {
      const model::Pid pid = 1000 + rank % ranks_on_a_node;
      const model::Identity identity{part(), rank, size_};
      if (rank == culprit() && cause_ == model::Cause::rank_exited) {
        node.departed.push_back({identity, pid, "solver", {.code = 0}, state(rank, pid)});
        continue;
      }
      node.processes.push_back(
          {.pid = pid,
           .program = "solver",
           .identity = identity,
           .uses_mpi = true,
           .threads = {{.tid = pid, .cpu = 1, .samples = {rank == culprit() ? odd_stack_ : stack_}}},
           .motion = model::Motion{1000, 2},
           .mpi = state(rank, pid),
           .mpi_as_before = true,
           .settings = settings});
    }
    return node;
  }

 private:
  static model::Stack stack_at(int line) {
    model::Stack stack{.complete = true};
    for (uint64_t depth = 0; depth < 12; ++depth) {
      const bool in_mpi = depth < 6;
      stack.frames.push_back({{in_mpi ? "/usr/lib/libmpi.so.40" : "/home/user/solver", "ab"},
                              depth + line,
                              {in_mpi ? "progress" : "step", "solver.c", line}});
    }
    return stack;
  }

  model::MpiState state(model::Rank rank, model::Pid pid) const {
    using enum model::Cause;
    model::MpiState state{
        {model::MpiPhase::running, rank, size_, 1000, 0, true}, "", false, {{pid, "MPI_Recv", true, 0, 1001}}};
    model::MpiComm& world = state.comms.emplace_back(model::MpiComm{.id = model::mpi_world, .members = members_});
    if (cause_ == collective_mismatch || (cause_ == rank_exited && rank != culprit())) {
      const bool odd = rank == culprit();
      state.threads[0].call = odd ? "MPI_Barrier" : "MPI_Allreduce";
      state.ops.push_back({.kind = model::MpiOpKind::collective, .comm = model::mpi_world, .number = 1, .waiter = pid});
      world.collectives = 1;
      world.recent = odd ? barrier_ : allreduce_;
    } else if (cause_ == rank_exited) {
      state.pulse.blocked = state.threads[0].blocked = false;
    } else {
      // Each waits for the next. Under `network`, the culprit has sent.
      state.ops.push_back({.kind = model::MpiOpKind::receive,
                           .comm = model::mpi_world,
                           .peer = (rank + 1) % size_,
                           .tag = 0,
                           .waiter = pid});
      if (cause_ == network && rank == culprit()) world.channels.push_back({rank - 1, {1}, {}});
    }
    return state;
  }

  int size_;
  model::Cause cause_;
  model::Shared<std::vector<model::MpiRun>> members_;
  model::Settings settings_;
  model::Shared<std::vector<model::MpiCollective>> barrier_ = std::vector<model::MpiCollective>{{"MPI_Barrier"}};
  model::Shared<std::vector<model::MpiCollective>> allreduce_ = std::vector<model::MpiCollective>{{"MPI_Allreduce"}};
  model::Shared<model::Stack> stack_ = stack_at(10);
  model::Shared<model::Stack> odd_stack_ = stack_at(20);
};

}  // namespace hangdog::bench
