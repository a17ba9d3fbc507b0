#include "probe/mapped_files.hpp"

#include <xxhash.h>

#include <algorithm>
#include <set>

#include "model/text.hpp"
#include "probe/proc.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

constexpr uint64_t chunk_bytes = 2 << 20;
// To learn which of a chunk's pages are in memory takes as long as to read this much.
constexpr uint64_t cost_of_a_listing = 32 << 10;
// Two terabytes. A larger mapping is mostly a reservation.
constexpr size_t most_chunks = 1 << 20;

bool is_plain_memory(const Mapping& mapping) {
  if (mapping.path.starts_with("/dev/shm/")) return mapping.deleted;
  return !mapping.path.starts_with("/") ||
         model::starts_with_any(mapping.path, {"/dev/", "/sys/", "/proc/", "/memfd:", "/SYSV", "/[", "/anon_hugepage"});
}

// Locales, and the caches of name services.
bool is_system_data(std::string_view path) {
  return model::contains_any(path, {"/lib/locale/", "/share/locale/", "/gconv/"}) ||
         model::starts_with_any(path, {"/etc/", "/var/lib/sss/", "/var/cache/", "/var/db/nscd/", "/run/nscd/"});
}

}  // namespace

bool is_runtime_file(std::string_view path) {
  const bool open_mpi_or_pmix = model::contains_any(
      path, {"/vader_segment.", "/sm_segment.", "/open_mpi.", "/osc_sm.", "/osc_rdma.", "/ompi.", "/openmpi-sessions-",
             "/prte.", "/prterun.", "/prted.", "/pmix.", "/pmix_dstor_", "/pmix-gds-", "/spmix_appdir_", "/hwloc.sm"});
  const bool mpich_family = model::contains_any(path, {"/mpich_shar_tmp", "/mpich_shm_", "/Intel_MPI_", "/ib_shmem-",
                                                       "/ib_pool-", "/slot_shmem-", "/mv2_", "/mvp_"});
  const bool transport = model::contains(path, "/ucx_shm_") ||
                         model::starts_with_any(path, {"/dev/shm/psm2_", "/dev/shm/psm3_", "/dev/shm/psm_shm",
                                                       "/dev/shm/fi_", "/dev/shm/nccl-", "/dev/shm/cuda."});
  // libfabric's segments are named PID:UID:ENDPOINT.
  const bool libfabric = path.starts_with("/dev/shm/") && std::ranges::count(path, ':') == 2;
  return open_mpi_or_pmix || mpich_family || transport || libfabric || path.starts_with("/dev/shm/sem.") ||
         model::contains_any(path, {"/__KMP_REGISTERED_LIB_", "/hsperfdata_"});
}

void MappedFiles::update(const MemoryMap& map) {
  std::set<std::pair<uint64_t, uint64_t>> programs;
  for (const Mapping& mapping : map) {
    if (mapping.executable && !mapping.shared) programs.emplace(mapping.device, mapping.inode);
  }
  std::vector<Chunk> chunks;
  runtime_bytes_ = writable_bytes_ = 0;
  for (const Mapping& mapping : map) {
    if (is_plain_memory(mapping) || is_system_data(mapping.path) || programs.contains({mapping.device, mapping.inode}))
      continue;
    const bool writable = mapping.shared && mapping.writable;
    const uint64_t written_back = writable && !mapping.path.starts_with("/dev/shm/") ? mapping.size() : 0;
    if (is_runtime_file(mapping.path)) {
      runtime_bytes_ += written_back;
      continue;
    }
    writable_bytes_ += written_back;
    for (uint64_t at = 0; at < mapping.size() && chunks.size() < most_chunks; at += chunk_bytes) {
      chunks.push_back({mapping.start + at, std::min(chunk_bytes, mapping.size() - at), mapping.inode,
                        mapping.offset + at, writable});
    }
  }
  if (chunks == chunks_) return;
  chunks_ = std::move(chunks);
  readings_.clear();
  next_ = last_moved_ = 0;
}

MappedFiles::Reading MappedFiles::read(model::Pid pid, int pagemap, const Chunk& chunk) {
  const size_t page = getpagesize();
  std::vector<uint64_t> entries(chunk.bytes / page);
  const ssize_t listed = pread(pagemap, entries.data(), entries.size() * sizeof entries[0],
                               static_cast<off_t>(value_of(chunk.start) / page * sizeof entries[0]));
  if (listed <= 0) return {};
  const auto is_resident = [](uint64_t entry) { return entry >> 63 != 0; };
  Reading reading{static_cast<size_t>(std::ranges::count_if(entries, is_resident))};
  if (!chunk.writable) return reading;
  uint64_t digest = 0;
  std::vector<std::byte> bytes;
  for (auto first = entries.begin(); (first = std::find_if(first, entries.end(), is_resident)) != entries.end();) {
    const auto last = std::find_if_not(first, entries.end(), is_resident);
    bytes.resize((last - first) * page);
    if (read_memory(pid, chunk.start + (first - entries.begin()) * page, bytes) != bytes.size()) return reading;
    digest = XXH3_64bits_withSeed(bytes.data(), bytes.size(), digest);
    first = last;
  }
  reading.digest = digest;
  return reading;
}

bool MappedFiles::moved(model::Pid pid, uint64_t budget) {
  seen_whole_ = false;
  const sys::Fd pagemap = chunks_.empty() ? sys::Fd() : sys::open_to_read(proc_path(pid, "pagemap"));
  if (!pagemap) return false;
  uint64_t spent = 0;
  bool all_read = true;
  std::map<size_t, Reading> fresh;
  bool moved = false;
  const auto compare = [&](size_t index) {
    const Reading now = fresh[index] = read(pid, pagemap.get(), chunks_[index]);
    all_read &= now.digest || !chunks_[index].writable;
    const auto before = readings_.find(index);
    if (before != readings_.end()) {
      // Fewer pages than before is the kernel's doing.
      const Reading& old = before->second;
      if (now.resident > old.resident ||
          (now.resident == old.resident && now.digest && old.digest && now.digest != old.digest)) {
        moved = true;
        last_moved_ = index;
      }
    }
    return cost_of_a_listing + (now.digest ? now.resident * getpagesize() : 0);
  };
  // Where it moved last, it is most likely to move again.
  compare(last_moved_);
  while (spent < budget && fresh.size() < chunks_.size()) {
    if (!fresh.contains(next_)) spent += compare(next_);
    next_ = (next_ + 1) % chunks_.size();
  }
  seen_whole_ = all_read && fresh.size() == chunks_.size();
  // What changed before now must not be taken for news when its turn comes.
  if (moved) readings_.clear();
  for (const auto& [index, reading] : fresh) readings_[index] = reading;
  return moved;
}

}  // namespace hangdog::probe
