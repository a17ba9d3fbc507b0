// What each command of LAMMPS means for a run that goes on from a restart file. A command that is in no table here is
// not understood.
#pragma once

#include "recover/lammps/input.hpp"

namespace hangdog::recover::lammps {

enum class Role {
  setting,        // to be given again
  makes_the_box,  // read_restart takes its place
  changes_state,  // its effect is in the restart file, and must not come twice
  writes_once,    // it was done before the checkpoint
  runs,
  unknown,
};

Role role_of(const Command& command);

// Whether a fix or a compute does after a restart what it would have done without one. `checkpoint_interval` is in
// steps, if known.
bool survives_a_restart(const Command& command, std::optional<int64_t> checkpoint_interval);
// LAMMPS does not restore all of it, such as its random numbers. The averages stay the same, but not the atoms' paths.
bool is_inexact(const Command& command);

}  // namespace hangdog::recover::lammps
