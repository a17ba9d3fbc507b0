// Names for threads in a sentence.
#pragma once

#include <string>

#include "judge/part_view.hpp"

namespace hangdog::judge {

model::Culprits culprits_of(const Threads& threads);

// "rank 3", "ranks 0-5", "solver (pid 812)", "3 processes of solver".
std::string who(const Threads& threads);
// One of two verbs, to go with that.
std::string verb(const Threads& threads, std::string_view for_one, std::string_view for_several);
// Capitalised if it is a word, and as it is if it is a program's name.
std::string subject(const Threads& threads);
// "thread 815 of rank 3" in a process with several.
std::string thread_name(const ThreadView& thread);
// " on n2" where the job has several nodes.
std::string on_hosts(const PartView& part, const Threads& threads);
// " in solve (solver.c:88)"; empty if unknown.
std::string in_place(const ThreadView& thread);
// For the table: "MPI_Barrier", "computing", "write".
std::string doing(const ThreadView& thread);

}  // namespace hangdog::judge
