// How surprising a node's failures are, if failures strike like jobs alike wherever they run.
#pragma once

#include <vector>

namespace hangdog::history {

// Among one group of like jobs.
struct Share {
  int jobs = 0;
  int failures = 0;
  int own_jobs = 0;  // those that the node was in
  int own_failures = 0;
};

// The chance of at least so many own failures: the exact, one-sided Cochran-Mantel-Haenszel test.
double chance_of(const std::vector<Share>& shares);
// By how many standard deviations the own failures exceed their mean; 0 if they could not have been otherwise.
double excess_of(const std::vector<Share>& shares);
// The own failures to expect at the rate of the other jobs.
double expected_from_others(const std::vector<Share>& shares);

}  // namespace hangdog::history
