#include "agent/identify.hpp"

#include <gtest/gtest.h>

#include "agent/xargs.hpp"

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

TEST(Identify, ATaskThatStartedHangdogIsNoTaskOfItsJob) {
  const probe::Variables task{{"PARALLEL_SEQ", "5"}, {"PARALLEL_PID", "6"}};
  EXPECT_EQ(child_of("perl", "solver", task).task->number, 5);
  EXPECT_FALSE(child_of("hangdog", "solver", task, {.inherited = {task.begin(), task.end()}}).task);
}

TEST(Xargs, TheItemIsWhatTheTemplateLacks) {
  const std::vector<std::string> items{"1", "2", "3", "4", "5", "12"};
  EXPECT_EQ(match_xargs_item(items, 0, {"xargs", "-P", "4", "-I{}", "./t", "{}", "5"}, {"./t", "4", "5"}), 4);
  EXPECT_EQ(match_xargs_item(items, 0, {"xargs", "-P4", "-I{}", "./t", "--seed={}"}, {"./t", "--seed=12"}), 6);
  EXPECT_EQ(
      match_xargs_item({"./t a > a.log", "./t b > b.log"}, 0, {"xargs", "-P2", "-I{}", "sh", "-c", "{}"}, {"./t", "b"}),
      2);
}

}  // namespace
}  // namespace hangdog::agent
