// Source lines and inlined calls, from DWARF. Only the compilation units that are asked about are read.
#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "model/stack.hpp"

namespace hangdog::symbols {

class DebugInfo {
 public:
  // Null if the file has none. `elf` must outlive it.
  static std::unique_ptr<DebugInfo> open(Elf* elf);

  // Innermost inlined call first. `symbol` is the symbol table's name for the function there, if it has one.
  std::vector<model::Place> places_at(uint64_t address, const std::string& symbol);

  struct Range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die entry;
  };

 private:
  std::optional<Dwarf_Die> unit_at(uint64_t address);
  std::optional<Dwarf_Die> function_at(Dwarf_Die& unit, uint64_t address);

  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
  std::optional<std::vector<Range>> units_;
  std::map<Dwarf_Off, std::vector<Range>> functions_;  // by unit
};

}  // namespace hangdog::symbols
