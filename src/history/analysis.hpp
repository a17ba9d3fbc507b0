// Which nodes, or which MPI build, the failures go with. docs/history.md gives the method.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "history/ledger.hpp"

namespace hangdog::history {

struct Counts {
  int runs = 0;
  int failures = 0;
};

struct Sighting {
  std::string job;
  int64_t ended = 0;
  model::Cause cause = model::Cause::unknown;
};

struct Suspect {
  std::string host;
  Counts own;
  Counts elsewhere;
  std::vector<Sighting> sightings;  // direct evidence, the latest first
  std::optional<double> chance;     // that some healthy node would look as bad
  std::vector<std::string> alike;   // nodes in so nearly the same jobs that one of them could be the bad one instead
};

struct SuspectBuild {
  std::string mpi_library;
  Counts own;
  Counts elsewhere;
  double chance = 1;
};

struct Findings {
  Counts all;
  int left_out = 0;  // of all runs: those cancelled, or failed by a proven bug
  int nodes = 0;
  std::vector<Suspect> suspects;
  std::optional<SuspectBuild> build;
  int unexplained = 0;                // failures without a suspect among their nodes
  std::vector<std::string> in_every;  // the nodes that all of those had
};

Findings analyse(const Ledger& ledger);

}  // namespace hangdog::history
