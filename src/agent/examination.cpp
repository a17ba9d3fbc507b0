#include "agent/examination.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/statvfs.h>

#include <cstring>
#include <future>
#include <set>

#include "agent/node_facts.hpp"
#include "model/text.hpp"
#include "probe/mounts.hpp"
#include "probe/speed.hpp"
#include "probe/strays.hpp"
#include "scheduler/scheduler.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

// A file system that takes longer over a small request counts as not answering.
constexpr sys::Seconds folder_answer_limit{2};
// A driver that nobody keeps loaded takes seconds to start.
constexpr sys::Seconds cold_driver_limit{10};

// The time it took, errno, and whether it is full.
std::string try_folder(const std::string& path) {
  const sys::Instant start = sys::now();
  struct statvfs figures {};
  int error = statvfs(path.c_str(), &figures) == 0 ? 0 : errno;
  // No cache holds an answer for a new name, so the server must give one.
  const std::string new_name = fmt::format("{}/.hangdog-asks-{}", path, sys::wall_clock());
  if (error == 0 && access(new_name.c_str(), F_OK) != 0 && errno != ENOENT) error = errno;
  const bool full = figures.f_blocks > 0 && figures.f_bavail == 0 && (figures.f_flag & ST_RDONLY) == 0;
  return fmt::format("{} {} {:d}", (sys::now() - start).count(), error, full);
}

model::FolderHealth examine_folder(const std::string& path) {
  model::FolderHealth folder{path};
  if (const auto mount = probe::mount_of(getpid(), probe::cached_real_path(path)))
    folder.mount = fmt::format("{}, of type {}, served by {}", mount->point, mount->type, mount->source);
  const std::string answer = sys::in_child(folder_answer_limit, [&] { return try_folder(path); }).value_or("");
  const auto fields = model::words(answer);
  if (fields.size() != 3) return folder;
  folder.answered_in = model::Seconds(model::to_number<double>(fields[0]).value_or(0));
  if (const int error = model::to_number<int>(fields[1]).value_or(0); error != 0) folder.error = std::strerror(error);
  folder.full = fields[2] == "1";
  return folder;
}

// Those that none of `folders` is on. The job may use any of them.
std::vector<std::string> other_network_mounts(const std::vector<std::string>& folders) {
  constexpr size_t most_mounts = 32;
  const auto mounts = probe::parse_mounts(sys::read_file("/proc/self/mountinfo").value_or(""));
  std::set<std::string> tried;
  for (const std::string& path : folders)
    tried.insert(probe::mount_of(mounts, probe::cached_real_path(path)).value_or(model::Mount()).point);
  std::vector<std::string> points;
  for (const model::Mount& mount : mounts) {
    const bool has_a_server =
        model::is_one_of(mount.type, {"nfs", "nfs4", "lustre", "gpfs", "beegfs", "ceph", "cifs", "smb3", "panfs",
                                      "wekafs", "dvs", "fuse.glusterfs", "fuse.ceph-fuse"});
    if (has_a_server && points.size() < most_mounts && tried.insert(mount.point).second) points.push_back(mount.point);
  }
  return points;
}

// It may well be closed to this user, or full of other people's files.
model::FolderHealth examine_mount(const std::string& point) {
  model::FolderHealth mount = examine_folder(point);
  mount.full = false;
  if (mount.is_absent_or_closed()) mount.error.clear();
  return mount;
}

}  // namespace

model::Health examine_node(const link::Examine& request, Equipment& equipment) {
  model::Health health;
  std::vector<std::future<model::FolderHealth>> folders;
  folders.reserve(request.folders.size());
  for (const auto& path : request.folders) folders.push_back(std::async(std::launch::async, examine_folder, path));
  for (const auto& point : other_network_mounts(request.folders))
    folders.push_back(std::async(std::launch::async, examine_mount, point));
  health.hardware = equipment.read(cold_driver_limit);
  for (auto& folder : folders) health.folders.push_back(folder.get());

  const model::Node node = describe_node({});
  health.memory_total = node.memory_total;
  health.memory_available = node.memory_available;
  if (struct statvfs shm{}; statvfs("/dev/shm", &shm) == 0 && shm.f_blocks > 0) {
    health.shm_total = shm.f_blocks * shm.f_frsize;
    health.shm_free = shm.f_bavail * shm.f_frsize;
  }
  const std::string scope = sys::read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("");
  health.ptrace_scope = model::to_number<int32_t>(model::trim(scope));
  health.strays = probe::find_strays(request.job_id, scheduler::job_id_variables());
  health.speed = probe::measure_speed(node.memory_available > uint64_t{512} << 20);
  return health;
}

}  // namespace hangdog::agent
