#include "history/ledger.hpp"

#include <algorithm>

namespace hangdog::history {
namespace {

using model::Cause;

bool is_direct_evidence(const Record& record) {
  if (!is_failure(record.outcome)) return false;
  // A mount that fails on several nodes at once is the server's fault.
  if (record.cause == Cause::file_system) return record.culprits.size() == 1;
  return record.cause == Cause::node_lost || record.cause == Cause::gpu || record.cause == Cause::network;
}

// Job ids repeat between clusters, but then the nodes differ.
bool is_same_job(const Run& a, const Run& b) {
  if (a.imported == b.imported) return a.nodes == b.nodes;
  return a.imported ? std::ranges::includes(a.nodes, b.nodes) : std::ranges::includes(b.nodes, a.nodes);
}

// hangdog cannot always see that it was the scheduler that ended a job for a failure.
auto weight_of(const Run& run) { return std::tuple(!run.at_fault.empty(), is_failure(run.outcome), !run.imported); }

}  // namespace

uint32_t Names::number_of(const std::string& name) {
  const auto [entry, added] = numbers_.try_emplace(name, names_.size());
  if (added) names_.push_back(name);
  return entry->second;
}

bool Ledger::add(const Record& record) {
  const auto numbered = [&](const std::vector<std::string>& hosts) {
    std::vector<uint32_t> numbers;
    numbers.reserve(hosts.size());
    for (const std::string& host : hosts) numbers.push_back(nodes.number_of(host));
    std::sort(numbers.begin(), numbers.end());
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    return numbers;
  };
  Run run{.job = record.array_task.empty() ? record.job : record.array_task,
          .ended = record.ended,
          .nodes = numbered(record.hosts),
          .outcome = record.outcome,
          .cause = record.cause,
          .program = programs.number_of(record.program),
          .build = builds.number_of(record.mpi_library),
          .imported = record.imported};
  if (is_direct_evidence(record)) run.at_fault = numbered(record.culprits);
  run.program_bug =
      record.proven && run.at_fault.empty() && record.cause != Cause::rank_exited && record.cause != Cause::crash;
  if (!record.job.empty()) {
    for (auto [entry, end] = by_job_.equal_range(record.job); entry != end; ++entry) {
      Run& known = runs[entry->second];
      if (!is_same_job(known, run)) continue;
      if (!known.at_fault.empty() && !run.at_fault.empty() && known.at_fault != run.at_fault) continue;
      if (weight_of(run) <= weight_of(known)) return false;
      known = std::move(run);
      return true;
    }
    by_job_.emplace(record.job, runs.size());
  }
  runs.push_back(std::move(run));
  return true;
}

}  // namespace hangdog::history
