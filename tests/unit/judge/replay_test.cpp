// Saved incidents: of earlier releases, and of runs that are easy to misjudge.
#include <gmock/gmock.h>

#include <fstream>
#include <iterator>

#include "judge/judge.hpp"
#include "model/stored.hpp"
#include "model/wire.hpp"

namespace hangdog::judge {
namespace {

model::Saved load(const std::string& name) {
  std::ifstream file(HANGDOG_SOURCE_DIR "/tests/unit/judge/saved/" + name);
  return model::from_stored(std::string(std::istreambuf_iterator<char>(file), {}));
}

// examples/skipped_reduction.c on three ranks, the last with another OMP_NUM_THREADS, as release 0.1.0 saved it.
TEST(Replay, TheFirstFormatOpensWholeAndGivesTheSameFindings) {
  const model::Saved saved = load("format-1.json");
  model::Verdict verdict = judge(saved.evidence);
  // It lacks some of what the gate goes by, so only the state that it was saved with counts.
  EXPECT_EQ(std::exchange(verdict.state, saved.incident.verdict.state), model::State::suspect);
  EXPECT_EQ(std::exchange(verdict.veto, {}).value().reason, model::VetoReason::unread);
  EXPECT_EQ(saved.incident.verdict.state, model::State::hung);
  EXPECT_EQ(verdict.summary, "2 ranks wait in MPI_Allreduce, but rank 2 skipped it.");
  ASSERT_EQ(verdict.differences.size(), 1U);
  EXPECT_EQ(verdict.differences[0].attribute, "env:OMP_NUM_THREADS");
  EXPECT_TRUE(model::wire::alike(verdict, saved.incident.verdict));
  EXPECT_TRUE(model::wire::alike(model::from_stored(model::to_stored(saved)), saved));
}

// Rank 3 of LAMMPS was made to skip a reduction, and went on to an exchange with rank 1.
TEST(Replay, TheOneRankThatIsMissingFromACollectiveIsNamed) {
  const model::Verdict verdict = judge(load("lammps-skipped-collective.json").evidence);
  EXPECT_EQ(verdict.cause, model::Cause::deadlock);
  EXPECT_THAT(verdict.facts, testing::Contains("Rank 3 alone has not called that MPI_Allreduce; the other 3 have."));
}

}  // namespace
}  // namespace hangdog::judge
