#include <csignal>

#include "logs/first_death.hpp"
#include "samples.hpp"

namespace hangdog::logs {
namespace {

using testing::Contains;
using testing::HasSubstr;

const std::string time_limit =
    "[2025-06-01T10:00:00.123] error: *** JOB 7 ON n1 CANCELLED AT 2025-06-01T10:00:00 DUE TO TIME LIMIT ***\n";
const std::string segfault = "srun: error: n2: task 5: Segmentation fault (core dumped)\n";
const std::string retries = "[n4:22:0:22] ib_mlx5_log.c:171  Transport retry count exceeded on mlx5_0:1/IB\n";
const std::string step_waits = "srun: Job 7 step creation temporarily disabled, retrying (Requested nodes are busy)\n";

std::string banner(int rank, const std::string& signal) {
  return "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES\n=   RANK " + std::to_string(rank) + " PID 1" +
         std::to_string(rank) + " RUNNING AT n3\n=   KILLED BY SIGNAL: " + signal + "\n=====\n\n";
}

std::string watchdog(int rank, const std::string& operation) {
  return "[Rank " + std::to_string(rank) +
         "] Watchdog caught collective operation timeout: WorkNCCL(OpType=" + operation +
         ", Timeout(ms)=1800000) ran for\n";
}

TEST(Explain, ReadsEachSample) {
  for (const auto& [name, expected] : gists) EXPECT_EQ(gist(verdict_of({sample(name)})), expected) << name;
}

std::string steps(int count) {
  std::string text;
  for (int step = 1; step <= count; ++step) text += "step " + std::to_string(step) + " error: 0.25\n";
  return text;
}

TEST(Explain, LeadsWithAnUnknownErrorThatNoWorkFollowed) {
  const std::string complaint = "=== FATAL ===\nrank 12, cell 88\nnegative pressure: cannot continue\n";
  const model::Verdict verdict = verdict_of({steps(20000) + complaint + time_limit});
  EXPECT_EQ(gist(verdict), "timed-out unknown ranks 12");
  EXPECT_THAT(verdict.summary, testing::StartsWith("Rank 12 printed an error: \"negative pressure: cannot continue\""));
  EXPECT_EQ(verdict.quotes[0].line, 20001);
  EXPECT_EQ(gist(verdict_of({complaint + "srun: error: n2: task 12: Exited with exit code 1\n"})),
            "crashed rank-exited ranks 12 hosts n2");
  for (const std::string& healthy :
       {complaint + steps(5), steps(9), steps(2) + "WARNING: cannot set the affinity\n0 errors\n"})
    EXPECT_EQ(verdict_of({healthy + time_limit}).summary, "The job reached its time limit.") << healthy;
}

TEST(Explain, TakesNoFigureOrCountOfAHealthyJobForAnError) {
  for (const std::string form :
       {"Epoch @\nTest Error:\nAccuracy: 71.@%\n", "loss=0.5 MeanSquaredError=@\n", "iter @  L2 error: @e-06\n",
        "processed sample_@.bam, error: None\n", "Submitted batch @, waiting for results\nBatch @ done\n",
        "t=@  max error in mass conservation 3e-15\n"}) {
    std::string text = "Unable to register the cuDNN factory\n";
    for (int round = 0; round < 3; ++round) replace_all(text += form, "@", std::to_string(round));
    EXPECT_EQ(verdict_of({text + time_limit}).summary, "The job reached its time limit.") << text;
  }
}

TEST(Explain, QuotesTheErrorBeforeAnExitWhateverElseItsLineHolds) {
  for (const std::string error :
       {"ERROR: cannot open /scratch/debug/run1.rst", "ERROR timestep 0.002 is too large",
        "Error termination via Lnk1e", "Fatal error: 3 particles sent to PME rank 4 are lost"}) {
    const model::Verdict verdict = verdict_of({".bashrc: line 12: x: No such file or directory\nReading\n" + error +
                                               "\nsrun: error: n1: task 0: Exited with exit code 1\n"});
    EXPECT_EQ(verdict.quotes.at(0).text, error);
    EXPECT_EQ(gist(verdict), "crashed rank-exited ranks 0 hosts n1");
  }
}

TEST(Explain, KeepsTheErrorThatStandsJustBeforeACrash) {
  const std::string error = "ERROR: checksum mismatch in part 7\n";
  const model::Verdict verdict = verdict_of({steps(3) + error + segfault});
  EXPECT_THAT(verdict.summary, HasSubstr("checksum mismatch"));
  EXPECT_EQ(gist(verdict), "crashed crash ranks 5 hosts n2");
  EXPECT_THAT(verdict_of({error + steps(6) + segfault}).summary, testing::Not(HasSubstr("checksum")));
}

TEST(Explain, LeadsWithTheErrorBeforeAWarningThatRepeats) {
  std::string warnings;
  for (int minute = 1; minute < 6; ++minute) warnings += "03:0" + std::to_string(minute) + ":00 WARN no resources\n";
  EXPECT_THAT(verdict_of({steps(3) + warnings + time_limit}).summary, HasSubstr("repeats"));
  const model::Verdict verdict = verdict_of({steps(3) + "ERROR: shard 17 is damaged\n" + warnings + time_limit});
  EXPECT_THAT(verdict.summary, HasSubstr("shard 17"));
  EXPECT_THAT(verdict.facts, Contains(HasSubstr("repeats")));
}

TEST(Explain, FindsAnErrorAboveALongBacktraceOrWithoutThatWord) {
  std::string frames;
  for (int depth = 0; depth < 90; ++depth) frames += "  #" + std::to_string(depth) + " in solve () at a.c:7\n";
  for (const std::string& end : {"ERROR: CFL too large\n" + frames, std::string("CFL too large at i=12, stopping\n")})
    EXPECT_THAT(verdict_of({steps(3).append(end).append(time_limit)}).summary, HasSubstr("CFL too large"));
}

TEST(Explain, QuotesAComplaintThatRepeatsUntilTheEnd) {
  std::string text = steps(3);
  for (const char* minute : {"07", "08", "09"})
    text.append("[02:").append(minute).append(":30] exchange 4 is late\n  waiting for ranks 5, 9\n");
  const model::Verdict verdict = verdict_of({text + time_limit});
  EXPECT_EQ(gist(verdict), "timed-out unknown ranks 5,9");
  EXPECT_THAT(verdict.summary, HasSubstr("From line 4, at 02:07:30, to its end"));
  EXPECT_EQ(verdict.quotes[1].text, "waiting for ranks 5, 9");
}

TEST(Explain, KnowsCrayLibfabricPalsAndJava) {
  const std::pair<std::string, std::string> cases[] = {
      {"PE 7: MPICH WARNING: OFI is failing to make progress on posting a send.\n" + time_limit,
       "timed-out network ranks 7"},
      {"libfabric:3:1::cxi:core:f():2<warn> nid04: RXC (0x9:0) PtlTE 2:[Fatal] LE resources not recovered during flow "
       "control.\n",
       "crashed network hosts nid04"},
      {"MPICH ERROR [Rank 19] [job id 9.0] [Tue Jun 11 15:11:42 2024] [c12] - Abort(5) (rank 19 in comm 0): Fatal "
       "error in PMPI_Recv: Other MPI error, error stack:\n"
       "MPIDI_OFI_handle_cq_error(1075): OFI poll failed (ofi_events.c:1077:f:Input/output error - UNDELIVERABLE)\n",
       "crashed network ranks 19 hosts c12"},
      {"x1.hsn.site.org: rank 96 died from signal 11 and dumped core\nx2.hsn.site.org: rank 0 died from signal 15\n",
       "crashed crash ranks 96 hosts x1"},
      {"ping failed on x1: No reply from x2.hsn.site.org after 97s\n", "crashed node-lost hosts x2"},
      {"Exception in thread \"pool-1\" java.lang.OutOfMemoryError: Java heap space\n" + time_limit, "timed-out memory"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(gist(verdict_of({text})), expected) << text;
}

TEST(Explain, AJobThatHangdogEndedHasNotCrashed) {
  EXPECT_EQ(gist(verdict_of({"srun: error: n1: task 0: Killed\nhangdog: job 7 is deadlocked (proven).\n"})),
            "hung unknown");
}

TEST(Explain, NumbersLinesThatEndInACarriageReturnAlone) {
  std::string text = steps(3) + segfault;
  std::ranges::replace(text, '\n', '\r');
  EXPECT_EQ(verdict_of({text}).quotes.at(0).line, 4);
}

TEST(Explain, TellsTheFirstFailureFromWhatFollowed) {
  const std::pair<std::string, std::string> cases[] = {
      {segfault + time_limit, "timed-out crash ranks 5 hosts n2"},
      {time_limit + segfault, "timed-out unknown"},
      {retries + segfault, "crashed crash ranks 5 hosts n2"},
      {retries + "srun: error: n4: task 9: Segmentation fault\n", "crashed network hosts n4"},
      {retries + "srun: error: Node failure on n9\n", "crashed node-lost hosts n9"},
      {banner(0, "9 (Killed)") + banner(1, "11 (Segmentation fault)") + banner(2, "9 (Killed)"),
       "crashed crash ranks 1 hosts n3"},
      {"srun: error: n2: task 3: Killed\nslurmstepd: error: Detected 1 oom_kill event in StepId=7.0. Some of\n",
       "crashed memory ranks 3 hosts n2"},
      {"2: Traceback (most recent call last):\n0: step 5\n2:   File \"a.py\", line 1\n2: KeyError: 'dt'\n" + time_limit,
       "timed-out rank-exited ranks 2"},
      {step_waits + time_limit, "timed-out launch"},
      {step_waits + "srun: Step created for StepId=7.1\n" + time_limit, "timed-out unknown"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(gist(verdict_of({text})), expected) << text;
}

TEST(Explain, KnowsOtherSchedulersAndLibraries) {
  const std::pair<std::string, std::string> cases[] = {
      {"=>> PBS: job killed: walltime 3620 exceeded limit 3600\n", "timed-out unknown"},
      {"=>> PBS: job killed: mem 9000kb exceeded limit 8000kb\n", "crashed memory"},
      {"# LSBATCH: User input\necho TERM_MEMLIMIT: no\n------------\nTERM_RUNLIMIT: job killed\nExited with exit code "
       "140.\n",
       "timed-out unknown"},
      {"slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-06-01T10:00:00 DUE TO NODE FAILURE, SEE SLURMCTLD LOG\n",
       "crashed node-lost"},
      {"ORTE has lost communication with a remote daemon.\n\n  HNP daemon   : [[1,0],0] on node n1\n  Remote daemon: "
       "[[1,0],2] on node n8\n",
       "crashed node-lost hosts n8"},
      {"[n5:mpi_rank_12][handle_cqe] a.c:5: [] Got completion with error 12, vendor code=0x81, dest rank=40\n",
       "crashed network ranks 12,40 hosts n5"},
      {"x from n1 to: n6 error polling LP CQ with status RETRY\nx from n2 to: n6 error polling LP CQ with status "
       "RETRY\n",
       "crashed network hosts n6"},
      {watchdog(0, "ALLREDUCE") + watchdog(1, "BROADCAST") + watchdog(2, "ALLREDUCE"),
       "hung collective-mismatch ranks 1"},
      {"[n1:5] [[9,1],0] ompi: Process [[9,1],2] failed (state = -57 x).\n[n1:5] [[9,1],0] evtime 3 recv grace MISSED "
       "by 1.0, proc 3 now suspected dead.\n"
       "[n2:6] [[9,1],3] evtime 4 MISSED my SEND 2 deadline by 1.1, this could trigger a false suspicion for me.\n",
       "suspect left-behind ranks 3"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(gist(verdict_of({text})), expected) << text;
}

TEST(Explain, TheOrderOfFilesDoesNotMatter) {
  for (const auto& [one, one_gist] : gists) {
    const std::string other = sample("written/launcher.err");
    EXPECT_EQ(gist(verdict_of({sample(one), other})), gist(verdict_of({other, sample(one)}))) << one;
  }
}

TEST(Explain, TellsNeverStartedFromNeverFinished) {
  const auto verdict =
      verdict_of({"Total jobs: 3\nLauncher: Task 0 running job 1 on n1 (a (1))\nLauncher: Task 1 running job 2 on n1 "
                  "(echo No space left on device)\nLauncher: Job 2 completed in 1 seconds.\nLauncher: Job 1",
                  time_limit});
  EXPECT_EQ(gist(verdict), "timed-out unknown hosts n1 tasks 1");
  ASSERT_EQ(verdict.tasks.size(), 2);
  EXPECT_EQ(verdict.tasks[0].command, "a (1)");
  EXPECT_EQ(verdict.tasks[1].state, model::TaskState::never_started);
  EXPECT_THAT(verdict.unseen, Contains(HasSubstr("does not check their exit status")));
}

TEST(Explain, KeepsHalfACommandOutOfTheRerun) {
  EXPECT_EQ(verdict_of({"Launcher: Task 0 running job 1 on n1 (rm -r /scratch/ru"}).tasks.at(0).command, "");
}

TEST(Explain, ALaterRowOfAJobLogReplacesAnEarlierOne) {
  EXPECT_EQ(
      gist(verdict_of({sample("real/parallel-timeout.log") + "2\t:\t1798228390.000\t9.0\t0\t0\t0\t0\tsleep 9\n"})),
      "finished");
}

TEST(FirstDeath, GoesByTheLaunchersWords) {
  for (const char* name : {"real/openmpi4-segv.log", "real/openmpi5-segv.log", "real/srun-segv.log"}) {
    const Death death = first_death(sample(name)).value();
    EXPECT_EQ(death.rank, 1) << name;
    EXPECT_EQ(death.signal, SIGSEGV) << name;
  }
  EXPECT_EQ(first_death(sample("real/openmpi5-kill.log")).value().signal, SIGKILL);
  EXPECT_EQ(first_death(sample("real/mpich4-segv.log")).value().host, "n1");
  for (const char* name :
       {"real/srun-abort.log", "real/srun-exit.log", "real/slurm-cancel.out", "real/openmpi4-exit.log"})
    EXPECT_FALSE(first_death(sample(name))) << name;
}

}  // namespace
}  // namespace hangdog::logs
