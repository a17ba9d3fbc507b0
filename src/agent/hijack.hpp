// Changes the course of a process that is being ended, where a signal would have its farm do the wrong thing.
#pragma once

#include "model/gate.hpp"

namespace hangdog::agent {

// xargs starts nothing more once a child has died of a signal, so that child is made to exit instead.
void make_exit(const model::ProcessRef& process);

// TACC Launcher runs a task's line with `eval`, in the same bash that runs the tasks after it. This has that shell
// give up the rest of the line, as it does after an error in an expansion. False if that could not be done.
bool abandon_eval(const model::ProcessRef& shell);

// These two rewrite a process that we have stopped with ptrace. Its next step is to exit, or to call a function that
// does not return.
bool point_at_exit(model::Pid pid, int status);
bool point_at_call(model::Pid pid, uint64_t function, int argument);

}  // namespace hangdog::agent
