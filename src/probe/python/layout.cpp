#include "probe/python/layout.hpp"

namespace hangdog::probe::python {

const Layout* layout_of(int minor) {
  using enum LineTable;
  using enum Entry;
  constexpr uint64_t no = absent;
  // clang-format off
  static constexpr Layout layouts[] = {
    //   runtime    interpreter    thread              frame                   code                          text
    { 9, {32, 352}, {0,  8,  no}, {24, no, 176,  no}, {24, 32, 104, no, 360}, {104, 112, 40, 120,  no, 72}, {48, 72}, steps,     every_frame},
    {10, {32, 352}, {0,  8,  no}, {24, no, 176,  no}, {24, 32,  96, no, 352}, {104, 112, 40, 120,  no, 72}, {48, 72}, ranges,    every_frame},
    {11, {40, 360}, {0, 16,  no}, {56,  8, 152, 160}, {48, 32,  56, 68,  72}, {112, 120, 72, 136, 184, 96}, {48, 72}, locations, flag},
    {12, {40,  no}, {0, 72, 384}, {56,  0, 136, 144}, { 8,  0,  56, 70,  72}, {112, 120, 68, 136, 192, 96}, {40, 56}, locations, shim},
    {13, {no,  no}, {no, no, 16}, {72, no, 152, 160}, { 8,  0,  56, 70,  72}, {112, 120, 68, 136, 200, 96}, {40, 56}, locations, shim},
    {14, {no,  no}, {no, no, 16}, {72, no, 152, 160}, { 8,  0,  56, 74,  80}, {112, 120, 68, 136, 208, 96}, {40, 56}, locations, shim},
  };
  // clang-format on
  for (const Layout& layout : layouts) {
    if (layout.minor == minor) return &layout;
  }
  return nullptr;
}

}  // namespace hangdog::probe::python
