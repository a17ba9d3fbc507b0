// Puts the wrappers in front of an MPI library. They are not exported: it is that library's own symbols that come to
// name them. So each caller reaches the library, or the absence, that it would have found without the recorder.
#pragma once

#include <atomic>

#include "recorder/calls.hpp"

namespace hangdog::recorder {

// What each wrapper forwards to: MPI_X, and PMPI_X.
inline std::atomic<void*> next_definitions[call_count][2];
void* wrapper_of(CallId id, bool profiling);

// Takes the first loaded MPI of a known family, unless it has one that is still there.
void wrap_mpi();
// Of a function that is not wrapped, in that library; null if it has none.
void* function_of_mpi(const char* name);
// A program that names one of MPI's variables has its own copy, and that is the one in use.
void* variable_of_mpi(const char* name);

}  // namespace hangdog::recorder
