// Threads as the fields of an observation: who they are, where they stand, and what they do.
#pragma once

#include "judge/part_view.hpp"

namespace hangdog::judge {

model::Culprits culprits_of(const Threads& threads);

// Their ranks or, unless all are ranks, their processes.
model::Who who(const Threads& threads);
// With their hosts, where the job has several.
model::Who who_and_where(const PartView& part, const Threads& threads);
// The thread itself, in a process that has several.
model::Who which_thread(const ThreadView& thread);
// In the user's own code.
std::optional<model::Place> place_of(const ThreadView& thread);
model::Observation activity_of(const ThreadView& thread);

// A rank's children have its number too, and can live on after it.
bool is_a_ranks_child(const ThreadView& thread);
bool has_outlived_its_rank(const ThreadView& thread);

}  // namespace hangdog::judge
