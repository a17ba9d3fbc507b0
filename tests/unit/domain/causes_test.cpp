#include <gmock/gmock.h>

#include "../judge/observed.hpp"
#include "executor.hpp"

namespace hangdog::judge::domain::test {
namespace {

using model::Cause;
using model::RankSet;
using Texts = std::vector<std::string>;

model::Observations expect(const Analysis& analysis, Cause cause, const char* culprits, bool proven) {
  const model::Finding finding = analysis.finding.value_or(model::Finding{});
  EXPECT_EQ(model::name_of(finding.cause), model::name_of(cause));
  EXPECT_EQ(finding.culprits.ranks.text(), culprits);
  EXPECT_EQ(finding.proven, proven);
  return finding.observations;
}

void expect_awaited(const Analysis& analysis, const char* ranks) {
  EXPECT_FALSE(analysis.finding);
  EXPECT_EQ(analysis.awaited.text(), ranks);
}

Analysis from_stacks(const std::vector<std::string_view>& calls) {
  std::vector<RankView> world;
  world.reserve(calls.size());
  for (const auto call : calls)
    world.push_back({.state = call.empty() ? RankState::free : RankState::blocked, .call_on_stack = call});
  return analyse(world);
}

TEST(Deadlock, BlamesTheCycleAndNotThoseBehindIt) {
  const auto analysis = at_rest({{recv(1)}, {recv(2)}, {recv(1)}, {barrier()}}).analysis();
  expect(analysis, Cause::deadlock, "1-2", true);
  EXPECT_EQ(analysis.stuck.text(), "0-3");
}

TEST(Deadlock, AdvisesSendrecvWhenBothSendFirst) {
  const auto look = at_rest({{send(1, 0, large), recv(1)}, {send(0, 0, large), recv(0)}});
  EXPECT_TRUE(find_kind(expect(look.analysis(), Cause::deadlock, "0-1", true), "all-send-first"));
}

TEST(Deadlock, ShowsTagsSideBySide) {
  const auto look = at_rest({{send(1, 7), send(1, 9), recv(1)}, {recv(0, 8)}});
  const auto seen = expect(look.analysis(), Cause::deadlock, "0-1", true);
  EXPECT_EQ(observed<int64_t>(seen, "tags-differ", "expected"), 8);
  EXPECT_EQ(observed<Texts>(seen, "tags-differ", "sent"), (Texts{"7", "9"}));
}

TEST(Deadlock, PointsAtAnotherCommunicator) {
  const auto look = at_rest({{on_second(send(1)), recv(1)}, {recv(0)}});
  EXPECT_TRUE(find_kind(expect(look.analysis(), Cause::deadlock, "0-1", true), "sent-on-another-communicator"));
}

TEST(Deadlock, CountsReceivesWithTheSameEnvelope) {
  expect(at_rest({{send(1), recv(1)}, {irecv(0), irecv(0), waitall()}}).analysis(), Cause::deadlock, "0-1", true);
}

TEST(Deadlock, IsProvenForAPartWhileTheRestWork) {
  const auto analysis = at_rest({{recv(1)}, {recv(0)}, {compute()}, {recv(2)}}).analysis();
  expect(analysis, Cause::deadlock, "0-1", true);
  EXPECT_EQ(analysis.stuck.text(), "0-1");
  EXPECT_EQ(analysis.awaited.text(), "2");
}

TEST(Deadlock, DoesNotFireWhileAnyRankCouldSend) {
  expect_awaited(at_rest({{recv(any_value)}, {recv(0)}, {compute()}}).analysis(), "2");
}

TEST(Deadlock, DoesNotFireWhileALateRootCouldReleaseIt) {
  expect_awaited(at_rest({{bcast(2), send(1)}, {recv(0), bcast(2)}, {compute()}}).analysis(), "2");
}

TEST(Proof, NeedsTwoLooksThatAgreeAndExactCounts) {
  const Look look = at_rest({{recv(1)}, {recv(0)}});
  auto world = look.views();
  world[0].before = nullptr;
  expect(analyse(world), Cause::deadlock, "0-1", false);
  auto earlier = look.states[0];
  --earlier.threads[0].entries;
  world[0].before = &earlier;
  expect(analyse(world), Cause::deadlock, "0-1", false);

  for (const auto spoil :
       {+[](Look& it) { it.states[0].exact = false; }, +[](Look& it) { it.states[0].comms[0].exact = false; },
        +[](Look& it) { it.rank_states[0] = RankState::polling; }}) {
    Look spoiled = look;
    spoil(spoiled);
    expect(spoiled.analysis(), Cause::deadlock, "0-1", false);
  }
}

TEST(Proof, IsWithheldForModestSendsBetweenNodes) {
  const Look look = at_rest({{send(1, 0, 8000)}, {send(0, 0, 8000)}});
  auto world = look.views();
  expect(analyse(world), Cause::deadlock, "0-1", true);
  world[1].host = "n2";
  expect(analyse(world), Cause::deadlock, "0-1", false);
}

TEST(Proof, NeedsEveryThreadOfARankToBeStuck) {
  Look look = at_rest({{recv(1)}, {recv(0)}, {compute()}});
  look.states[0].threads.push_back({2, "MPI_Recv", true});
  look.states[0].ops.push_back({.kind = OperationKind::receive, .comm = model::world_comm, .peer = 2, .waiter = 2});
  expect_awaited(look.analysis(), "2");
  look.states[0].ops.back().peer = 1;
  expect(look.analysis(), Cause::deadlock, "0-1", true);
}

TEST(Mismatch, BlamesTheSmallerSide) {
  const auto look = at_rest({{barrier()}, {reduce(1)}, {reduce(1), barrier()}, {reduce(1), barrier()}});
  const auto seen = expect(look.analysis(), Cause::collective_mismatch, "0", true);
  EXPECT_EQ(observed<std::string>(seen, "collective-skipped", "call"), "MPI_Reduce");
  EXPECT_EQ(observed<RankSet>(seen, "side-of-mismatch", "ranks"), (RankSet{1, 2, 3}));
  EXPECT_EQ(observed<int64_t>(seen, "collective-skipped", "waiting"), std::nullopt);
}

TEST(Mismatch, CountsARootThatHasReturned) {
  const auto look = at_rest({{bcast(1)}, {bcast(1)}, {bcast(3)}, {bcast(1)}});
  const auto seen = expect(look.analysis(), Cause::collective_mismatch, "2", true);
  EXPECT_EQ(observed<int64_t>(seen, "roots-differ", "root"), 1);
  EXPECT_EQ(observed<int64_t>(seen, "roots-differ", "other_root"), 3);
}

TEST(Mismatch, ShowsSizesSideBySide) {
  const auto look = at_rest({{bcast(0, 80)}, {bcast(0, 80)}, {bcast(0, 96)}});
  const auto seen = expect(look.analysis(), Cause::collective_mismatch, "2", true);
  EXPECT_EQ(observed<int64_t>(seen, "sizes-differ", "bytes"), 80);
  EXPECT_EQ(observed<int64_t>(seen, "sizes-differ", "other_bytes"), 96);
}

TEST(Mismatch, NamesAFileThatWasNotClosed) {
  Look look = at_rest({{barrier()}, {on_second(barrier())}, {on_second(barrier())}});
  for (auto& state : look.states) {
    state.comms[1].kind = model::CommKind::file;
    state.comms[1].unfinished = true;
    state.comms[1].path = std::string("out.h5");
  }
  const Analysis analysis = look.analysis();
  EXPECT_EQ(observed<std::string>(expect(analysis, Cause::collective_mismatch, "0", true), "file-never-closed", "path"),
            "out.h5");
  EXPECT_THAT(analysis.finding.value_or(model::Finding{}).culprits.paths, testing::ElementsAre("out.h5"));
}

TEST(Mismatch, DoesNotFireWhenARootRunsAhead) {
  expect_awaited(at_rest({{bcast(0), barrier()}, {bcast(0), barrier()}, {compute()}}).analysis(), "2");
}

TEST(RankExited, BlamesARankInFinalize) {
  expect(at_rest({{barrier()}, {}, {barrier()}}).analysis(), Cause::rank_exited, "1", true);
}

TEST(RankExited, PrefersTheDeadToTheFinished) {
  const Look look = at_rest({{recv(any_value)}, {}, {compute()}});
  auto world = look.views();
  world[2].state = RankState::gone;
  world[2].exit.signal = 11;
  EXPECT_EQ(observed<std::string>(expect(analyse(world), Cause::rank_exited, "2", true), "ranks-killed", "signal"),
            "SIGSEGV");
}

TEST(RankExited, DoesNotFireForRanksThatFinishFirst) {
  expect_awaited(at_rest({{}, {compute()}, {recv(1)}}).analysis(), "1");
}

Program exchange(Rank to, Rank from) { return {isend(to), irecv(from), waitall()}; }

Program in_turn(const std::vector<Program>& parts) {
  Program all;
  for (const Program& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

TEST(SkippedCollective, ARankThatRunsOnIntoARingIsTheOneCulprit) {
  const auto step = [](Rank rank) { return in_turn({{barrier()}, exchange((rank + 1) % 3, (rank + 2) % 3)}); };
  expect(at_rest({step(0), exchange(2, 0), step(2)}).analysis(), Cause::collective_mismatch, "1", true);
}

TEST(SkippedCollective, OfAPairTheOneThatIsUnlikeTheRestIsTheCulprit) {
  const auto steps = [](Rank rank, bool reduces, bool exchanges) {
    const Program swap = exchange(rank ^ 1, rank ^ 1);
    return in_turn({swap, reduces ? Program{barrier()} : Program{}, exchanges ? swap : Program{}, {barrier()}});
  };
  const auto with = [&](const Program& first) {
    return at_rest({first, steps(1, true, true), steps(2, true, true), steps(3, true, true)}).analysis();
  };
  expect(with(steps(0, false, true)), Cause::collective_mismatch, "0", true);
  // Here rank 1 is the one that is missing from the collective, and it has done nothing wrong.
  expect(with(steps(0, true, false)), Cause::deadlock, "0-1", true);
}

TEST(SkippedCollective, AMissingReceiveIsNoFaultOfTheSender) {
  expect(at_rest({{send(1, 0, large), barrier()}, {barrier()}, {barrier()}}).analysis(), Cause::deadlock, "0-1", true);
}

TEST(Network, TheRankAtOneEndOfAllLostMessagesIsTheCulprit) {
  expect(at_rest({{recv(1)}, {send(0), send(2), recv(0)}, {recv(1)}}, false).analysis(), Cause::network, "1", false);
  expect(at_rest({{send(1), recv(1)}, {recv(0)}, {send(3), recv(3)}, {recv(2)}}, false).analysis(), Cause::network,
         "0-3", false);
}

TEST(Network, AWaitForSeveralPeersDoesNotShowWhoseMessageIsLost) {
  const auto analysis =
      at_rest({{send(2), recv(2)}, {send(2), recv(2)}, {irecv(0), irecv(1), waitall()}}, false).analysis();
  expect(analysis, Cause::network, "0-2", false);
}

TEST(Network, APeerThatHasGotItsMessageIsNoCulprit) {
  Look look = at_rest({{recv(1), recv(1)}, {isend(0, 0, large), irecv(2), waitall()}, {send(1), recv(1)}}, false);
  look.states[0].comms[0].channels = {{.peer = 1, .received = {.count = 1}}};
  expect(look.analysis(), Cause::network, "1-2", false);
}

TEST(Network, ARankIsNotBlamedForLosingTouchWithOneOtherNode) {
  const Look look = at_rest({{recv(1)}, {send(0), send(2), recv(0)}, {recv(1)}}, false);
  std::vector<RankView> world = look.views();
  world[0].host = world[2].host = "n2";
  expect(analyse(world), Cause::network, "0-2", false);
  world[2].host = "n3";
  expect(analyse(world), Cause::network, "1", false);
}

TEST(Network, ALostMessageIsNoDeadlock) {
  expect(at_rest({{send(1), recv(1)}, {recv(0), send(0)}, {recv(0)}}, false).analysis(), Cause::network, "0-1", false);
  expect(at_rest({{send(1, 0, large)}, {recv(any_value, any_value)}}, false).analysis(), Cause::network, "0-1", false);
  expect(at_rest({{barrier()}, {barrier()}}, false).analysis(), Cause::network, "0-1", false);
}

TEST(Network, DoesNotFireForARankThatIsHeldUpInsideACollective) {
  Look look = at_rest({{barrier()}, {barrier()}, {barrier()}}, false);
  look.rank_states[1] = RankState::free;
  expect_awaited(look.analysis(), "1");
  look.rank_states[1] = RankState::unseen;
  expect_awaited(look.analysis(), "1");
}

TEST(Outside, IsNeitherStuckNorAwaited) {
  Look look = at_rest({{recv(1)}, {recv(0)}});
  look.states[0].ops[0].kind = OperationKind::outside;
  expect_awaited(look.analysis(), "");
  EXPECT_EQ(look.analysis().outside.text(), "0");
}

TEST(StacksAlone, GiveTheBestGuessWithoutProof) {
  expect(from_stacks({"MPI_Barrier", "MPI_Comm_split", "MPI_Comm_split"}), Cause::collective_mismatch, "0", false);
  expect(from_stacks({"MPI_Barrier", "MPI_Recv", "MPI_Barrier"}), Cause::deadlock, "1", false);
  expect(from_stacks({"MPI_Send", "MPI_Send"}), Cause::deadlock, "0-1", false);
  expect(from_stacks({"MPI_Barrier", "MPI_Finalize", "MPI_Barrier"}), Cause::rank_exited, "1", false);
  expect_awaited(from_stacks({"MPI_Barrier", "", "MPI_Recv"}), "1");
}

// Five ranks under ULFM, of which rank 1 is dead.
Look after_a_failure(const Program& last, const RankSet& declared) {
  Look look = at_rest({{compute()}, {compute()}, {compute()}, {compute()}, last});
  look.rank_states[1] = RankState::gone;
  for (auto& state : look.states) state.pulse.tolerates_failures = true;
  for (const Rank rank : {0, 2, 3}) look.states[rank].declared_dead = declared;
  return look;
}

void put_in_shrink(model::RankRecord& state) {
  state.pulse.blocked = true;
  state.threads = {{1, "MPIX_Comm_shrink", true}};
  state.ops = {{.kind = OperationKind::recovery, .comm = model::world_comm, .number = 1, .waiter = 1}};
  state.comms[0].recoveries = 1;
}

TEST(LeftBehind, ARankThatWaitsOrAborts) {
  Look look = after_a_failure({compute()}, {1, 4});
  put_in_shrink(look.states[4]);
  look.rank_states[4] = RankState::blocked;
  EXPECT_EQ(observed<RankSet>(expect(look.analysis(), Cause::left_behind, "4", false), "really-dead", "ranks"),
            RankSet{1});
  EXPECT_EQ(look.analysis().stuck.text(), "4");
  look.rank_states[4] = RankState::gone;
  EXPECT_EQ(
      observed<RankSet>(expect(look.analysis(), Cause::left_behind, "4", false), "declared-dead-then-aborted", "ranks"),
      RankSet{4});
}

TEST(LeftBehind, ARankThatGoesOnAloneIsNotBelieved) {
  Look look = after_a_failure({compute()}, {1, 4});
  look.states[4].declared_dead = {0, 1, 2, 3};
  EXPECT_EQ(observed<bool>(expect(look.analysis(), Cause::left_behind, "4", false), "declared-dead-but-alive",
                           "goes_on_alone"),
            true);
}

TEST(LeftBehind, DoesNotFireForARecoveryThatWorks) {
  Look look = after_a_failure({compute()}, {1});
  expect_awaited(look.analysis(), "");
  put_in_shrink(look.states[4]);
  look.rank_states[4] = RankState::blocked;
  expect_awaited(look.analysis(), "0,2-3");
}

TEST(LeftBehind, ADeadRankProvesNothing) {
  expect(after_a_failure({recv(1)}, {}).analysis(), Cause::rank_exited, "1", false);
}

TEST(LeftBehind, SurvivorsThatNeverJoined) {
  Look look = after_a_failure({recv(0)}, {});
  for (const Rank rank : {0, 2, 3}) {
    put_in_shrink(look.states[rank]);
    look.rank_states[rank] = RankState::blocked;
  }
  EXPECT_TRUE(find_kind(expect(look.analysis(), Cause::deadlock, "4", false), "not-revoked"));
}

// Ranks that look alike share one state, so the memory in use is that of the analysis.
TEST(Scale, AMillionRanks) {
  constexpr Rank size = 1 << 20;
  Look look = at_rest({{barrier()}, {reduce(1)}, {recv(any_value)}});
  for (auto& state : look.states) state.comms[0].members = std::vector<model::RankRun>{{0, 1, size}};
  const auto kinds = look.views();
  std::vector<RankView> world(size, kinds[0]);
  world[77] = kinds[1];
  expect(analyse(world), Cause::collective_mismatch, "77", true);
  world.assign(size, kinds[2]);
  expect(analyse(world), Cause::deadlock, "0-1048575", true);
}

}  // namespace
}  // namespace hangdog::judge::domain::test
