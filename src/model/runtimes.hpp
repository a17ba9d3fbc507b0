// What is known of other people's code: runtimes and system libraries, as against the user's own.
#pragma once

#include <optional>
#include <string_view>

#include "model/stack.hpp"

namespace hangdog::model {

enum class Library {
  own,     // the user's, as far as we know
  system,  // libc, libstdc++, the loader
  recorder,
  mpi,          // with its transports and process managers
  thread_pool,  // OpenMP, TBB
  maths,        // BLAS, with a pool of its own
  gpu,
  interpreter,
};

// In the recorder's path, glibc's loader takes this for a folder by kind of processor. A shell takes it for nothing.
inline constexpr std::string_view by_platform = "${_hangdog+${PLATFORM}}/";

Library library_of(std::string_view module_path);
// Also knows a runtime that is linked into the program.
Library library_of(const Frame& frame);

bool is_shell(std::string_view program);
inline bool runs_a_shell(const std::vector<std::string>& command) { return !command.empty() && is_shell(command[0]); }
bool runs_python(const std::vector<std::string>& command);

// Its threads run the tasks that the program hands it.
bool keeps_a_pool(Library library);
// A thread that only serves a known runtime. Needs no symbols. `waits_for_work`: it sleeps on a condition.
bool is_service_thread(const Stack& stack, bool waits_for_work);
// The library whose code started the thread, or the interpreter for a thread of Python's.
Library starter_of(const Stack& stack);
// The main thread of a process that does nothing unasked, such as the server that forks Python's workers.
bool is_idle_server(const Stack& stack);

// The MPI call that the program made, by its standard name; empty if the stack is not in one.
std::string mpi_call_of(const Stack& stack);
// The idle loop of a runtime that polls MPI for the program, such as Charm++.
bool in_runtime_idle_loop(const Stack& stack);
bool has_frame(const Stack& stack, std::initializer_list<std::string_view> function_parts);
bool has_frame(const Stack& stack, Library library);

bool is_users_python(const Frame& frame);
// Whether some frame is of the user's script or program, as against a package or a library.
bool has_users_frames(const Stack& stack);
// The language of an interpreter on the stack whose own lines are not known: "Julia". Empty if there is none.
std::string_view unread_language_of(const Stack& stack);

// The innermost frame in the user's own code; null if there is none.
const Frame* own_frame(const Stack& stack);
// As a place to show: a frame with no name reads "solver+0x1a2b".
Place place_of(const Frame& frame);

}  // namespace hangdog::model
