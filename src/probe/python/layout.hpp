// Where each CPython release keeps what a stack needs, in bytes from the start of each structure, on 64-bit Linux.
#pragma once

#include <cstdint>

namespace hangdog::probe::python {

constexpr uint64_t absent = ~uint64_t{0};

enum class LineTable { steps, ranges, locations };

// How the frames of one call of the interpreter's loop are told from the next call's.
enum class Entry {
  every_frame,
  flag,  // a byte in the outermost frame
  shim,  // a frame without code of its own, known by its owner byte, comes before them
};

struct Layout {
  int minor;
  struct {
    uint64_t interpreters, gil;
  } runtime;
  struct {
    uint64_t next, threads, gil_pointer;
  } interpreter;
  struct {
    uint64_t frame, frame_in_cframe, pthread, tid;
  } thread;
  struct {
    uint64_t previous, code, position, entry, variables;
  } frame;
  struct {
    uint64_t file, name, first_line, lines, instructions, variable_names;
  } code;
  struct {
    uint64_t ascii, other;
  } text;
  LineTable line_table;
  Entry entry;
};

// Null for a release that is not in the table.
const Layout* layout_of(int minor);

// The same in all of them.
constexpr uint64_t next_thread = 8;
constexpr uint64_t gil_holder = 8;
constexpr uint64_t gil_locked = 16;
constexpr uint64_t object_length = 16;
constexpr uint64_t object_type = 8;
constexpr uint64_t type_name = 24;
constexpr uint64_t tuple_items = 24;  // 8 more from 3.14, which keeps the hash before them
constexpr uint64_t cell_content = 16;
constexpr uint64_t integer_digits = 24;
constexpr uint64_t bytes_data = 32;
constexpr uint64_t text_state = 32;
constexpr uint8_t first_shim_owner = 3;

// From 3.13 the runtime starts with a table of its own offsets, because these can move between patch releases.
namespace published {
constexpr int since_minor = 13;
constexpr uint64_t free_threaded = 16;
constexpr uint64_t interpreters = 40;
constexpr uint64_t next_interpreter = 64;
constexpr uint64_t threads = 72;
}  // namespace published

}  // namespace hangdog::probe::python
