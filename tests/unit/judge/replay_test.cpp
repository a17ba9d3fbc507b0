// Incidents that earlier releases saved.
#include <gtest/gtest.h>

#include <fstream>
#include <iterator>

#include "judge/judge.hpp"
#include "model/stored.hpp"
#include "model/wire.hpp"

namespace hangdog::judge {
namespace {

// examples/skipped_reduction.c on three ranks, the last with another OMP_NUM_THREADS, as release 0.1.0 saved it.
TEST(Replay, TheFirstFormatGivesTheVerdictThatItWasSavedWith) {
  std::ifstream file(HANGDOG_SOURCE_DIR "/tests/unit/judge/saved/format-1.json");
  const model::Saved saved = model::from_stored(std::string(std::istreambuf_iterator<char>(file), {}));
  const model::Verdict verdict = judge(saved.evidence);
  EXPECT_EQ(verdict.summary, "2 ranks wait in MPI_Allreduce, but rank 2 skipped it.");
  ASSERT_EQ(verdict.differences.size(), 1U);
  EXPECT_EQ(verdict.differences[0].attribute, "env:OMP_NUM_THREADS");
  EXPECT_TRUE(model::wire::alike(verdict, saved.incident.verdict));
  EXPECT_TRUE(model::wire::alike(model::from_stored(model::to_stored(saved)), saved));
}

}  // namespace
}  // namespace hangdog::judge
