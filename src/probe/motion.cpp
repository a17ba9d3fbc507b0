#include "probe/motion.hpp"

#include <sys/uio.h>
#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "model/runtimes.hpp"
#include "model/text.hpp"
#include "probe/proc.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

const size_t page_bytes = getpagesize();
const size_t blocks_in_page = page_bytes / model::Motion::block_bytes;

bool holds_the_programs_data(const Mapping& mapping) {
  if (!mapping.writable || !mapping.readable) return false;
  const std::string& path = mapping.path;
  if (path.starts_with("/dev/")) return model::starts_with_any(path, {"/dev/shm/", "/dev/zero"});
  if (path.starts_with("/memfd:hangdog")) return false;
  if (!path.starts_with("/")) return true;
  using enum model::Library;
  const model::Library library = model::library_of(path);
  return library == own || library == maths || library == interpreter;
}

bool is_shared_data(const Mapping& mapping) { return mapping.shared && holds_the_programs_data(mapping); }

// All of a small mapping is searched, and evenly spread stretches of a large one.
std::vector<Remote> resident_pages(int pagemap, const Mapping& mapping) {
  constexpr size_t stretch = 512;
  constexpr size_t most_stretches = 16;
  const size_t pages = mapping.size() / page_bytes;
  const size_t step = std::max(stretch, pages / most_stretches);
  std::vector<Remote> resident;
  // From the top, where a stack keeps all that it has.
  for (size_t end = pages; end > 0; end -= std::min(end, step)) {
    const size_t first = end - std::min(end, stretch);
    uint64_t entries[stretch];
    const ssize_t bytes = pread(pagemap, entries, (end - first) * sizeof entries[0],
                                (value_of(mapping.start) / page_bytes + first) * sizeof entries[0]);
    for (ssize_t index = 0; index < bytes / ssize_t{sizeof entries[0]}; ++index) {
      if (entries[index] >> 63 != 0) resident.push_back(mapping.start + (first + index) * page_bytes);
    }
  }
  return resident;
}

// A rank maps a segment of each rank on its node, and those would crowd out its own data. Each takes other ones.
std::vector<const Mapping*> mappings_of_data(model::Pid pid, const MemoryMap& map) {
  constexpr size_t enough_shared = 8;
  const size_t stride = std::max<size_t>(std::ranges::count_if(map, is_shared_data) / enough_shared, 1);
  size_t turn = pid;
  std::vector<const Mapping*> chosen;
  for (const Mapping& mapping : map) {
    if (holds_the_programs_data(mapping) && (!mapping.shared || turn++ % stride == 0)) chosen.push_back(&mapping);
  }
  return chosen;
}

}  // namespace

MemorySample::MemorySample(model::Pid pid, const MemoryMap& map, size_t most_pages)
    : MemorySample(pid, mappings_of_data(pid, map), most_pages) {}

MemorySample MemorySample::of_shared_memory(model::Pid pid, const MemoryMap& map) {
  // A rank has touched a few pages for each partner.
  constexpr size_t most_pages = 512;
  std::vector<const Mapping*> shared;
  for (const Mapping& mapping : map) {
    if (is_shared_data(mapping)) shared.push_back(&mapping);
  }
  return {pid, shared, most_pages};
}

MemorySample::MemorySample(model::Pid pid, const std::vector<const Mapping*>& mappings, size_t most_pages) : pid_(pid) {
  const sys::Fd pagemap = sys::open_to_read(proc_path(pid, "pagemap"));
  if (!pagemap) return;
  std::vector<std::pair<std::vector<Remote>, bool>> candidates;
  candidates.reserve(mappings.size());
  for (const Mapping* mapping : mappings)
    candidates.emplace_back(resident_pages(pagemap.get(), *mapping), mapping->shared);
  // Each mapping gets an equal share, and what the small ones leave goes to the larger.
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const auto& a, const auto& b) { return a.first.size() < b.first.size(); });
  size_t mappings_left = candidates.size();
  for (const auto& [resident, shared] : candidates) {
    const size_t share = std::min(resident.size(), (most_pages - pages_.size()) / mappings_left--);
    for (size_t index = 0; index < share; ++index)
      pages_.push_back({resident[index * resident.size() / share], shared});
  }
  hashes_ = hash_blocks();
}

