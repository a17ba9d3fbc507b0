// The causes of a standstill. Each says what it finds at the end of the chain, or nothing. Whether that is a hang is
// for the gate to decide.
#pragma once

#include <optional>

#include "judge/part_view.hpp"

namespace hangdog::judge {

struct Diagnosis {
  model::Finding finding;
  Threads blamed;       // the threads at fault, the most telling first; none where the fault is not a thread's
  Threads broken;       // those that wait for a device that has failed
  bool urgent = false;  // worth a notice at once, while the rest still work
};

using Cause = std::optional<Diagnosis>(const PartView&);

Cause lost_node;
Cause killed_for_memory;
Cause proven_in_mpi;
Cause mutex_cycle;
Cause proven_loop;
Cause failed_gpu;
Cause file_system;
Cause thrashing;
Cause stopped;
Cause link_down;
Cause stuck_connections;
Cause unproven_in_mpi;
Cause file_lock;
Cause unserved_pipe;
Cause thread_lock;
Cause lock_file;
Cause starved;
Cause endless_loop;
Cause slow;
Cause waiting_for_gpu;
Cause launch;
Cause outside_wait;

// The first of them that applies, else "unknown".
Diagnosis diagnose(const PartView& part);

// Adds to a fault of the network what the nodes' ports say, and moves the blame to a node whose link has failed.
void add_fabric(const PartView& part, Diagnosis& diagnosis);

// For the causes: a diagnosis that blames these threads.
Diagnosis blame(const Threads& threads, model::Cause cause, std::string summary);

}  // namespace hangdog::judge
