// What holds a moving job back, on made-up profiles.
#include <gtest/gtest.h>

#include <random>

#include "evidence.hpp"
#include "judge/judge.hpp"

namespace hangdog::judge {
namespace {

using model::Hindrance;
using model::Occupation;

model::ProfileSample sample_in(const std::string& function, int32_t line) {
  return {Occupation::running, model::Stack{{{{"/app/solver"}, 1, {function, "react.c", line}}}, {}, true}};
}

// Each rank has a CPU of its own, and waits for that share of the time.
class Profiled {
 public:
  explicit Profiled(const std::vector<float>& waiting, size_t ranks_a_node = 4) : ranks_a_node_(ranks_a_node) {
    evidence_ = silent_for(0, {as_rank(runner(1, 500), 0, 1)});
    evidence_.nodes.clear();
    for (size_t rank = 0; rank < waiting.size(); ++rank) {
      if (rank % ranks_a_node == 0) {
        evidence_.nodes.push_back(
            {.host = "n" + std::to_string(evidence_.nodes.size() + 1), .cpus = 64, .profile = model::NodeProfile{1e9}});
      }
      const auto number = static_cast<int32_t>(rank);
      model::Process& process = evidence_.nodes.back().processes.emplace_back(
          as_rank(runner(100 + number, 500), number, static_cast<int>(waiting.size())));
      process.profile =
          model::Profile{.length = Seconds(10),
                         .rounds = 400,
                         .stacks = 50,
                         .recorded = true,
                         .shares = {{Occupation::running, 1 - waiting[rank]}, {Occupation::in_mpi, waiting[rank]}},
                         .samples = {sample_in("transport", 12)},
                         .seen_ready = 1,
                         .main_ready = 1,
                         .cpus_used = 1,
                         .cpus_wanted = 1,
                         .busy_threads = 1,
                         .allowed_cpus = {static_cast<int32_t>(rank % ranks_a_node)}};
    }
  }

  model::Node& node(size_t index) { return evidence_.nodes[index]; }
  model::Profile& rank(size_t rank) { return *node(rank / ranks_a_node_).processes[rank % ranks_a_node_].profile; }
  model::Verdict verdict() const { return judge(evidence_); }
  // Nothing if nothing holds it back.
  std::optional<std::pair<Hindrance, std::string>> held() const {
    const model::Verdict found = verdict();
    EXPECT_EQ(found.state, State::moving);
    return found.held_back ? std::optional(std::pair(found.held_back->by, found.held_back->ranks.text()))
                           : std::nullopt;
  }

