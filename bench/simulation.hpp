// Snapshots of a hung MPI job that is larger than any that can be run here. Each rank is pinned to a CPU of its own,
// and has exchanged messages with two neighbours. One rank in the middle is at fault.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "model/evidence.hpp"
#include "model/settings.hpp"

namespace hangdog::bench {

inline constexpr int ranks_on_a_node = 128;

class Simulation {
 public:
  Simulation(int size, model::Cause cause)
      : size_(size), cause_(cause), members_(std::vector<model::RankRun>{{0, 1, size}}), models_(ranks_on_a_node) {
    model::Settings settings;
    for (int number = 0; number < 60; ++number) {
      settings[fmt::format("env:VARIABLE_{}", number)] = "(hidden 123)";
      settings[fmt::format("library:libpart{}", number)] =
          fmt::format("/usr/lib/libpart{}.so (build 0123abcd)", number);
    }
    for (int cpu = 0; cpu < ranks_on_a_node; ++cpu) {
      settings["cpu-affinity"] = std::to_string(cpu);
      models_[cpu].settings = settings;
    }
    model::merge_settings(models_);
  }

  static model::Part part() { return {"", "step:1.0"}; }
  static std::string host(int node) { return fmt::format("n{}", node + 1); }
  int nodes() const { return (size_ + ranks_on_a_node - 1) / ranks_on_a_node; }
  model::IdSet::Range ranks_on(int node) const {
    return {node * ranks_on_a_node, std::min(size_, (node + 1) * ranks_on_a_node) - 1};
  }
  model::Rank culprit() const { return size_ / 2; }

  bool is_right(const model::Verdict& verdict) const {
    model::RankSet culprits{culprit()};
    if (cause_ == model::Cause::deadlock) culprits.add(0, size_ - 1);
    if (cause_ == model::Cause::network) culprits.add(culprit() - 1);
    return verdict.state == model::State::hung && verdict.cause == cause_ && verdict.culprits.ranks == culprits;
  }

  // A light look finds no stacks and no settings.
  model::Node node(int index, bool deep = true) const {
    model::Node node{.host = host(index), .window = model::Seconds(0.25), .cpus = ranks_on_a_node};
    node.processes.reserve(ranks_on_a_node);
    for (auto [rank, last] = ranks_on(index); rank <= last; ++rank) {
      const model::Pid pid = 100000 + rank % ranks_on_a_node;
      const model::Identity identity{part(), rank, size_};
      if (rank == culprit() && cause_ == model::Cause::rank_exited) {
        node.departed.push_back({identity, pid, "solver", {.code = 0}, state(rank, pid)});
        continue;
      }
      model::Process& process =
          node.processes.emplace_back(model::Process{.pid = pid,
                                                     .program = "solver",
                                                     .command = command_,
                                                     .identity = identity,
                                                     .uses_mpi = true,
                                                     .resident = uint64_t{1} << 30,
                                                     .threads = {{.tid = pid, .name = "solver", .cpu = 1}},
                                                     .motion = model::Motion{1000, 2},
                                                     .mpi = state(rank, pid),
                                                     .mpi_as_before = true});
      if (rank == culprit() && cause_ == model::Cause::stopped) process.threads[0].state = model::RunState::stopped;
      if (!deep) continue;
      process.threads[0].samples = {rank == culprit() ? odd_stack_ : stack_};
      process.exposure.emplace();
      process.data_still_for = model::Seconds(600);
      process.settings = models_[rank % ranks_on_a_node].settings;
      process.own_settings = models_[rank % ranks_on_a_node].own_settings;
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

  model::RankRecord state(model::Rank rank, model::Pid pid) const {
    using enum model::Cause;
    const bool odd = rank == culprit();
    const model::Rank next = (rank + 1) % size_;
    const model::Rank previous = (rank + size_ - 1) % size_;
    model::RankRecord state{{model::RankPhase::running, rank, size_, 400000, 0, true},
                            "Open MPI v4.1.4",
                            false,
                            {{pid, "MPI_Recv", true, 0, 400001}}};
    model::Comm& world = state.comms.emplace_back(model::Comm{.id = model::world_comm, .members = members_});
    world.channels = {{std::min(previous, next), {100000}, {100000}}, {std::max(previous, next), {100000}, {100000}}};
    state.pulse.tolerates_failures = cause_ == left_behind;
    if (cause_ == collective_mismatch || ((cause_ == rank_exited || cause_ == stopped) && !odd)) {
      state.threads[0].call = odd ? "MPI_Barrier" : "MPI_Allreduce";
      state.ops.push_back(
          {.kind = model::OperationKind::collective, .comm = model::world_comm, .number = 1, .waiter = pid});
      world.collectives = 1;
      world.recent = odd ? barrier_ : allreduce_;
    } else if (cause_ == rank_exited || cause_ == stopped) {
      state.pulse.blocked = state.threads[0].blocked = false;
    } else if (cause_ == left_behind && !odd) {
      state.threads[0].call = "MPIX_Comm_agree";
      state.ops.push_back(
          {.kind = model::OperationKind::recovery, .comm = model::world_comm, .number = 1, .waiter = pid});
      state.pulse.failures = world.recoveries = 1;
      state.declared_dead = {culprit()};
    } else {
      state.ops.push_back(
          {.kind = model::OperationKind::receive, .comm = model::world_comm, .peer = next, .tag = 0, .waiter = pid});
      if (cause_ == network && odd) ++world.channels[0].sent.count;
    }
    return state;
  }

  int size_;
  model::Cause cause_;
  model::Shared<std::vector<model::RankRun>> members_;
  std::vector<model::Process> models_;  // for their settings, by CPU
  model::Shared<std::vector<std::string>> command_ = std::vector<std::string>{"/home/user/solver", "case.ini"};
  model::Shared<std::vector<model::Collective>> barrier_ = std::vector<model::Collective>{{"MPI_Barrier"}};
  model::Shared<std::vector<model::Collective>> allreduce_ = std::vector<model::Collective>{{"MPI_Allreduce"}};
  model::Shared<model::Stack> stack_ = stack_at(10);
  model::Shared<model::Stack> odd_stack_ = stack_at(20);
};

}  // namespace hangdog::bench
