// What one program or library tells about itself: its identity, its call-frame information, and Python's entry points.
#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "probe/memory_map.hpp"
#include "probe/stack/processor.hpp"

namespace hangdog::probe::stack {

using Expression = std::vector<Dwarf_Op>;

// How to get from a frame to its caller.
struct FrameRule {
  uint64_t start = 0;  // the first address for which it holds
  Expression frame_address;
  std::vector<std::pair<size_t, Expression>> saved;  // the other registers are unchanged
  size_t return_register = 0;
  bool outermost = false;
  bool signal = false;
};

struct PythonMarks {
  uint64_t runtime = 0;  // the address of _PyRuntime in the file
  int minor = 0;         // of Python 3
};

// Once made, it holds all that it needs in memory, and never blocks.
class Image {
 public:
  // Both can block, and give null on failure. `header` is what the file must start with, as the process has it.
  static std::shared_ptr<Image> from_file(const std::string& path, const std::string& header, bool may_be_python);
  // For the vDSO, and for a file that is deleted or does not answer. `mappings` are all those of the one file.
  static std::shared_ptr<Image> from_memory(model::Pid pid, const MemoryMap& mappings);

  const std::string& build_id() const { return build_id_; }
  const std::optional<PythonMarks>& python() const { return python_; }
  // The address that the file gives to this byte of its code.
  uint64_t address_of(uint64_t file_offset) const;
  // Null where the file has none. It lasts as long as the image.
  const FrameRule* rule_at(uint64_t address);

 private:
  struct Segment {
    uint64_t offset;
    uint64_t size;
    uint64_t address;
  };
  bool index();

  std::vector<char> bytes_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> cfi_{nullptr, dwarf_cfi_end};
  std::vector<Segment> code_;
  std::string build_id_;
  std::optional<PythonMarks> python_;
  std::mutex mutex_;
  std::unordered_map<uint64_t, std::optional<FrameRule>> rules_;
};

}  // namespace hangdog::probe::stack