// 0 stands for a block that could not be read.
std::vector<uint32_t> MemorySample::hash_blocks() const {
  constexpr size_t batch = 64;
  std::vector<uint32_t> hashes(pages_.size() * blocks_in_page);
  std::vector<char> bytes(batch * page_bytes);
  for (size_t first = 0; first < pages_.size();) {
    const size_t count = std::min(batch, pages_.size() - first);
    iovec from[batch];
    for (size_t index = 0; index < count; ++index) {
      from[index] = {reinterpret_cast<void*>(value_of(pages_[first + index].address)), page_bytes};
    }
    const iovec into{bytes.data(), count * page_bytes};
    const size_t read = std::max<ssize_t>(process_vm_readv(pid_, &into, 1, from, count, 0), 0) / page_bytes;
    for (size_t block = 0; block < read * blocks_in_page; ++block) {
      hashes[first * blocks_in_page + block] =
          XXH3_64bits(&bytes[block * model::Motion::block_bytes], model::Motion::block_bytes) | 1;
    }
    first += std::min(count, read + 1);
  }
  return hashes;
}

std::optional<MemorySample::Change> MemorySample::change() const {
  const std::vector<uint32_t> now = hash_blocks();
  Change change;
  for (size_t block = 0; block < now.size(); ++block) {
    if (hashes_[block] == 0) continue;
    const bool changed = now[block] != hashes_[block];
    ++change.motion.sampled;
    change.motion.changed += changed ? 1 : 0;
    if (!pages_[block / blocks_in_page].shared) continue;
    change.shared_changed |= changed;
    change.shared_digest = change.shared_digest * 1099511628211U + now[block];
  }
  if (change.motion.sampled == 0) return std::nullopt;
  return change;
}

size_t MemorySample::newly_changed() {
  const std::vector<uint32_t> now = hash_blocks();
  size_t changed = 0;
  for (size_t block = 0; block < now.size(); ++block) {
    if (hashes_[block] == 0 || hashes_[block] == now[block]) continue;
    hashes_[block] = 0;
    ++changed;
  }
  return changed;
}

bool MemorySample::has_changed_again() {
  const std::vector<uint32_t> before = std::exchange(hashes_, hash_blocks());
  return before != hashes_;
}

// A buffer that has never been touched is in no sample. It comes into memory as it fills, and takes faults as it is
// read.
bool DataWatch::reaches_new_pages(Paging paging) {
  // Far above those with which the kernel finds out which NUMA node a waiting rank's pages belong on.
  constexpr double many_a_second = 1000;
  const sys::Instant now = sys::now();
  const Paging before = std::exchange(paging_, {std::max(paging.resident, paging_.resident), paging.faults});
  const model::Seconds since = now - std::exchange(paging_read_at_, now);
  return paging.resident > before.resident ||
         static_cast<double>(paging.faults - before.faults) > many_a_second * since.count();
}

model::Seconds DataWatch::still_for(Paging paging) {
  // The first reading finds those that waiting changes, and a later one the odd counter that changes seldom.
  constexpr size_t of_waiting = 16;
  constexpr size_t stragglers = 2;
  const sys::Instant began = sys::now();
  const size_t fresh = sample_.newly_changed();
  const bool queues_moved = queues_ && queues_->has_changed_again();
  const bool moved = reaches_new_pages(paging) || queues_moved || fresh > (changed_ ? stragglers : of_waiting);
  changed_ = changed_.value_or(0) + fresh;
  const sys::Instant now = sys::now();
  // A few at the first reading may be either, so the time counts only from there.
  if (moved || fresh > stragglers) moved_at_ = moved ? now : began;
  return now - moved_at_;
}

bool DataWatch::is_spent() const {
  constexpr size_t many_blocks = 256;
  return changed_ > many_blocks;
}

}  // namespace hangdog::probe
