#include "scheduler/allocation.hpp"

#include <gtest/gtest.h>

#include "scheduler/remote.hpp"

namespace hangdog::scheduler {
namespace {

using Names = std::vector<std::string>;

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
  EXPECT_EQ(find_allocation({}, "", {"mpirun", "-n", "4", "./a", "-host", "far1"}).kind, Kind::local);
}

TEST(RemoteLaunch, IsNotSteeredByTheJobsVariables) {
  setenv("SLURM_DISTRIBUTION", "arbitrary", 1);
  setenv("SLURM_CONF", "/etc/other.conf", 1);
  const sys::Launch launch = remote_launch({Kind::slurm, "7"}, {"n1", "n2"}, {"true"});
  EXPECT_FALSE(launch.environment->contains("SLURM_DISTRIBUTION"));
  EXPECT_TRUE(launch.environment->contains("SLURM_CONF"));
  EXPECT_EQ(remote_launch({Kind::ssh}, {"n1"}, {"/my tools/hangdog"}).command.back(), "exec '/my tools/hangdog'");
}

}  // namespace
}  // namespace hangdog::scheduler
