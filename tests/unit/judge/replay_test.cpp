// Saved incidents: of earlier releases, and of runs that are easy to misjudge.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "judge/judge.hpp"
#include "model/stored.hpp"
#include "model/wire.hpp"
#include "observed.hpp"
#include "report/wording.hpp"

namespace hangdog::judge {
namespace {

model::Saved load(const std::filesystem::path& path) {
  std::ifstream file(std::filesystem::path(HANGDOG_SOURCE_DIR "/tests/unit/judge/saved") / path);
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
  report::put_into_words(verdict);
  const model::Verdict& then = saved.incident.verdict;
  EXPECT_EQ(std::tie(verdict.summary, verdict.facts, verdict.advice), std::tie(then.summary, then.facts, then.advice));
  ASSERT_EQ(verdict.differences.size(), 1U);
  EXPECT_EQ(verdict.differences[0].attribute, "env:OMP_NUM_THREADS");
  EXPECT_EQ(verdict.differences[0].culprits, then.differences.at(0).culprits);
  EXPECT_TRUE(model::wire::alike(verdict.culprits, then.culprits));
  const model::Saved anew{saved.evidence, {.verdict = verdict}};
  EXPECT_TRUE(model::wire::alike(model::from_stored(model::to_stored(anew)), anew));
  EXPECT_TRUE(model::wire::alike(model::from_stored(model::to_stored(saved)), saved));
}

// The gate needs more than that release took, but the causes do not.
TEST(Replay, EachCauseIsFoundAgainInReleasedEvidence) {
  size_t causes = 0;
  for (const auto& folder : std::filesystem::directory_iterator(HANGDOG_SOURCE_DIR "/tests/incidents/07b2ffc")) {
    SCOPED_TRACE(folder.path());
    const model::Saved saved = load(folder.path() / "evidence.json");
    const model::Verdict& then = saved.incident.verdict;
    const model::Verdict now = judge(saved.evidence);
    EXPECT_EQ(now.cause, then.cause);
    EXPECT_TRUE(model::wire::alike(now.culprits, then.culprits));
    EXPECT_EQ(now.where, then.where);
    ++causes;
  }
  EXPECT_EQ(causes, 19);
}

// Rank 3 of LAMMPS was made to skip a reduction, and went on to an exchange with rank 1.
TEST(Replay, TheOneRankThatIsMissingFromACollectiveIsNamed) {
  const model::Verdict verdict = judge(load("lammps-skipped-collective.json").evidence);
  EXPECT_EQ(verdict.cause, model::Cause::collective_mismatch);
  EXPECT_EQ(verdict.culprits.ranks, model::RankSet{3});
  EXPECT_EQ(observed<int64_t>(verdict.observations, "ran-on-into-exchange", "rank"), 3);
  EXPECT_EQ(observed<std::string>(verdict.observations, "collective-skipped", "call"), "MPI_Allreduce");
}

}  // namespace
}  // namespace hangdog::judge
