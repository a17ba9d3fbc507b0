#include "scheduler/slurm/job_record.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"
#include "scheduler/slurm/queue.hpp"

namespace hangdog::scheduler {
namespace {

// A busy controller must not hold up the end of a job.
constexpr sys::Seconds record_limit{3};

// scontrol fills in only some of the patterns that sbatch allows.
std::string filled_in(const std::string& pattern, const Allocation& allocation) {
  const auto variable = [](const char* name) { return sys::variable(name).value_or(""); };
  const std::map<char, std::string> values{{'%', "%"},
                                           {'j', allocation.job_id},
                                           {'J', allocation.job_id},
                                           {'A', sys::variable("SLURM_ARRAY_JOB_ID").value_or(allocation.job_id)},
                                           {'a', variable("SLURM_ARRAY_TASK_ID")},
                                           {'N', allocation.own_host},
                                           {'n', "0"},
                                           {'t', "0"},
                                           {'s', "batch"},
                                           {'u', variable("SLURM_JOB_USER")},
                                           {'x', variable("SLURM_JOB_NAME")}};
  std::string path;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const size_t letter = pattern[at] == '%' ? pattern.find_first_not_of("0123456789", at + 1) : std::string::npos;
    if (letter == std::string::npos || !values.contains(pattern[letter])) {
      path += pattern[at];
      continue;
    }
    const auto width = model::to_number<uint8_t>(pattern.substr(at + 1, letter - at - 1)).value_or(0);
    path += fmt::format("{:0>{}}", values.at(pattern[letter]), width);
    at = letter;
  }
  return path;
}

}  // namespace

Names slurm_output_files(const Allocation& allocation) {
  try {
    const std::string job = describe_slurm_job(allocation.job_name, record_limit);
    return {filled_in(job_field(job, "StdOut", true), allocation),
            filled_in(job_field(job, "StdErr", true), allocation)};
  } catch (const std::runtime_error&) {
    return {};
  }
}

void mark_slurm_job(const Allocation& allocation, const std::string& mark) {
  std::string comment = answer_of(
      unsteered({"squeue", "--noheader", "--format=%k", "--jobs=" + allocation.job_name}, "SQUEUE_"), record_limit);
  if (comment.ends_with('\n')) comment.pop_back();
  if (comment == "(null)" || comment.starts_with("hangdog: ")) comment.clear();
  comment.resize(std::min(comment.size(), comment.find("; hangdog: ")));
  answer_of({{"scontrol", "update", "JobId=" + allocation.job_name,
              fmt::format("Comment={}{}hangdog: {}", comment, comment.empty() ? "" : "; ", mark)}},
            record_limit);
}

}  // namespace hangdog::scheduler
