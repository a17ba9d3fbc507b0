#include <fmt/core.h>

#include "model/text.hpp"
#include "samples.hpp"

namespace hangdog::logs {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::StartsWith;

std::string header(int rank) {
  return fmt::format("[rank{}]:[E611 04:05:06.123456789 ProcessGroupNCCL.cpp:632] ", rank);
}

std::string caught(int in_group, int number = 70, const std::string& operation = "ALLREDUCE", int size = 512) {
  return fmt::format(
      "[Rank {}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum={}, OpType={}, NumelIn={}, "
      "NumelOut=512, Timeout(ms)=600000) ran for 600004 milliseconds before timing out.\n",
      in_group, number, operation, size);
}

std::string gave_up(int rank, int number = 70, const std::string& operation = "ALLREDUCE", int size = 512) {
  return header(rank) + caught(rank, number, operation, size);
}

std::string gave_up_in(int group, int rank, int in_group, int number = 70, const std::string& operation = "ALLREDUCE") {
  return header(rank) + caught(in_group, number, operation) + header(rank) +
         fmt::format(
             "[PG ID {} PG GUID {}({}) Rank {}]  failure detected by watchdog at work sequence id: {} PG status: "
             "last enqueued work: {}, last completed work: {}\n",
             std::min(group, 1), group, group == 0 ? "default_pg" : "tp", in_group, number, number + 2, number - 1);
}

std::string was_told(int rank, int enqueued, int completed) {
  return header(rank) +
         fmt::format(
             "[PG ID 0 PG GUID 0(default_pg) Rank {}] Received a dump signal due to a collective timeout from  rank 1 "
             "and we will try our best to dump the debug info. Last enqueued NCCL work: {}, last completed NCCL work: "
             "{}.This is\n",
             rank, enqueued, completed);
}

const std::string torchrun_end =
    "terminate called after throwing an instance of 'c10::DistBackendError'\n"
    "E0611 04:06:07.000000 90 torch/distributed/elastic/multiprocessing/api.py:874] failed (exitcode: -6) local_rank: "
    "1 (pid: 92) of binary: python\n"
    "Traceback (most recent call last):\n  File \"torchrun\", line 8, in <module>\n"
    "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:\n"
    "Root Cause (first observed failure):\n[0]:\n  rank      : 1 (local_rank: 1)\n";

std::string prefixed(const std::string& prefix, const std::string& text) {
  std::string result;
  for (const auto line : model::split(model::trim(text), '\n')) result.append(prefix).append(line).append("\n");
  return result;
}

std::string wrapped(const std::string& text, size_t width, bool at_spaces, const std::string& line_end) {
  std::string result;
  for (std::string_view line : model::split(text, '\n')) {
    while (line.size() > width) {
      size_t end = at_spaces ? line.rfind(' ', width) : width;
      if (end == 0 || end == std::string_view::npos) end = line.find(' ', width);
      if (end == std::string_view::npos) break;
      result.append(line.substr(0, end)).append(line_end);
      line.remove_prefix(end + (at_spaces ? 1 : 0));
    }
    result.append(line).append(line_end);
  }
  return result;
}

std::vector<std::pair<std::string, std::string>> torch_cases() {
  const std::string old_header = "[E ProcessGroupNCCL.cpp:828] ";
  const std::string gloo =
      "[../third_party/gloo/gloo/transport/tcp/unbound_buffer.cc:81] Timed out waiting 1800000ms for recv operation to "
      "complete\n";
  const std::string raised =
      "Traceback (most recent call last):\n  File \"train.py\", line 9, in <module>\nRuntimeError: ";
  const auto counts = [](int rank, const char* group, const char* words) {
    return header(rank) +
           fmt::format("[PG {} Rank {}] {} work: 70, last enqueued NCCL work: 71, last completed NCCL work: 69.\n",
                       group, rank, words);
  };
  const std::string others = gave_up_in(0, 1, 1) + gave_up(2) + gave_up(3);
  return {
      {others + torchrun_end, "hung unknown ranks 0"},
      {" 41%|####      | 41/100 [10:01<14:02,  1.20it/s, loss=2.31]" + others, "hung unknown ranks 0"},
      {others + was_told(0, 69, 69) + torchrun_end, "hung unknown ranks 0"},
      {gave_up_in(0, 1, 1) + was_told(0, 70, 69) + was_told(2, -1, -1), "hung unknown ranks 2"},
      {others + gave_up(0), "hung unknown"},
      {others + gave_up(0, 70, "BROADCAST"), "hung collective-mismatch ranks 0"},
      {others + gave_up(0, 70, "ALLREDUCE", 51), "hung collective-mismatch ranks 0"},
      {others + gave_up(0, 71), "hung collective-mismatch ranks 0"},
      {others + gave_up(1, 71) + gave_up(0), "hung unknown"},
      {gave_up(0, 70, "ALLTOALL_BASE", 3) + gave_up(1, 70, "ALLTOALL_BASE", 4), "hung unknown"},
      {gave_up(0, 70, "SEND") + gave_up(2, 64, "RECV"), "hung unknown"},
      {gave_up(7), "hung unknown"},
      {gave_up(0) + gave_up(1) +
           "n1:5:5 [0] NCCL INFO comm 0x55 rank 0 nranks 3 cudaDev 0 busId 1000 - Init COMPLETE\n",
       "hung unknown ranks 2"},
      {counts(0, "0", "Timeout at NCCL") +
           counts(2, "0 (default_pg)", "Exception (either an error or timeout) detected by watchdog at"),
       "hung unknown ranks 1"},
      {old_header + caught(0) + old_header + caught(2) +
           "terminate called after throwing an instance of 'std::runtime_error'\n  what():  " + caught(2),
       "hung unknown ranks 1"},
      {header(1) + "[Rank 1] Work WorkNCCL(SeqNum=3, OpType=REDUCE, NumelIn=1, NumelOut=1, Timeout(ms)=10) timed out "
                   "in blocking wait.\n",
       "hung unknown ranks 0"},
      {gave_up(0) + "\t     [2, 3] finished collective #69, but didn't join collective #70 (count from 1)\n",
       "hung unknown ranks 2-3"},
      {prefixed("[rank2]: ",
                raised + "[2] is setting up NCCL communicator and retrieving ncclUniqueId from [0] via c10d key-value "
                         "store by key '0', but store->get('0') got error: wait timeout after 600000ms"),
       "hung unknown ranks 0"},

      {header(1) +
           "[Rank 1] Collective WorkNCCL(SeqNum=70) raised the following async exception: NCCL error: remote process "
           "exited\n" +
           counts(1, "0", "detected by watchdog at"),
       "crashed rank-exited"},

      // Process groups
      {gave_up_in(1, 0, 0) + gave_up_in(1, 1, 1) + gave_up_in(2, 2, 0, 9, "BROADCAST") +
           gave_up_in(2, 3, 1, 9, "BROADCAST"),
       "hung unknown"},
      {gave_up_in(2, 4, 0) + gave_up_in(2, 6, 2) + gave_up_in(2, 7, 3), "hung unknown"},
      {gave_up_in(2, 4, 0) + gave_up_in(2, 5, 1, 70, "REDUCE") + gave_up_in(2, 6, 2),
       "hung collective-mismatch ranks 5"},
      {gave_up_in(0, 0, 0) + gave_up_in(0, 3, 3) + gave_up_in(5, 2, 1, 8), "hung unknown ranks 1"},
      {gave_up_in(2, 4, 0) + was_told(0, 5, 5) + was_told(4, 6, 6), "hung unknown"},
      {header(4) + caught(0) + header(6) + caught(0, 9), "hung unknown"},

      // Prefixes
      {" 0: " + old_header + caught(0) + " 2: " + old_header + caught(2), "hung unknown ranks 1"},
      {prefixed("0: ", gave_up(0) + gave_up(1)) + prefixed("1: ", gave_up(3)), "hung unknown ranks 2"},
      {prefixed("0: ", raised + gloo) + prefixed("2: ", raised + gloo), "hung unknown ranks 1"},
      {prefixed("[1,1]<stderr>:", raised + gloo) + prefixed("[1,2]<stderr>:", raised + gloo), "hung unknown ranks 0"},
      {prefixed("[default0]:", gave_up(2)) + prefixed("[default1]:", gave_up(3) + gave_up(1)), "hung unknown ranks 0"},
      {prefixed("(Worker pid=77, ip=10.0.0.2) ", others), "hung unknown ranks 0"},
      {"(Worker pid=77) " + gave_up(1) + "(Worker pid=78) " + std::string(model::trim(gave_up(2))) +
           " [repeated 2x across cluster]\n",
       "hung unknown"},
      {raised + gloo, "hung unknown"},

      {prefixed("[rank0]: ", raised + "bad batch") + others, "crashed rank-exited ranks 0"},
      {raised + "Timed out initializing process group in store based barrier on rank: 1, for key: "
                "store_based_barrier_key:1 (world_size=4, worker_count=3, timeout=0:30:00)\n",
       "crashed launch"},
      {"[E socket.cpp:860] [c10d] The client socket has timed out after 900s while trying to connect to (n1, 29500).\n",
       "crashed launch"},
      {others + "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-06-01T10:00:00 DUE TO TIME LIMIT ***\n",
       "timed-out unknown ranks 0"},
      {sample("real/gloo-timeout.log"), "hung unknown ranks 1"},
      {sample("real/gloo-monitored.log"), "hung unknown ranks 1"},
      {sample("real/torch-store.log"), "crashed launch"},
  };
}

TEST(Torch, NamesTheRankThatHeldUpTheRest) {
  for (const auto& [text, expected] : torch_cases()) EXPECT_EQ(gist(verdict_of({text})), expected) << text;
}

TEST(Torch, WrappingChangesNothing) {
  for (const auto& [text, expected] : torch_cases()) {
    const std::string summary = verdict_of({text}).summary;
    for (size_t width = 60; width <= 140; ++width) {
      for (const std::string& changed :
           {wrapped(text, width, false, "\r\n"), prefixed("> ", wrapped(text, width, true, "\n"))}) {
        const model::Verdict verdict = verdict_of({changed});
        if (gist(verdict) == expected && verdict.summary == summary) continue;
        ADD_FAILURE() << gist(verdict) << ": " << verdict.summary << "\n" << changed;
        width = 140;
      }
    }
  }
}

TEST(Torch, IsFoundAtTheEndOfALongLog) {
  std::string text;
  for (int step = 0; step < 30000; ++step) text += "step\n";
  EXPECT_EQ(gist(verdict_of({text + gave_up(0) + text + gave_up(2)})), "hung unknown ranks 1");
}

TEST(Torch, TorchrunsRootCauseDoesNotLeadFromAnotherFile) {
  const model::Verdict verdict = verdict_of({torchrun_end, gave_up(1), gave_up(2)});
  EXPECT_EQ(verdict.summary,
            "Rank 0 never reported, and may never have arrived. Ranks 1-2 waited in a collective operation.");
  EXPECT_EQ(verdict.facts.at(0), "Ranks 1-2 waited in collective 70 (ALLREDUCE, 512 elements) (2:1).");
  EXPECT_THAT(verdict.unseen,
              Contains(StartsWith("Whether there were ranks above 2: the input does not give the job's size")));
}

TEST(Torch, ARankInAGroupIsNotTakenForOneInTheJob) {
  EXPECT_EQ(verdict_of({gave_up_in(2, 4, 0) + gave_up_in(2, 6, 2)}).summary,
            "The group's own rank 1 never reported, and may never have arrived. Ranks 4,6 waited in a collective "
            "operation of process group 2 (tp).");
}

TEST(Torch, SaysHowManyJoined) {
  EXPECT_EQ(verdict_of({sample("real/torch-store.log")}).summary,
            "Only 2 of 3 processes had joined PyTorch's store when a process gave up waiting.");
}

}  // namespace
}  // namespace hangdog::logs
