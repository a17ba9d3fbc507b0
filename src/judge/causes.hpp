// The causes of a standstill. Each says what it finds at the end of the chain, or nothing. Whether that is a hang is
// for the gate to decide.
#pragma once

#include <optional>

#include "judge/who.hpp"

namespace hangdog::judge {

struct Diagnosis {
  model::Finding finding;
  Threads blamed;       // the threads at fault, the most telling first; none where the fault is not a thread's
  Threads broken;       // those that wait for a device that has failed
  bool urgent = false;  // worth a notice at once, while the rest still work

  void add(model::Observation observation) { finding.add(std::move(observation)); }
};

using Rule = std::optional<Diagnosis>(const PartView&);

#define HANGDOG_RULE(name) Rule name;
#include "judge/causes.def"
#undef HANGDOG_RULE

// The first of them that applies, else "unknown".
Diagnosis diagnose(const PartView& part);

// Adds to a fault of the network what the nodes' ports say, and moves the blame to a node whose link has failed.
void add_fabric(const PartView& part, Diagnosis& diagnosis);

// Says so, where the chain of waiting leads through a task in a pool's worker.
void add_pool(const PartView& part, Diagnosis& diagnosis);

// For the causes: a diagnosis that blames these threads.
Diagnosis blame(const Threads& threads, model::Cause cause, model::Observation what);

}  // namespace hangdog::judge
