// Reads a CPython interpreter's threads and frames from outside, while it runs. Its memory may hold anything.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "probe/python/layout.hpp"
#include "probe/stack/memory.hpp"
#include "probe/stack/modules.hpp"

namespace hangdog::probe::python {

class Interpreter {
 public:
  // Nothing if the process is no Python.
  static std::optional<Interpreter> find(model::Pid pid, stack::Modules& modules, const std::vector<model::Pid>& tids);

  const std::string& version() const { return version_; }
  bool is_known() const { return layout_.has_value(); }
  bool holds_gil(model::Pid tid) const;

  struct Frames {
    std::vector<model::Frame> frames;  // innermost first
    bool whole = true;                 // false if the chain broke off
  };
  Frames frames_of(model::Pid tid);

 private:
  struct Thread {
    uint64_t state = 0;
    bool holds_gil = false;
  };
  struct Function {
    model::Place place;  // at its first line
    std::vector<uint8_t> lines;
    std::map<std::string, size_t> wanted;  // variables, with their places in a frame
  };

  Interpreter(model::Pid pid, const MemoryMap& map) : pid_(pid), map_(&map) {}
  void list_threads(uint64_t runtime, const std::vector<model::Pid>& tids, stack::Memory& memory);
  bool add_frames(uint64_t state, std::vector<model::Frame>& frames);
  std::optional<model::Frame> read_frame(uint64_t frame, stack::Memory& memory);
  std::optional<std::string> read_value(uint64_t pointer, stack::Memory& memory) const;
  std::optional<Function> read_function(uint64_t code, stack::Memory& memory) const;
  std::optional<std::string> read_text(uint64_t pointer, stack::Memory& memory) const;

  model::Pid pid_;
  const MemoryMap* map_;
  std::string version_;
  std::optional<Layout> layout_;
  std::multimap<model::Pid, Thread> threads_;  // a thread has a state in each interpreter that it has entered
  std::map<uint64_t, Function> functions_;
  size_t line_bytes_left_ = size_t{32} << 20;
};

}  // namespace hangdog::probe::python
