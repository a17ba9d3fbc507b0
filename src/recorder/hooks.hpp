// What is noted around each kind of call. A `before` may point the call's status argument at a status of its own.
#pragma once

#include "recorder/requests.hpp"
#include "recorder/state.hpp"

namespace hangdog::recorder {

void before_collective(Invocation& in);
void after_collective(Invocation& in, int result);

void before_failure_call(Invocation& in);
void after_failure_call(Invocation& in, int result);
// For any call that did not succeed.
void note_error(const Invocation& in, int result);
void note_fault_tolerance(const void* caller);

// False if this is not the process's first, outermost MPI_Init, or no record could be made.
bool before_init();
void after_init(int result, const void* caller);
void before_finalize();
void after_finalize();

}  // namespace hangdog::recorder
