// The cheap, regular news from one node. Its size follows the number of parts, not of processes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/domain.hpp"
#include "model/identity.hpp"

namespace hangdog::model {

// What was taken for progress, as bits.
enum Sign : uint8_t {
  by_operations = 1,
  by_writing = 2,
  by_reading = 4,
  by_network = 8,
  by_pattern = 16,
  by_mapping = 32
};

// All of it is about the time since the previous pulse.
struct PartPulse {
  Part part;
  int32_t processes = 0;    // launchers aside
  bool active = false;      // it completed an operation between ranks, or read or wrote
  bool advanced = false;    // its output showed a new value for --progress
  bool past_start = false;  // no rank is still in MPI_Init
  bool paused = false;      // every one of its processes is stopped
  uint64_t written = 0;
  // Stands for those of its ranks and threads that have been waiting a while, and for what they wait in; 0 if none.
  uint64_t waiters = 0;
  bool monitor_active = false;  // one of its monitors read or wrote, which `active` leaves out
  bool blind = false;           // it may have made progress that no counter shows
  bool matched = false;         // its output showed any value for --progress, new or not
  // A side thread read or wrote a little between sleeps, or output repeated itself. `active` leaves that out.
  bool chatter = false;
  uint8_t signs = 0;
  std::string value;        // the last that matched
  uint64_t operations = 0;  // between ranks
  // New values for --progress in its buffers, which it may not have written yet. Only a look finds them.
  std::vector<std::string> held_values;
  HANGDOG_FIELDS(part, processes, active, advanced, past_start, paused, written, waiters, monitor_active, blind,
                 matched, chatter, signs, value, operations, held_values)

  void credit(uint8_t more) {
    active |= more != 0;
    signs |= more;
  }
};

// A value for --progress in the output of an srun, whose step may be a task on another node.
struct StepMatch {
  std::vector<uint16_t> srun_ports;
  bool advanced = false;
  std::string value;
  HANGDOG_FIELDS(srun_ports, advanced, value)
};

// A rank that has ended.
struct Departure {
  Identity identity;
  Pid pid = 0;
  std::string program;
  Exit exit;
  std::optional<RankRecord> mpi;
  HANGDOG_FIELDS(identity, pid, program, exit, mpi)
};

// Where the job works and writes. Only a job that may be restarted has it read.
struct Footprint {
  struct Program {
    std::vector<std::string> command;
    std::string folder;
    std::string input;  // what its standard input is
    HANGDOG_FIELDS(command, folder, input)
  };
  std::vector<Program> programs;
  std::vector<std::string> paths;  // open for writing, or among its arguments
  HANGDOG_FIELDS(programs, paths)
};

// Why ranks lack the recorder: it is not in their LD_PRELOAD, or could not follow them into a container.
enum class RecorderLoss { none, pushed_out, container };

struct Pulse {
  std::vector<PartPulse> parts;
  std::vector<std::pair<std::string, Task>> new_tasks;
  std::vector<Departure> deaths;  // by a signal, in the order seen
  std::string mpi_library;        // sent once
  std::vector<StepMatch> step_matches;
  Footprint footprint;  // what is new of it
  RecorderLoss recorder_loss{};
  bool step_waits = false;  // an srun of the job has long been without its step, and no other has one
  HANGDOG_FIELDS(parts, new_tasks, deaths, mpi_library, step_matches, footprint, recorder_loss, step_waits)
};

}  // namespace hangdog::model
