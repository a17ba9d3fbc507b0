#include "symbols/debug_info.hpp"

#include <dwarf.h>

#include <algorithm>

#include "symbols/names.hpp"

namespace hangdog::symbols {
namespace {

using Ranges = std::vector<DebugInfo::Range>;

constexpr int deepest_nesting = 128;

void add_ranges(Dwarf_Die entry, Ranges& ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;) {
    if (start != 0) ranges.push_back({start, end, entry});  // code that the linker dropped is left at 0
  }
}

std::optional<Dwarf_Die> entry_at(const Ranges& ranges, uint64_t address) {
  const auto found = std::find_if(ranges.rbegin(), ranges.rend(),
                                  [&](const auto& range) { return range.start <= address && address < range.end; });
  return found == ranges.rend() ? std::nullopt : std::optional(found->entry);
}

// Lambdas, OpenMP regions and Fortran's contained procedures are described inside a function whose code is elsewhere.
void add_functions(Dwarf_Die& parent, Ranges& ranges, int depth) {
  Dwarf_Die child;
  if (depth > deepest_nesting || dwarf_child(&parent, &child) != 0) return;
  do {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) add_ranges(child, ranges);
    if (tag != DW_TAG_inlined_subroutine) add_functions(child, ranges, depth + 1);
  } while (dwarf_siblingof(&child, &child) == 0);
}

// Outermost first.
bool add_inlined(Dwarf_Die& parent, uint64_t address, std::vector<Dwarf_Die>& calls, int depth) {
  Dwarf_Die child;
  if (depth > deepest_nesting || dwarf_child(&parent, &child) != 0) return false;
  do {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_lexical_block && add_inlined(child, address, calls, depth + 1)) return true;
    if (tag != DW_TAG_inlined_subroutine || dwarf_haspc(&child, address) != 1) continue;
    calls.push_back(child);
    add_inlined(child, address, calls, depth + 1);
    return true;
  } while (dwarf_siblingof(&child, &child) == 0);
  return false;
}

std::string text_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
  return text != nullptr ? text : "";
}

std::optional<Dwarf_Word> number_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number) == 0 ? std::optional(number) : std::nullopt;
}

// A mangled name has the namespace or module. Any other is at best the source's name with an underscore added.
std::string function_name(Dwarf_Die& function, const std::string& symbol) {
  std::string linked = text_of(function, DW_AT_linkage_name);
  if (linked.empty()) linked = symbol;
  std::string name = readable_name(linked);
  if (name.find("::") != std::string::npos || linked.starts_with("_Z")) return name;
  const std::string plain = text_of(function, DW_AT_name);
  return plain.empty() ? name : readable_name(plain);
}

std::string full_path(Dwarf_Die& unit, const char* file) {
  if (file == nullptr) return "";
  const std::string folder = text_of(unit, DW_AT_comp_dir);
  return file[0] == '/' || !folder.starts_with('/') ? file : folder + '/' + file;
}

model::Place call_site(Dwarf_Die& unit, Dwarf_Die& call) {
  model::Place place{.line = static_cast<int32_t>(number_of(call, DW_AT_call_line).value_or(0))};
  Dwarf_Files* files = nullptr;
  const auto file = number_of(call, DW_AT_call_file);
  if (file && dwarf_getsrcfiles(&unit, &files, nullptr) == 0) {
    place.file = full_path(unit, dwarf_filesrc(files, *file, nullptr, nullptr));
  }
  return place;
}

}  // namespace

std::unique_ptr<DebugInfo> DebugInfo::open(Elf* elf) {
  auto info = std::make_unique<DebugInfo>();
  info->dwarf_.reset(dwarf_begin_elf(elf, DWARF_C_READ, nullptr));
  return info->dwarf_ ? std::move(info) : nullptr;
}

std::optional<Dwarf_Die> DebugInfo::unit_at(uint64_t address) {
  Dwarf_Die unit;
  if (dwarf_addrdie(dwarf_.get(), address, &unit) != nullptr) return unit;
  // Clang writes no table of addresses.
  if (!units_) {
    units_.emplace();
    for (Dwarf_CU* at = nullptr; dwarf_get_units(dwarf_.get(), at, &at, nullptr, nullptr, &unit, nullptr) == 0;) {
      add_ranges(unit, *units_);
    }
  }
  return entry_at(*units_, address);
}

std::optional<Dwarf_Die> DebugInfo::function_at(Dwarf_Die& unit, uint64_t address) {
  const auto [entry, fresh] = functions_.try_emplace(dwarf_dieoffset(&unit));
  if (fresh) add_functions(unit, entry->second, 0);
  return entry_at(entry->second, address);
}

std::vector<model::Place> DebugInfo::places_at(uint64_t address, const std::string& symbol) {
  auto unit = unit_at(address);
  if (!unit) return {};
  model::Place place;
  if (Dwarf_Line* line = dwarf_getsrc_die(&*unit, address)) {
    place.file = full_path(*unit, dwarf_linesrc(line, nullptr, nullptr));
    dwarf_lineno(line, &place.line);
  }
  auto function = function_at(*unit, address);
  std::vector<Dwarf_Die> calls;
  if (function) add_inlined(*function, address, calls, 0);
  std::vector<model::Place> places;
  for (; !calls.empty(); calls.pop_back()) {
    place.function = function_name(calls.back(), "");
    places.push_back(std::move(place));
    place = call_site(*unit, calls.back());
  }
  place.function = function ? function_name(*function, symbol) : readable_name(symbol);
  if (place != model::Place{}) places.push_back(std::move(place));
  return places;
}

}  // namespace hangdog::symbols
