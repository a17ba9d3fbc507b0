// The attempt's state machine under seeded orders of events.
#include <gmock/gmock.h>

#include "simulated_job.hpp"

namespace hangdog::supervisor {
namespace {

using model::State;
using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using testing::UnorderedElementsAre;

constexpr Seconds ample{600};

template <typename Order>
ptrdiff_t times_ordered(const SimulatedJob& job) {
  return std::ranges::count(job.actions, Action(Order{}).index());
}

template <typename Wanted>
void once_in(SimulatedJob& job, const std::function<void()>& fault) {
  job.on_turn = [&job, fault, done = false]() mutable {
    if (job.is_in<Wanted>() && !std::exchange(done, true)) fault();
  };
}

void hang_soon(SimulatedJob& job) {
  job.run_for(Seconds(job.draw(3, 10)));
  job.works = false;
}

// One of those that leave the job itself alone.
void disturb(SimulatedJob& job) {
  const std::string host = "n" + std::to_string(1 + static_cast<int>(job.draw(0, 3)));
  const double which = job.draw(0, 5);
  if (which < 1) {
    job.kill_agent(host);
  } else if (which < 2) {
    if (host != "n1") job.start_agent(host);
  } else if (which < 3) {
    job.longest_delay = Seconds(job.draw(0, 1) < 0.5 ? 0.05 : 12);
  } else if (which < 4) {
    job.doubles_messages = !job.doubles_messages;
  } else {
    job.suspension = Seconds(3600);
  }
}

class Seeded : public testing::TestWithParam<uint32_t> {
 protected:
  void TearDown() override {
    EXPECT_FALSE(job_.ordered_an_ending_unconfirmed);
    EXPECT_LE(job_.endings_ordered, 1);
    EXPECT_EQ(times_ordered<StartCommand>(job_), 1);
  }

