#include "scheduler/slurm/steps.hpp"

#include <gmock/gmock.h>

namespace hangdog::scheduler {
namespace {

TEST(Steps, GroupNodesByComponentAndByTheirGpus) {
  const auto groups = groups_in(R"(JobId=7 HetJobId=7 HetJobOffset=0 JobName=GRES=x
   NumNodes=3 JOB_GRES=gpu:a100:5
     Nodes=n1 CPU_IDs=0 Mem=0 GRES=gpu:a100:1(IDX:0),gpu:v100:1(IDX:3),tmp:10G
     Nodes=n2 CPU_IDs=4 Mem=0 GRES=gpu(IDX:0-1)
     Nodes=n3 CPU_IDs=0 Mem=0 GRES=gpu:a100:1(IDX:0)
JobId=8 HetJobId=7 HetJobOffset=1
     Nodes=m[1-2] CPU_IDs=0 Mem=0 GRES=
JobId=9 ArrayJobId=7
     Nodes=other CPU_IDs=0 Mem=0 GRES=)",
                                "7");
  std::vector<std::tuple<Names, std::optional<int>, std::optional<int>>> seen;
  seen.reserve(groups.size());
  for (const NodeGroup& group : groups) seen.emplace_back(group.hosts, group.component, group.gpus);
  EXPECT_EQ(seen, (decltype(seen){{{"n1", "n2"}, 0, 2}, {{"n3"}, 0, 1}, {{"m1", "m2"}, 1, 0}}));
}

TEST(Steps, OfHelpersTakeNoGpuWhereTheyCouldNotShareIt) {
  using testing::Contains;
  const Allocation job{.job_id = "7", .groups = {{{"n1", "n2"}, std::nullopt, 4}, {{"n3"}, std::nullopt, 3}}};
  EXPECT_THAT(helper_step(job, {"n1"}, release_in("slurm 21.08.8-2\n")), Contains("--gres=none"));
  EXPECT_THAT(helper_step(job, {"n1", "n2"}, release_in("slurm-wlm 22.05.8\n")), Contains("--gpus=8"));
  EXPECT_THAT(helper_step(job, {"n3"}, release_in("slurm-wlm 22.05.8\n")), Contains("--gpus-per-node=3"));
  EXPECT_EQ(release_in(""), std::nullopt);
}

TEST(Steps, AreGivenOnlyWhatHangdogAdds) {
  const std::pair<const char*, const char*> cases[] = {{"NONE", "LD_PRELOAD=ours"},
                                                       {"A,B=1", "A,B=1,LD_PRELOAD=ours"},
                                                       {"LD_PRELOAD", "LD_PRELOAD"},
                                                       {"ALL,B=1", "ALL,B=1"},
                                                       {"", ""}};
  for (const auto& [before, after] : cases) {
    sys::Environment variables{{"SLURM_EXPORT_ENV", before}, {"LD_PRELOAD", "theirs:ours"}};
    export_to_steps({{"LD_PRELOAD", "ours"}}, variables);
    EXPECT_EQ(variables["SLURM_EXPORT_ENV"], after);
  }
}

}  // namespace
}  // namespace hangdog::scheduler
