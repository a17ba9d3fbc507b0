#include "probe/held_text.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "probe/proc.hpp"
#include "probe/python/pending_text.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

// A buffer is made early in a program's life, which puts it near the start of the heap, or near the end of an area
// that grows downwards. Of the rest of a large area, only what the libraries' own variables point to is read.
constexpr uint64_t bytes_at_each_end = 16 << 20;
constexpr uint64_t largest_area_of_variables = 1 << 20;
constexpr uint64_t largest_buffer = 64 << 10;
constexpr uint64_t most_bytes_searched = 128 << 20;
constexpr uint64_t bytes_of_a_block = 256 << 10;

bool is_of_text(unsigned char byte) {
  return byte >= ' ' ? byte < 0xf5 : (byte >= '\b' && byte <= '\r') || byte == '\x1b';
}

// Numbers look like text now and then, but not for long. A buffer that has only begun to fill is told by its place.
bool may_be_output(const Text& block, size_t start, size_t end) {
  constexpr size_t shortest_anywhere = 32;
  const std::string_view run = std::string_view(block.bytes).substr(start, end - start);
  const bool starts_an_allocation = start % 8 == 0 && (start == 0 || block.bytes[start - 1] == 0);
  if (run.size() < (starts_an_allocation ? 2 : shortest_anywhere)) return false;
  const auto ascii = std::ranges::count_if(run, [](unsigned char byte) { return byte < 0x80; });
  return starts_an_allocation || static_cast<size_t>(ascii) * 4 >= run.size() * 3;
}

class TextSearch {
 public:
  TextSearch(model::Pid pid, const std::function<void(Remote, std::string_view)>& visit) : pid_(pid), visit_(visit) {}

  bool run() {
    MemoryMap areas = map_;
    std::erase_if(areas, [](const Mapping& area) { return !may_hold_a_buffer(area); });
    if (!pagemap_ || areas.empty()) return false;
    std::ranges::stable_sort(areas, {}, &Mapping::size);
    for (const Mapping& area : areas) {
      const uint64_t start = value_of(area.start);
      const uint64_t end = value_of(area.end);
      const bool has_variables = area.inode != 0 || area.size() <= largest_area_of_variables;
      const uint64_t head_ends = std::min(end, start + bytes_at_each_end);
      search(start, head_ends, has_variables);
      search(std::max(head_ends, end - std::min(area.size(), bytes_at_each_end)), end, false);
    }
    left_ = most_bytes_searched / 8;
    for (const auto& [start, end] : buffers_) search(start, end, false);
    return has_read_;
  }

 private:
  static bool may_hold_a_buffer(const Mapping& area) {
    return area.readable && area.writable && !area.shared && !area.path.starts_with("/dev/");
  }

  // Reading a page that it still shares with its parent would give it a copy of its own.
  static bool is_written(uint64_t pagemap_entry) {
    constexpr uint64_t present = uint64_t{1} << 63;
    constexpr uint64_t of_a_file = uint64_t{1} << 61;
    constexpr uint64_t exclusive = uint64_t{1} << 56;
    return (pagemap_entry & (present | of_a_file | exclusive)) == (present | exclusive);
  }

  void search(uint64_t start, uint64_t end, bool has_variables) {
    std::vector<uint64_t> pages((end - start) / page_);
    if (pages.empty() || left_ == 0 ||
        pread(pagemap_.get(), pages.data(), pages.size() * sizeof(uint64_t), start / page_ * sizeof(uint64_t)) < 0)
      return;
    for (auto first = pages.begin();
         left_ > 0 && (first = std::find_if(first, pages.end(), is_written)) != pages.end();) {
      const auto limit = first + std::min<ptrdiff_t>(pages.end() - first, bytes_of_a_block / page_);
      const auto last = std::find_if_not(first, limit, is_written);
      const Text block = read(Remote{start + (first - pages.begin()) * page_}, (last - first) * page_);
      left_ -= std::min<uint64_t>(left_, block.bytes.size());
      has_read_ |= !block.bytes.empty();
      visit_runs(block);
      for (const Text& text : python::pending_text(pid_, block)) visit_lines(text.address, text.bytes, text.bytes);
      if (has_variables) note_buffers(block);
      first = last;
    }
  }

  Text read(Remote address, size_t size) const {
    Text text{address, std::string(size, '\0')};
    text.bytes.resize(read_memory(pid_, address, std::as_writable_bytes(std::span(text.bytes))));
    return text;
  }

  void visit_runs(const Text& block) const {
    std::optional<Text> again;
    const std::string_view bytes = block.bytes;
    for (auto first = bytes.begin(); (first = std::find_if(first, bytes.end(), is_of_text)) != bytes.end();) {
      const auto last = std::find_if_not(first, bytes.end(), is_of_text);
      const size_t start = first - bytes.begin();
      const size_t size = last - first;
      first = last;
      if (!may_be_output(block, start, start + size)) continue;
      if (!again) again = read(block.address, bytes.size());
      if (again->bytes.size() != bytes.size()) return;
      visit_lines(block.address + start, bytes.substr(start, size), std::string_view(again->bytes).substr(start, size));
    }
  }

  // A line that reads otherwise a moment later was caught half written.
  void visit_lines(Remote address, std::string_view text, std::string_view a_moment_later) const {
    for (size_t start = 0, size = 0; start < text.size(); start += size) {
      size = std::min(text.find_first_of("\n\r", start), text.size() - 1) + 1 - start;
      const std::string_view line = text.substr(start, size);
      if (line == a_moment_later.substr(start, size)) visit_(address + start, line);
    }
  }

  // C's and C++'s streams have the start of their buffer, and then how far it is filled.
  void note_buffers(const Text& block) {
    for (size_t at = 0; at + 16 <= block.bytes.size(); at += 8) {
      uint64_t pointers[2];
      std::memcpy(pointers, block.bytes.data() + at, sizeof pointers);
      const auto [start, end] = pointers;
      const Mapping* area = start < end && end - start <= largest_buffer ? mapping_at(map_, Remote{start}) : nullptr;
      if (area == nullptr || !may_hold_a_buffer(*area)) continue;
      if (end > value_of(area->start) + bytes_at_each_end && start + bytes_at_each_end < value_of(area->end))
        buffers_.emplace(start / page_ * page_, (end / page_ + 1) * page_);
    }
  }

  model::Pid pid_;
  const std::function<void(Remote, std::string_view)>& visit_;
  MemoryMap map_ = read_memory_map(pid_);
  sys::Fd pagemap_ = sys::open_to_read(proc_path(pid_, "pagemap"));
  uint64_t page_ = getpagesize();
  uint64_t left_ = most_bytes_searched;
  bool has_read_ = false;
  std::set<std::pair<uint64_t, uint64_t>> buffers_;
};

}  // namespace

bool for_each_held_line(model::Pid pid, const std::function<void(Remote, std::string_view)>& visit) {
  return TextSearch(pid, visit).run();
}

}  // namespace hangdog::probe
