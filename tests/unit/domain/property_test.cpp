#include <gtest/gtest.h>

#include "executor.hpp"

namespace hangdog::judge::domain::test {
namespace {

// Matching operations in one global order, of which a few are then dropped, swapped or changed.
std::vector<Program> random_programs(std::mt19937& random) {
  const auto below = [&](size_t limit) { return static_cast<int32_t>(random() % limit); };
  std::vector<Program> programs(2 + below(4));
  for (int steps = 1 + below(10); steps > 0; --steps) {
    const Rank from = below(programs.size());
    const Rank to = (from + 1 + below(programs.size() - 1)) % static_cast<Rank>(programs.size());
    const uint64_t comm = below(4) ? model::world_comm : second_comm;
    const int32_t tag = below(3);
    if (below(4) == 0) {
      const Step choices[] = {barrier(), bcast(from), reduce(from)};
      Step step = choices[below(3)];
      step.comm = comm;
      for (auto& program : programs) program.push_back(step);
      continue;
    }
    programs[from].push_back({below(2) ? "MPI_Send" : "MPI_Isend", to, tag, below(2) ? small : large, comm});
    programs[to].push_back(
        {below(2) ? "MPI_Recv" : "MPI_Irecv", below(5) ? from : any_value, below(5) ? tag : any_value, small, comm});
    if (below(3) == 0) programs[below(2) ? from : to].push_back(waitall());
  }
  for (int faults = below(4); faults > 0; --faults) {
    Program& program = programs[below(programs.size())];
    if (program.empty()) continue;
    const int32_t at = below(program.size());
    const int32_t fault = below(4);
    if (fault == 0) program.erase(program.begin() + at);
    if (fault == 1) program[at].tag = below(3);
    if (fault >= 2) std::swap(program[at], program[below(program.size())]);
  }
  for (auto& program : programs) program.push_back(waitall());
  return programs;
}

constexpr unsigned schedules = 3000;

TEST(MpiProperty, ProvesNoDeadlockInAScheduleThatCanFinish) {
  int proofs = 0;
  int finishes = 0;
  for (unsigned seed = 0; seed < schedules; ++seed) {
    std::mt19937 random(seed);
    Executor executor(random_programs(random));
    // Looks come at any moment, so messages are under way and ranks that could leave a call are still in it.
    for (int look = 0; look < 8; ++look) {
      const Analysis analysis = executor.run(random, static_cast<int>(random() % 12)).look().analysis();
      if (!analysis.finding || !analysis.finding->proven) continue;
      ++proofs;
      for (int attempt = 0; attempt < 5; ++attempt) {
        ASSERT_FALSE(Executor(executor).run(random).finished())
            << "seed " << seed << ": " << analysis.finding->observations[0].kind;
      }
      break;
    }
    finishes += executor.run(random).finished();
  }
  EXPECT_GT(proofs, schedules / 10);
  EXPECT_GT(finishes, schedules / 4);
}

TEST(MpiProperty, ExplainsEveryScheduleThatHasStopped) {
  int stopped = 0;
  int proven = 0;
  for (unsigned seed = 0; seed < schedules; ++seed) {
    std::mt19937 random(seed);
    Executor executor(random_programs(random));
    if (executor.run(random).finished()) continue;
    const Analysis analysis = executor.look().analysis();
    ASSERT_TRUE(analysis.finding) << "seed " << seed;
    ASSERT_FALSE(analysis.finding->culprits.ranks.empty()) << "seed " << seed;
    ASSERT_TRUE(analysis.awaited.empty()) << "seed " << seed;
    ++stopped;
    proven += analysis.finding->proven;
  }
  EXPECT_GT(proven, stopped * 8 / 10);
}

}  // namespace
}  // namespace hangdog::judge::domain::test
