// Names a wait by the call that the user made, where a library or a language's runtime has made the inner one.
#pragma once

#include "judge/causes.hpp"

namespace hangdog::judge {

// For a mismatch of collectives inside HDF5, NetCDF or PETSc. After the verdict has its groups.
void name_the_library_call(model::Verdict& verdict);
std::optional<Observation> runtimes_lock_of(const ThreadView& thread);
void name_the_runtimes_lock(const Diagnosis& diagnosis, model::Verdict& verdict);

}  // namespace hangdog::judge
