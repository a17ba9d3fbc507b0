// What a step of Slurm's is given: hangdog's own, which must cost the job nothing, and the job's.
#pragma once

#include "scheduler/scheduler.hpp"

namespace hangdog::scheduler {

// From what `scontrol show job --details` prints, which for the last task of an array has its siblings too.
std::vector<NodeGroup> groups_in(std::string_view description, std::string_view job_id);
// 2205 for "slurm-wlm 22.05.8". Nothing if it names none.
std::optional<int> release_in(std::string_view version);
// srun with its options, for one task on each of `hosts`, which are of that group.
Names helper_step(const Allocation& allocation, const Names& hosts, std::optional<int> release);
// Under `sbatch --export=NONE` or a list, has srun export the `added` variables too.
void export_to_steps(const sys::Environment& added, sys::Environment& variables);

}  // namespace hangdog::scheduler
