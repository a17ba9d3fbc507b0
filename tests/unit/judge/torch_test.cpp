// Ranks of torch.distributed under NCCL, on made-up evidence. Gloo is tested on the real thing.
#include <gtest/gtest.h>

#include "evidence.hpp"
#include "judge/judge.hpp"

namespace hangdog::judge {
namespace {

model::Frame in_script(int line) { return {.place = {"train", "/work/train.py", line}, .python = true}; }

model::Process nccl_rank(model::Process process, model::Rank rank, std::vector<model::TorchCollective> calls) {
  process.identity = {{"", "torch"}, rank, 3};
  const uint64_t count = calls.size();
  process.torch = model::TorchState{rank, 3, true, count > 0, {{"0/nccl", 3, count, true, std::move(calls)}}};
  return process;
}

model::Process synchronising(model::Rank rank, std::vector<model::TorchCollective> calls) {
  model::Process waiting = runner(100 + rank, 0);
  waiting.threads[0].samples = {
      model::Stack{{{{"/lib/libcuda.so.1"}, 1, {"cuStreamSynchronize"}}, in_script(20)}, {}, true}};
  return nccl_rank(waiting, rank, std::move(calls));
}

model::Process sleeping_rank(model::Rank rank, std::vector<model::TorchCollective> calls) {
  model::Process waiting = process(100 + rank, {.kind = WaitKind::timer, .timed = true});
  waiting.threads[0].samples = {model::Stack{{in_script(10)}, {}, true}};
  return nccl_rank(waiting, rank, std::move(calls));
}

model::TorchCollective finished_call() { return {"all_reduce", 8, false}; }
model::TorchCollective queued(const char* call = "all_reduce") { return {call, 8, true}; }

TEST(Nccl, TheRankThatHasNotQueuedTheCollectiveIsNamed) {
  const model::Verdict verdict =
      judge(silent_for(61, {synchronising(0, {finished_call(), queued()}), sleeping_rank(1, {finished_call()}),
                            synchronising(2, {finished_call(), queued()})}));
  EXPECT_EQ(verdict.state, State::suspect);
  EXPECT_EQ(verdict.culprits.ranks, model::RankSet{1});
  EXPECT_EQ(verdict.where.value_or(model::Place{}).line, 10);
}

TEST(Nccl, StacksAloneNameItToo) {
  const model::Verdict verdict =
      judge(silent_for(61, {synchronising(0, {}), synchronising(1, {}), sleeping_rank(2, {})}));
  EXPECT_EQ(verdict.culprits.ranks, model::RankSet{2});
}

TEST(Nccl, OnlyTheRecordTellsApartRanksThatAllSynchronise) {
  const auto with_last = [](model::TorchCollective call) {
    return judge(
        silent_for(1e6, {synchronising(0, {finished_call(), queued()}), synchronising(1, {finished_call(), queued()}),
                         synchronising(2, {finished_call(), std::move(call)})}));
  };
  const model::Verdict mismatch = with_last(queued("broadcast"));
  EXPECT_EQ(mismatch.cause, model::Cause::collective_mismatch);
  EXPECT_EQ(mismatch.culprits.ranks, model::RankSet{2});
  EXPECT_EQ(mismatch.state, State::suspect);
  const model::Verdict long_kernel = with_last(queued());
  EXPECT_EQ(long_kernel.cause, model::Cause::gpu);
  EXPECT_EQ(long_kernel.state, State::suspect);
}

TEST(Nccl, ARankStillInAnEarlierKernelIsTheOneAwaited) {
  const model::Verdict verdict =
      judge(silent_for(61, {synchronising(0, {finished_call()}), synchronising(1, {finished_call(), queued()}),
                            synchronising(2, {finished_call(), queued()})}));
  EXPECT_EQ(verdict.cause, model::Cause::gpu);
  EXPECT_EQ(verdict.culprits.ranks, model::RankSet{0});
}

}  // namespace
}  // namespace hangdog::judge
