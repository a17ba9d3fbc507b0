// Names for actors in a sentence.
#pragma once

#include <string>

#include "judge/scene.hpp"

namespace hangdog::judge {

model::Culprits culprits_of(const Actors& actors);

// "rank 3", "ranks 0-5", "solver (pid 812)", "3 processes of solver".
std::string who(const Actors& actors);
// One of two verbs, to go with that.
std::string verb(const Actors& actors, std::string_view for_one, std::string_view for_several);
// Capitalised if it is a word, and as it is if it is a program's name.
std::string subject(const Actors& actors);
// "thread 815 of rank 3" in a process with several.
std::string thread_name(const Actor& actor);
// " on n2" where the job has several nodes.
std::string on_hosts(const Scene& scene, const Actors& actors);
// " in solve (solver.c:88)"; empty if unknown.
std::string in_place(const Actor& actor);
// For the table: "MPI_Barrier", "computing", "write".
std::string doing(const Actor& actor);

}  // namespace hangdog::judge