  SimulatedJob job_{GetParam()};
  const Outcome& outcome_ = job_.attempt.outcome;
};

TEST_P(Seeded, AHangIsEndedEverywhereAndToldOnce) {
  hang_soon(job_);
  ASSERT_TRUE(job_.run_for(job_.attempt.options.rules.patience * 2));
  EXPECT_THAT(job_.ended_on, UnorderedElementsAre("n1", "n2", "n3"));
  EXPECT_THAT(job_.reports, ElementsAre(Pair(Deed::ended_job, State::hung)));
  EXPECT_EQ(times_ordered<Notify>(job_), 1);
  EXPECT_EQ(outcome_.status, ended_a_hang);
  EXPECT_EQ(outcome_.signal, std::nullopt);
}

TEST_P(Seeded, ACommandIsNotKilledBeforeALateAgentHasSaidWhetherItCleansUp) {
  job_.time_to_end = Seconds(20);
  hang_soon(job_);
  while (job_.ended_on.empty() && job_.now < ample) ASSERT_FALSE(job_.run_for(Seconds(0.5)));
  ASSERT_FALSE(job_.run_for(Seconds(10)));
  EXPECT_EQ(times_ordered<KillCommand>(job_), 0);
  EXPECT_EQ(times_ordered<Notify>(job_), 1);
  EXPECT_TRUE(job_.run_for(Seconds(15)));
}

TEST_P(Seeded, AHealthyJobOutlivesAgentsThatAreLostLateOrDoubled) {
  for (int faults = 0; faults < 12; ++faults) {
    ASSERT_FALSE(job_.run_for(Seconds(job_.draw(0.5, 15))));
    disturb(job_);
  }
  job_.exit({.code = 3});
  ASSERT_TRUE(job_.run_for(ample));
  EXPECT_EQ(job_.endings_ordered, 0);
  EXPECT_EQ(outcome_.status, 3);
}

TEST_P(Seeded, AHangIsEndedAllTheSame) {
  hang_soon(job_);
  for (int faults = 0; faults < 6 && !job_.run_for(Seconds(job_.draw(0.5, 12))); ++faults) disturb(job_);
  job_.longest_delay = Seconds(0.05);
  ASSERT_TRUE(job_.run_for(ample));
  EXPECT_EQ(outcome_.status, ended_a_hang);
}

TEST_P(Seeded, AJobThatMovesBeforeTheAgentsConfirmIsNotTouched) {
  hang_soon(job_);
  // The answers to its last look are on their way.
  once_in<LookingDeeply>(job_, [&] { job_.works = true; });
  EXPECT_FALSE(job_.run_for(Seconds(100)));
  EXPECT_TRUE(job_.works);
  EXPECT_EQ(job_.endings_ordered, 0);
}

TEST_P(Seeded, AnAgentThatIsLostBeforeItConfirmsPutsTheEndingOff) {
  hang_soon(job_);
  Seconds lost_at{};
  once_in<LookingDeeply>(job_, [&] {
    lost_at = job_.now;
    job_.kill_agent("n2");
  });
  ASSERT_TRUE(job_.run_for(ample));
  // Its successor has to see the whole patience for itself.
  EXPECT_GE(job_.now, lost_at + job_.attempt.options.rules.patience);
  EXPECT_THAT(job_.ended_on, Contains("n2"));
}

TEST_P(Seeded, AnEndingThatLosesItsOwnAgentKillsTheCommandItself) {
  hang_soon(job_);
  once_in<ConfirmingJob>(job_, [&] { job_.kill_agent("n1"); });
  ASSERT_TRUE(job_.run_for(ample));
  EXPECT_EQ(outcome_.status, ended_a_hang);
  EXPECT_EQ(times_ordered<KillCommand>(job_), job_.attempt.exit ? 0 : 1);
}

TEST_P(Seeded, ADeadNodeIsLostAndNamedAsUnclear) {
  hang_soon(job_);
  job_.kill_agent(job_.dead_node = "n3");
  ASSERT_TRUE(job_.run_for(ample));
  EXPECT_THAT(job_.ended_on, UnorderedElementsAre("n1", "n2"));
  EXPECT_THAT(outcome_.remains.value_or(Remains()).unclear_hosts, ElementsAre("n3"));
}

TEST_P(Seeded, ASignalDuringAnEndingChangesNothingOfIt) {
  hang_soon(job_);
  once_in<EndingJob>(job_, [&] { job_.post(SignalSeen{GetParam() % 2 == 0 ? SIGTERM : SIGINT}); });
  ASSERT_TRUE(job_.run_for(ample));
  EXPECT_TRUE(job_.attempt.told_to_end());
  EXPECT_THAT(job_.reports, ElementsAre(Pair(Deed::ended_job, State::hung)));
  EXPECT_EQ(outcome_.status, ended_a_hang);
}

TEST_P(Seeded, AJobThatExitsDuringALookOrAConfirmationKeepsItsStatus) {
  hang_soon(job_);
  const auto leave = [&] { job_.exit({.code = 0}); };
  const uint32_t moment = GetParam() % 3;
  moment == 0   ? once_in<LookingLightly>(job_, leave)
  : moment == 1 ? once_in<LookingDeeply>(job_, leave)
                : once_in<ConfirmingJob>(job_, leave);
  ASSERT_TRUE(job_.run_for(ample));
  EXPECT_EQ(job_.endings_ordered, 0);
  EXPECT_THAT(job_.reports, IsEmpty());
  EXPECT_EQ(outcome_.status, 0);
}

TEST_P(Seeded, TheSchedulersSigtermIsReportedWhicheverComesFirst) {
  job_.run_for(Seconds(5));
  if (GetParam() % 2 == 0) {
    job_.post(SignalSeen{SIGTERM});
    job_.run_for(Seconds(job_.draw(0, 2)));
  }
  job_.exit({.signal = SIGTERM});
  if (GetParam() % 2 != 0) once_in<AwaitingSchedulersSignal>(job_, [&] { job_.post(SignalSeen{SIGTERM}); });
  ASSERT_TRUE(job_.run_for(ample));
  EXPECT_THAT(job_.reports, ElementsAre(Pair(Deed::sigterm, State::timed_out)));
  EXPECT_EQ(outcome_.signal, SIGTERM);
}

// Whatever phase it is in when every agent falls silent for good.
TEST_P(Seeded, NoWaitOutlastsTheCommand) {
  hang_soon(job_);
  job_.run_for(Seconds(job_.draw(15, 25)));
  job_.longest_delay = Seconds(1e9);
  job_.run_for(Seconds(job_.draw(0, 5)));
  job_.exit({.signal = SIGSEGV});
  EXPECT_TRUE(job_.run_for(Seconds(60)));
}

INSTANTIATE_TEST_SUITE_P(Attempt, Seeded, testing::Range(0U, 30U));

TEST(Attempt, AgentsGiveWayToAStepThatWaitsAndThenComeBack) {
  SimulatedJob job(1);
  job.run_for(Seconds(3));
  for (const size_t afterwards : {3, 3, 1}) {
    job.step_waits = true;
    job.run_for(Seconds(3));
    EXPECT_EQ(job.agents_that_live(), 1);
    job.step_waits = false;
    job.run_for(Seconds(30));
    EXPECT_EQ(job.agents_that_live(), afterwards);
  }
  job.works = false;
  EXPECT_FALSE(job.run_for(Seconds(200)));
  EXPECT_TRUE(job.run_for(Seconds(100) + ample));
  EXPECT_EQ(job.endings_ordered, 1);
}

TEST(Attempt, AgentsGiveWayOnlyOnceToAStepThatWaitsForSomethingElse) {
  SimulatedJob job(1);
  job.run_for(Seconds(3));
  job.step_waits = true;
  job.run_for(ample);
  EXPECT_EQ(times_ordered<WithdrawAgents>(job), 1);
  EXPECT_EQ(job.agents_that_live(), 3);
}

TEST(Attempt, AHealthyJobThatIsRequeuedBringsNoWarningAndNoMail) {
  SimulatedJob job(1);
  job.run_for(Seconds(3));
  job.post(SignalSeen{SIGTERM});
  for (const char* host : {"n2", "n3"}) job.kill_agent(host);
  job.run_for(Seconds(25));
  job.exit({.signal = SIGTERM});
  ASSERT_TRUE(job.run_for(ample));
  EXPECT_EQ(times_ordered<Say>(job) + times_ordered<Notify>(job) + times_ordered<TryNode>(job), 0);
}

TEST(Attempt, OnlyReportsWhereAskedTo) {
  SimulatedJob job(1, OnHang::report);
  hang_soon(job);
  EXPECT_FALSE(job.run_for(ample));
  EXPECT_EQ(job.endings_ordered, 0);
  EXPECT_THAT(job.reports, ElementsAre(Pair(Deed::left_job_as_asked, State::hung)));
}

TEST(Attempt, TidiesUpAfterACrashOnlyForARestart) {
  for (const OnHang on_hang : {OnHang::kill, OnHang::restart}) {
    SimulatedJob job(1, on_hang);
    job.run_for(Seconds(5));
    job.exit({.signal = SIGSEGV});
    ASSERT_TRUE(job.run_for(ample));
    EXPECT_THAT(job.reports, ElementsAre(Pair(Deed::nothing, State::crashed)));
    EXPECT_EQ(job.attempt.outcome.remains.has_value(), on_hang == OnHang::restart);
  }
}

TEST(Attempt, GivesTheSameActionsForTheSameEvents) {
  const auto actions_of_a_run = [] {
    SimulatedJob job(5);
    hang_soon(job);
    disturb(job);
    job.run_for(ample);
    return job.actions;
  };
  EXPECT_EQ(actions_of_a_run(), actions_of_a_run());
}

}  // namespace
}  // namespace hangdog::supervisor
