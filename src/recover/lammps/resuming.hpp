// Works out how a LAMMPS input must change to go on from the restart files of its last run. It writes nothing.
#pragma once

#include "recover/lammps/input.hpp"
#include "recover/line_edits.hpp"

namespace hangdog::recover::lammps {

struct Resuming {
  std::string obstacle;  // a sentence on the line that is in the way; all else is then empty
  std::vector<LineEdit> edits;
  std::vector<std::string> removed;            // the commands that those take out since they change the state
  std::vector<std::string> early_checkpoints;  // written before the last run, so of no use to the changed input
  std::string starts_from;                     // the restart file that the input reads as it is, if any
  std::string caveat;                          // a sentence on a command that LAMMPS does not restore exactly
};

Resuming how_to_resume(const LaunchLine& line, const std::vector<Command>& commands);

// Of an input that someone has written for resuming: a sentence on a line that would change the result, if one is seen.
std::string fault_of_resuming_input(const std::vector<Command>& commands);

// The program's arguments for going on from `checkpoint` with the input `copy`.
std::vector<std::string> resuming_arguments(const LaunchLine& line, const std::string& copy,
                                            const std::string& checkpoint);

}  // namespace hangdog::recover::lammps
