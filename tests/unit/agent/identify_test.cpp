#include "agent/identify.hpp"

#include <gtest/gtest.h>

namespace hangdog::agent {
namespace {

Identified child_of(const std::string& parent, const std::string& name, probe::Variables variables,
                    const link::Watch& watch = {}) {
  return identify({7, name, {name}, std::move(variables), {6, parent, {parent}}}, watch, "n1");
}

TEST(Identify, OnlyWhatSlurmStartedIsATaskOfItsStep) {
  const probe::Variables step{{"SLURM_STEP_ID", "2"}, {"SLURM_STEP_NUM_TASKS", "4"}, {"SLURM_PROCID", "3"}};
  EXPECT_EQ(child_of("slurmstepd", "solver", step).identity.rank, 3);
  EXPECT_EQ(child_of("slurmstepd", "orted", step).identity.rank, -1);
  EXPECT_EQ(child_of("slurmstepd", "bash", {{"SLURM_PROCID", "0"}}).identity.rank, -1);
  probe::Variables under_orted = step;
  under_orted["OMPI_COMM_WORLD_RANK"] = "11";
  EXPECT_EQ(child_of("orted", "solver", under_orted).identity.rank, 11);
}

TEST(Identify, AStepsTaskIsKnownWhereItsParentIsHidden) {
  probe::Variables step{
      {"SLURM_STEP_ID", "2"}, {"SLURM_STEP_NUM_TASKS", "4"}, {"SLURM_PROCID", "3"}, {"SLURM_TASK_PID", "7"}};
  EXPECT_EQ(child_of("", "solver", step).identity.rank, 3);
  step["SLURM_TASK_PID"] = "5";
  EXPECT_EQ(child_of("", "orphan", step).identity.rank, -1);
}

TEST(Identify, RankIsTorchsOnlyUnderItsLauncherOrInAPython) {
  const probe::Variables torch{{"RANK", "2"}, {"WORLD_SIZE", "4"}, {"MASTER_PORT", "29500"}};
  EXPECT_EQ(child_of("torchrun", "bash", torch).identity.rank, 2);
  EXPECT_EQ(child_of("bash", "python3", torch).identity.rank, 2);
  EXPECT_EQ(child_of("bash", "solver", torch).identity.rank, -1);
  EXPECT_EQ(child_of("bash", "python3", {{"RANK", "2"}, {"WORLD_SIZE", "4"}}).identity.rank, -1);
}

TEST(Identify, AProgramIsNamedByItsScriptAndNeverByText) {
  const std::pair<std::vector<std::string>, const char*> cases[] = {
      {{"bash", "-eo", "pipefail", "jobs/run.sh"}, "run.sh"},
      {{"python3", "-W", "ignore", "-I", "train.py"}, "train.py"},
      {{"python3", "-m", "snakemake"}, "snakemake"},
      {{"perl", "-w", "/usr/bin/parallel"}, "parallel"},
      {{"bash", "-lc", "up a/text"}, "bash"},
      {{"bash", "-s", "text"}, "bash"},
      {{"python3", "-uc", "text"}, "python3"},
      {{"python3", "-", "text"}, "python3"},
      {{"perl", "-ne", "text"}, "perl"},
      {{"worker text"}, "worker"}};
  for (const auto& [command, name] : cases) EXPECT_EQ(program_name(command[0], command), name);
  EXPECT_EQ(program_name("my solver", {"./my solver"}), "my solver");
}

TEST(Identify, ATaskThatStartedHangdogIsNoTaskOfItsJob) {
  const probe::Variables task{{"PARALLEL_SEQ", "5"}, {"PARALLEL_PID", "6"}};
  EXPECT_EQ(child_of("perl", "solver", task).task->number, 5);
  EXPECT_FALSE(child_of("hangdog", "solver", task, {.inherited = {task.begin(), task.end()}}).task);
}

}  // namespace
}  // namespace hangdog::agent
