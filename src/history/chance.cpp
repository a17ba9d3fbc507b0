#include "history/chance.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hangdog::history {
namespace {

// Beyond this the exact sum is slow, and the normal curve is close to it.
constexpr double largest_exact_variance = 200;

struct Moments {
  double excess = 0;
  double variance = 0;
};

Moments moments_of(const std::vector<Share>& shares) {
  Moments moments;
  for (const Share& share : shares) {
    if (share.jobs < 2) continue;
    const double rate = static_cast<double>(share.failures) / share.jobs;
    moments.excess += share.own_failures - share.own_jobs * rate;
    moments.variance += share.own_jobs * rate * (1 - rate) * (share.jobs - share.own_jobs) / (share.jobs - 1);
  }
  return moments;
}

double log_choose(int n, int k) { return std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1); }

}  // namespace

double excess_of(const std::vector<Share>& shares) {
  const Moments moments = moments_of(shares);
  return moments.variance > 0 ? moments.excess / std::sqrt(moments.variance) : 0;
}

double chance_of(const std::vector<Share>& shares) {
  if (const Moments moments = moments_of(shares); moments.variance > largest_exact_variance) {
    return std::erfc((moments.excess - 0.5) / std::sqrt(2 * moments.variance)) / 2;
  }
  std::vector<double> total{1};  // the chance of each sum of failures, above the least possible
  size_t seen = 0;
  for (const auto& [jobs, failures, own_jobs, own_failures] : shares) {
    const int least = std::max(0, own_jobs - (jobs - failures));
    const int most = std::min(own_jobs, failures);
    std::vector<double> next(total.size() + most - least);
    for (int count = least; count <= most; ++count) {
      const double chance = std::exp(log_choose(failures, count) + log_choose(jobs - failures, own_jobs - count) -
                                     log_choose(jobs, own_jobs));
      for (size_t sum = 0; sum < total.size(); ++sum) next[sum + count - least] += total[sum] * chance;
    }
    total = std::move(next);
    seen += own_failures - least;
  }
  return std::min(1.0, std::accumulate(total.begin() + seen, total.end(), 0.0));
}

double expected_from_others(const std::vector<Share>& shares) {
  double expected = 0;
  for (const auto& [jobs, failures, own_jobs, own_failures] : shares) {
    expected +=
        jobs == own_jobs ? own_failures : static_cast<double>(own_jobs) * (failures - own_failures) / (jobs - own_jobs);
  }
  return expected;
}

}  // namespace hangdog::history