 private:
  size_t ranks_a_node_;
  model::Evidence evidence_;
};

std::pair<Hindrance, std::string> by(Hindrance hindrance, const std::string& ranks) { return {hindrance, ranks}; }

TEST(HeldBack, NamesTheFunctionThatTheOthersDoNotRun) {
  Profiled job({0.6F, 0.6F, 0.6F, 0});
  job.rank(3).samples = {sample_in("transport", 12), sample_in("transport", 12), sample_in("chemistry", 88),
                         sample_in("chemistry", 88), sample_in("chemistry", 87)};
  EXPECT_EQ(job.held(), by(Hindrance::imbalance, "3"));
  EXPECT_EQ(job.verdict().where, (model::Place{"chemistry", "react.c", 88}));
  EXPECT_NEAR(job.verdict().held_back->waiting, 0.6, 0.01);
}

TEST(HeldBack, WaitingThatAllShareIsNoCulprit) { EXPECT_EQ(Profiled({0.8F, 0.85F, 0.75F, 0.8F}).held(), std::nullopt); }

TEST(HeldBack, ALittleLongerOverTheSameFunctionsIsNoImbalance) {
  Profiled job({0.3F, 0.05F});
  EXPECT_EQ(job.held(), std::nullopt);
  job.rank(1).samples = {sample_in("transport", 12), sample_in("chemistry", 88)};
  EXPECT_EQ(job.held(), by(Hindrance::imbalance, "1"));
}

TEST(HeldBack, ASharedCoreIsNoImbalanceAndHidesNoLargeOne) {
  const auto on_a_shared_core = [](float waiting) {
    Profiled job({waiting, 0.07F});
    job.rank(0).core_speed = 1e6;
    job.rank(1).core_speed = 0.5e6;
    return job;
  };
  EXPECT_EQ(Profiled({0.57F, 0.07F}).held(), by(Hindrance::imbalance, "1"));
  EXPECT_EQ(on_a_shared_core(0.57F).held(), std::nullopt);
  EXPECT_NE(model::find_kind(on_a_shared_core(0.57F).verdict().observations, "cores-are-uneven"), nullptr);
  EXPECT_EQ(on_a_shared_core(0.75F).held(), by(Hindrance::imbalance, "1"));
}

TEST(HeldBack, WorkersDoNotHoldBackARankThatOnlyHandsWorkOut) {
  EXPECT_EQ(Profiled({0.98F, 0.05F, 0.05F, 0.05F}).held(), std::nullopt);
}

TEST(HeldBack, ChanceBlamesNobodyAmongManyRanksAndHidesNoLaggard) {
  std::minstd_rand random(1);
  std::vector<float> waiting(2000);
  for (float& share : waiting) share = static_cast<float>(std::binomial_distribution(30, 0.6)(random)) / 30;
  const auto held = [&] {
    Profiled job(waiting, 50);
    for (size_t rank = 0; rank < waiting.size(); ++rank) job.rank(rank).rounds = 30;
    return job.held();
  };
  EXPECT_EQ(held(), std::nullopt);
  for (float& share : waiting) share = 0.75F + share / 4;
  waiting[777] = 0;
  EXPECT_EQ(held(), by(Hindrance::imbalance, "777"));
}

TEST(HeldBack, TooFewSamplesSupportNoClaim) {
  Profiled job({0.9F, 0});
  job.rank(0).rounds = job.rank(1).rounds = 3;
  EXPECT_EQ(job.held(), std::nullopt);
  EXPECT_NE(model::find_kind(job.verdict().observations, "too-few-samples"), nullptr);
  EXPECT_EQ(model::find_kind(job.verdict().observations, "nothing-holds-it-back"), nullptr);
}

TEST(HeldBack, ANodeIsSlowIfAllItsRanksTakeLongerOverTheSameWork) {
  Profiled job({0.6F, 0.6F, 0, 0, 0.6F, 0.6F}, 2);
  EXPECT_EQ(job.held(), by(Hindrance::slow_node, "2-3"));
  job.rank(2).samples = job.rank(3).samples = {sample_in("chemistry", 88)};
  EXPECT_EQ(job.held(), by(Hindrance::imbalance, "2-3"));
}

TEST(HeldBack, WithOneRankOnItANodeIsSlowOnlyByItsTrial) {
  Profiled job({0.6F, 0, 0.6F}, 1);
  EXPECT_EQ(job.held(), by(Hindrance::imbalance, "1"));
  job.node(1).profile->speed /= 2;
  EXPECT_EQ(job.held(), by(Hindrance::slow_node, "1"));
}

TEST(HeldBack, TimeThatANodeLosesAsAWholeIsFound) {
  Profiled job({0.7F, 0.1F}, 1);
  job.rank(1).main_ready = job.rank(1).cpus_used = job.rank(1).cpus_wanted = 0.3F;
  EXPECT_EQ(job.held(), by(Hindrance::slow_node, "1"));
}

TEST(HeldBack, BothRanksOnOneCpuAreNamedWhicheverRunsLast) {
  Profiled job({0.5F, 0.45F, 0, 0.5F});
  job.rank(1).allowed_cpus = {2};
  job.rank(1).cpus_used = job.rank(2).cpus_used = 0.5F;
  EXPECT_EQ(job.held(), by(Hindrance::shared_cpus, "1-2"));
}

TEST(HeldBack, PagingFromAFastDiskIsKnownByItsRate) {
  Profiled job({0, 0});
  job.rank(0).shares = job.rank(1).shares = {{Occupation::running, 0.8F}, {Occupation::paging, 0.2F}};
  job.node(0).profile->refaults = job.rank(0).major_faults = job.rank(1).major_faults = 500;
  EXPECT_EQ(job.held(), std::nullopt);
  job.node(0).profile->refaults = job.rank(0).major_faults = job.rank(1).major_faults = 24000;
  EXPECT_EQ(job.held(), by(Hindrance::memory, "0-1"));
}

TEST(HeldBack, AnIdleGpuIsNamedOnlyForTheRankThatUsesIt) {
  Profiled job({0.1F, 0.1F});
  job.node(0).hardware.gpus = {{.index = 0, .pids = std::vector{101}}, {.index = 1, .pids = std::vector{4000}}};
  job.node(0).profile->gpus = {{0, 10, 0.9F}, {1, 10, 0, 1}};
  EXPECT_EQ(job.held(), std::nullopt);
  job.node(0).profile->gpus[0].use = 0.02F;
  EXPECT_EQ(job.held(), by(Hindrance::gpu, "1"));
}

}  // namespace
}  // namespace hangdog::judge
