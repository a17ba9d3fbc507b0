// Reads PyTorch's Flight Recorder from outside, while the process runs. Its memory may hold anything.
#pragma once

#include <map>

#include "model/torch.hpp"
#include "probe/memory_map.hpp"

namespace hangdog::probe::torch {

// A std::string of libstdc++.
std::optional<std::string> read_string(model::Pid pid, Remote address);

// `instance` is the address of the pointer to it. Nothing if it is switched off, or not laid out as expected.
std::optional<uint64_t> count_entries(model::Pid pid, Remote instance);

struct Flight {
  std::map<std::string, model::ProcessGroup> groups;  // by name; their sizes are left out
  bool overwritten = false;                           // some entries are, so a group may be missing
  std::optional<model::Seconds> times_out_within;
};
std::optional<Flight> read_flight(model::Pid pid, Remote instance);

}  // namespace hangdog::probe::torch
