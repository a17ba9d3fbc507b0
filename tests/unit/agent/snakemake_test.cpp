#include "agent/snakemake.hpp"

#include <gtest/gtest.h>

namespace hangdog::agent {
namespace {

const std::string two_jobs = R"([Wed Dec 30 01:29:11 2026]
rule align:
    input: genome.fa, reads/1.fq
    output: out/1.bam
    jobid: 1
    wildcards: sample=1

[Wed Dec 30 01:29:11 2026]
localrule count:
    input: genome.fa, reads/10.fq
    output: out/10.bam, out/10.txt
    jobid: 2
    wildcards: sample=10

)";

std::string job_of(const std::string& log, const char* command) {
  const auto job = snakemake_job_in(log, command);
  return job ? job->name + ":" + job->output : "in a group";
}

TEST(Snakemake, AJobIsKnownByItsFilesOrWildcards) {
  EXPECT_EQ(job_of(two_jobs, "bwa genome.fa > out/1.bam"), "align:out/1.bam");
  EXPECT_EQ(job_of(two_jobs, "count --sample 10"), "count:out/10.bam, out/10.txt");
  EXPECT_EQ(job_of(two_jobs, "python -m snakemake --target-jobs 'count:sample=10'"), "count:out/10.bam, out/10.txt");
}

TEST(Snakemake, InDoubtItNamesNone) {
  EXPECT_EQ(job_of(two_jobs, "index genome.fa"), ":");
  EXPECT_EQ(job_of("", "index genome.fa"), ":");
}

TEST(Snakemake, JobsThatAreOverDoNotCount) {
  for (const char* end : {"Finished job 1.\n", "Finished jobid: 1 (Rule: align)\n",
                          "Error in rule align:\n    jobid: 1\n    output: out/1.bam\n"})
    EXPECT_EQ(job_of(two_jobs + end, "index genome.fa"), "count:out/10.bam, out/10.txt") << end;
}

TEST(Snakemake, AGroupsJobsAreNoTasks) {
  const std::string group = "    rule serve:\n        output: socket (service)\n        jobid: 3\n";
  EXPECT_EQ(job_of(two_jobs + group, "sleep 600"), "in a group");
  EXPECT_EQ(job_of(two_jobs + group, "bwa > out/1.bam"), "align:out/1.bam");
}

TEST(Snakemake, AnOptionsValueIsNoWildcard) {
  const auto rule = snakemake_job_in(
      "rule solve:\n    output: 2.out\n    jobid: 3\n    wildcards: n=2\n\n"
      "rule solve:\n    output: 1.out\n    jobid: 1\n    wildcards: n=1\n\n",
      "python3 -m snakemake --target-jobs 'solve:n=1' --cores 2");
  EXPECT_EQ(rule.value_or(model::WorkflowRule{}).output, "1.out");
}

}  // namespace
}  // namespace hangdog::agent
