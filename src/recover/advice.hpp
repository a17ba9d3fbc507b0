// What reports say about checkpoints.
#pragma once

#include <string>
#include <vector>

#include "model/duration.hpp"
#include "recover/search.hpp"

namespace hangdog::recover {

struct Moment {
  double now = 0;            // seconds since 1970
  model::Seconds age{};      // of the job
  model::Seconds silence{};  // since its last progress, in which no work was done
  bool still_runs = false;   // although it is being cut off
  bool is_the_end = false;   // no attempt follows in this job
};

// For Incident::checkpoint_advice. Lines that start with a space are to be copied as they are.
std::vector<std::string> checkpoint_advice(const Plan& plan, const Search& search, const Moment& moment);

std::vector<std::string> passed_over_lines(const Plan& plan, const Search& search);
std::vector<std::string> results_lines(const Plan& plan, const Search& search);
// Relative to the job's folder, where it is inside it.
std::string shown(const Plan& plan, const std::string& path);

}  // namespace hangdog::recover
