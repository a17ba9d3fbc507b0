#include <gtest/gtest.h>

#include "scheduler/scheduler.hpp"

namespace hangdog::scheduler {
namespace {

TEST(Allocation, OfSlurm) {
  const Allocation job = find_allocation({{"SLURM_JOB_ID", "7"},
                                          {"SLURM_JOB_NODELIST", "n[1-3]"},
                                          {"SLURMD_NODENAME", "n2"},
                                          {"SLURM_JOB_CPUS_PER_NODE", "48(x2),6"}},
                                         "", {});
  EXPECT_EQ(job.other_hosts(), (Names{"n1", "n3"}));
  EXPECT_EQ(job.cores, 102);
}

TEST(Allocation, OfTheLaunchCommandAndNotOfItsProgram) {
  EXPECT_EQ(find_allocation({}, "", {"mpirun", "-n", "4", "-H", "far1:2,far2:2,localhost", "./a"}).other_hosts(),
            (Names{"far1", "far2"}));
  EXPECT_EQ(find_allocation({}, "", {"mpirun", "-n", "4", "./a", "-host", "far1"}).scheduler, &local());
}

TEST(Allocation, OfLsfUnlessHostsAreNamed) {
  const sys::Environment variables{{"LSB_JOBID", "8"}, {"LSB_JOBINDEX", "2"}, {"LSB_MCPU_HOSTS", "far1 4 far2 4"}};
  const Allocation job = find_allocation(variables, "", {});
  EXPECT_EQ(job.scheduler->cancellation(job).command, (Names{"bkill", "8[2]"}));
  EXPECT_EQ(job.cores, 8);
  EXPECT_EQ(find_allocation(variables, "far3", {}).scheduler, &ssh());
}

TEST(JobVariables, AreThoseOfEveryScheduler) {
  EXPECT_EQ(job_id_variable("SLURM_JOB_ID_HET_GROUP_1"), "SLURM_JOB_ID");
  EXPECT_EQ(job_id_variable("PBS_JOBID"), "PBS_JOBID");
  EXPECT_EQ(job_id_variable("PATH"), "");
}

TEST(RemoteLaunch, IsNotSteeredByTheJobsVariables) {
  setenv("SLURM_DISTRIBUTION", "arbitrary", 1);
  setenv("SLURM_CONF", "/etc/other.conf", 1);
  const sys::Launch launch = slurm().launch_on({.job_id = "7"}, {"n1", "n2"}, {"true"});
  EXPECT_FALSE(launch.environment->contains("SLURM_DISTRIBUTION"));
  EXPECT_TRUE(launch.environment->contains("SLURM_CONF"));
  EXPECT_EQ(ssh().launch_on({}, {"n1"}, {"/my tools/hangdog"}).command.back(), "exec '/my tools/hangdog'");
}

}  // namespace
}  // namespace hangdog::scheduler
