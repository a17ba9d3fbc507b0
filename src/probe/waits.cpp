#include "probe/waits.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/wait.h>

#include <sys/stat.h>
#include <algorithm>
#include <climits>

#include "model/text.hpp"
#include "probe/calls.hpp"
#include "probe/file_locks.hpp"
#include "probe/mounts.hpp"
#include "probe/proc.hpp"
#include "probe/stacks.hpp"
#include "probe/time_outs.hpp"
#include "probe/wait_outline.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

using model::WaitKind;
constexpr size_t most_channels = 256;
constexpr int most_descriptors = 1 << 16;

// The start of glibc's pthread_mutex_t on 64-bit processors.
struct GlibcMutex {
  uint32_t lock;
  uint32_t count;
  int32_t owner;
  uint32_t users;
  uint32_t kind;
};

std::optional<Pid> mutex_owner(Pid pid, const Syscall& call) {
  const auto mutex = read_value<GlibcMutex>(pid, Remote{call.arguments[0]});
  if (!mutex || mutex->kind > 0x3ff || mutex->users == 0 || mutex->users > 0xffff) return std::nullopt;
  if (mutex->owner <= 0 || mutex->owner > 1 << 22) return std::nullopt;
  const uint32_t operation = call.arguments[1] & FUTEX_CMD_MASK;
  // A plain mutex holds 2 while it has waiters; robust and priority-inheriting ones hold their owner.
  const bool plain = mutex->lock == 2 && static_cast<uint32_t>(call.arguments[2]) == 2 && operation != FUTEX_LOCK_PI;
  const bool names_owner = mutex->lock == (FUTEX_WAITERS | static_cast<uint32_t>(mutex->owner));
  // A condition variable's words can look like one, but it is never waited on with plain FUTEX_WAIT and no time-out.
  const bool as_glibc_locks = operation != FUTEX_WAIT_BITSET || call.arguments[3] != 0 || names_owner;
  if ((plain || names_owner) && as_glibc_locks) return thread_known_as(pid, mutex->owner);
  return std::nullopt;
}

// Empty if the file has no link in that folder or, with `and_below`, in those under it.
std::string link_in(const std::string& folder, uint64_t inode, bool and_below) {
  for (const std::string& name : sys::list_folder(folder)) {
    std::string path = fmt::format("{}/{}", folder, name);
    struct stat entry {};
    if (lstat(path.c_str(), &entry) != 0) continue;
    if (entry.st_ino == inode) return path;
    if (and_below && S_ISDIR(entry.st_mode) && !(path = link_in(path, inode, true)).empty()) return path;
  }
  return "";
}

// The name by which any process could still come and map this memory. Empty if there is none.
std::string name_of_memory(const Mapping& mapping) {
  if (!mapping.deleted || mapping.path.starts_with("/SYSV")) return mapping.path;
  if (model::starts_with_any(mapping.path, {"/dev/zero", "/memfd:", "/anon_hugepage"})) return "";
  // Only the name that it was opened by has gone. Nothing shows whether a file elsewhere has another.
  if (!mapping.path.starts_with("/dev/shm/")) return mapping.path;
  // Whoever makes a named semaphore has it mapped under a temporary name, beside the lasting one.
  return link_in("/dev/shm", mapping.inode, !mapping.path.starts_with("/dev/shm/sem."));
}

class WaitReader {
 public:
  WaitReader(Pid pid, const Syscall& call, std::string kernel_function, const MemoryMap& map, Descriptors& descriptors)
      : pid_(pid), call_(call), kernel_function_(std::move(kernel_function)), map_(map), descriptors_(descriptors) {}

  model::Wait read() {
    wait_.kind = WaitKind::unknown;
    const Call* known = find_call(call_.number);
    if (call_.number < 0) page_fault();
    if (known == nullptr) return wait_;
    wait_.call = known->name;
    wait_.timed = is_timed(call_, *known);
    if (wait_.timed) wait_.runs_out_within = longest_wait(pid_, call_, *known);
    read_shape(known->shape);
    return wait_;
  }

 private:
  int integer(int index) const { return static_cast<int>(call_.arguments[index]); }
  std::string link(const std::string& name) const { return sys::read_link(proc_path(pid_, name)).value_or(""); }
  std::string file_of(int fd) const { return link(fmt::format("fd/{}", fd)); }

  void read_shape(CallShape shape) {
    switch (shape) {
      case CallShape::reads:
      case CallShape::on_file:
        return transfer(false);
      case CallShape::writes:
        return transfer(true);
      case CallShape::on_path:
        return by_path(AT_FDCWD, call_.arguments[0]);
      case CallShape::at_path:
        return by_path(integer(0), call_.arguments[1]);
      case CallShape::flock:
      case CallShape::fcntl:
        return file_lock();
      case CallShape::ioctl:
        on_file(file_of(integer(0)));
        if (wait_.path.starts_with("/dev/") || !wait_.path.starts_with("/")) wait_.kind = WaitKind::device;
        return;
      case CallShape::futex:
        return futex();
      case CallShape::poll:
        return poll_list();
      case CallShape::select:
        return select_sets();
      case CallShape::epoll:
        return epoll_set();
      case CallShape::wait4:
        return child(std::max(integer(0), 0));
      case CallShape::waitid:
        return child(integer(0) == P_PID ? integer(1) : 0);
      case CallShape::vfork:
        return child(0);
      case CallShape::sleep:
        wait_.kind = WaitKind::timer;
        return;
      case CallShape::signal:
        wait_.kind = WaitKind::signal;
        return;
      case CallShape::sync:
        return on_file(mapped_file(Remote{call_.arguments[0]}));
    }
  }

  std::string mapped_file(Remote address) const {
    const Mapping* mapping = mapping_at(map_, address);
    return mapping != nullptr && mapping->path.starts_with("/") ? mapping->path : "";
  }

  void on_file(std::string path) {
    wait_.kind = WaitKind::file;
    if (path.starts_with("/")) wait_.mount = mount_of(pid_, path);
    wait_.path = std::move(path);
  }

  // The address that faulted is not shown. It lies in the code, or else in a file that the process has mapped.
  void page_fault() {
    wait_.kind = WaitKind::page_fault;
    const auto mounts = parse_mounts(sys::read_file(proc_path(pid_, "mountinfo")).value_or(""));
    for (const Mapping& mapping : map_) {
      const auto mount = mount_of(mounts, mapping.path);
      if (!mount || !model::starts_with_any(mount->type, {"fuse", "nfs", "lustre", "gpfs", "ceph", "beegfs"})) continue;
      if (!wait_.mount || mapping.path == mapped_file(call_.program_counter) || mapping.shared) {
        wait_.path = mapping.path;
        wait_.mount = mount;
      }
    }
  }

  void transfer(bool writing) {
    auto channel = descriptors_.channel(pid_, integer(0), writing);
    // close() has given up its descriptor by the time it waits.
    if (!channel || wait_.call == "close") return on_file(wait_.call == "close" ? "" : file_of(integer(0)));
    wait_.kind = WaitKind::channel;
    if (channel->kind == model::ChannelKind::socket) add_time_out_of_socket(writing);
    wait_.channels.push_back(std::move(*channel));
  }

  // Where it cannot be read, only one end of a pair is taken to have none.
  void add_time_out_of_socket(bool writing) {
    const auto limit = socket_time_out(pid_, integer(0), writing);
    if (limit > model::Seconds(0)) wait_.runs_out_within = limit;
    wait_.timed |= limit ? *limit > model::Seconds(0) : !descriptors_.is_paired(pid_, integer(0));
  }

  void by_path(int folder, uint64_t address) {
    std::string path;
    for (char letter = 0; path.size() < PATH_MAX; path += letter) {
      letter = read_value<char>(pid_, Remote{address + path.size()}).value_or('\0');
      if (letter == '\0') break;
    }
    if (!path.starts_with("/")) {
      if (path.starts_with("./")) path.erase(0, 2);
      path = (folder == AT_FDCWD ? link("cwd") : file_of(folder)) + (path.empty() ? "" : "/") + path;
    }
    path = cached_real_path(path);
    if (!model::is_one_of(kernel_function_, {"wait_for_partner", "fifo_open", "pipe_wait"})) return on_file(path);
    wait_.kind = WaitKind::channel;
    wait_.channels.push_back({.kind = model::ChannelKind::named_pipe, .name = path});
  }

  void file_lock() {
    on_file(file_of(integer(0)));
    const bool by_description = wait_.call == "fcntl" && integer(1) == F_OFD_SETLKW;
    const bool may_wait_for_a_holder =
        wait_.call == "flock" ? (integer(1) & (LOCK_NB | LOCK_UN)) == 0 : integer(1) == F_SETLKW || by_description;
    if (!may_wait_for_a_holder) return;
    wait_.kind = WaitKind::file_lock;
    LockWaiter waiter{by_description ? no_process : pid_};
    const auto range =
        wait_.call == "fcntl" ? read_value<struct flock>(pid_, Remote{call_.arguments[2]}) : std::nullopt;
    if (range && range->l_whence == SEEK_SET && range->l_len >= 0) waiter.first_byte = range->l_start;
    const auto lock = lock_awaited_by(waiter, pid_, integer(0));
    // Nothing waits for its own lock, so one that is just like it has a holder elsewhere.
    if (!lock || lock->holder == 0 ||
        (by_description && lock->holder == no_process && is_held_through(pid_, integer(0), *lock)))
      return;
    Pid holder = lock->holder;
    wait_.sharers = descriptors_.lockers_of(pid_, integer(0), *lock);
    // `flock 9` in a script takes the lock and ends, and then its pid tells nothing.
    if (wait_.sharers->outsiders.empty() && !wait_.sharers->peers.empty() && !read_stat(holder))
      holder = wait_.sharers->peers[0];
    const auto stat = read_stat(holder);
    wait_.owner = stat ? holder : 0;
    if (stat && !descriptors_.is_member(holder)) wait_.owner_name = stat->name;
  }

  void futex() {
    const Remote address{call_.arguments[0]};
    const Mapping* mapping = mapping_at(map_, address);
    if (mapping == nullptr) return;
    wait_.between_processes = mapping->shared;
    const std::string name = mapping->shared ? name_of_memory(*mapping) : "";
    wait_.has_a_made_up_name = name.starts_with("/dev/shm/sem.mp-");
    if (!name.empty() && !wait_.has_a_made_up_name) {
      wait_.path = mapping->path;
    } else if (mapping->shared) {
      wait_.sharers = descriptors_.sharers_of(*mapping);
    }
    const bool may_join = integer(2) > 1 && (call_.arguments[1] & FUTEX_PRIVATE_FLAG) == 0;
    const Pid expected = may_join ? thread_known_as(pid_, integer(2)) : 0;
    if (const auto owner = mutex_owner(pid_, call_)) {
      wait_.kind = WaitKind::mutex;
      wait_.owner = *owner;
    } else if (may_join && read_stat(pid_, expected)) {
      wait_.kind = WaitKind::join;
      wait_.owner = expected;
    } else {
      wait_.kind = WaitKind::condition;
      wait_.on_minus_one = integer(2) == -1;
    }
  }

  void child(Pid which) {
    wait_.kind = WaitKind::child;
    wait_.owner = which;
  }

  void add_channel(int fd, bool writing) {
    wait_.kind = WaitKind::channel;
    model::Channel channel{.fd = fd, .writing = writing};
    // One of no known kind stands for the rest. A launcher with many ranks must still show that it wants to write.
    const size_t room = writing ? 2 * most_channels : most_channels;
    if (wait_.channels.size() < room) channel = descriptors_.channel(pid_, fd, writing).value_or(channel);
    if (wait_.channels.size() <= room) wait_.channels.push_back(std::move(channel));
  }

  // With no descriptor to wait on, these calls are a sleep or a pause.
  void begin_list() { wait_.kind = wait_.timed ? WaitKind::timer : WaitKind::signal; }

  void poll_list() {
    begin_list();
    std::vector<pollfd> list(std::min<size_t>(static_cast<uint32_t>(call_.arguments[1]), most_descriptors), {-1, 0, 0});
    read_memory(pid_, Remote{call_.arguments[0]}, std::as_writable_bytes(std::span(list)));
    for (const pollfd& entry : list) {
      if (entry.fd >= 0) add_channel(entry.fd, (entry.events & POLLOUT) != 0);
    }
  }

  void select_sets() {
    begin_list();
    for (const int set : {1, 2, 3}) {
      std::vector<uint8_t> bits((std::clamp(integer(0), 0, most_descriptors) + 7) / 8);
      read_memory(pid_, Remote{call_.arguments[set]}, std::as_writable_bytes(std::span(bits)));
      for (size_t fd = 0; fd < bits.size() * 8; ++fd) {
        if ((bits[fd / 8] >> (fd % 8) & 1) != 0) add_channel(static_cast<int>(fd), set == 2);
      }
    }
  }

  // fdinfo has a line for each: "tfd:        5 events:       19 data: ...".
  void epoll_set() {
    begin_list();
    const std::string info = fdinfo_of(pid_, static_cast<int>(integer(0)));
    for (const auto line : model::split(info, '\n')) {
      const auto fields = model::words(line);
      if (fields.size() < 4 || fields[0] != "tfd:") continue;
      const uint32_t events = model::to_number<uint32_t>(fields[3], 16).value_or(0);
      // An edge-triggered loop asks for both directions at all times.
      add_channel(model::to_number<int>(fields[1]).value_or(-1), (events & (EPOLLOUT | EPOLLET)) == EPOLLOUT);
    }
  }

  Pid pid_;
  const Syscall& call_;
  std::string kernel_function_;
  const MemoryMap& map_;
  Descriptors& descriptors_;
  model::Wait wait_;
};

bool is_on_a_file(Pid pid, const Syscall& call) {
  using enum CallShape;
  const Call* known = find_call(call.number);
  if (known == nullptr) return false;
  const CallShape shape = known->shape;
  if (shape != reads && shape != writes)
    return shape == on_file || shape == on_path || shape == at_path || shape == sync || shape == flock ||
           shape == fcntl;
  const auto facts = cached_facts(proc_path(pid, fmt::format("fd/{}", static_cast<int>(call.arguments[0]))));
  return facts && (S_ISREG(facts->mode) || S_ISBLK(facts->mode));
}

}  // namespace

std::optional<model::Occupation> read_occupation(Pid pid) {
  using enum model::Occupation;
  // This comes first and decides, since a wait for a fast disk is over before the next file is read.
  const std::string line = sys::read_file(proc_path(pid, pid, "syscall")).value_or("");
  const auto call = parse_syscall(line);
  if (!call && !line.empty()) return running;
  const auto stat = read_stat(pid, pid);
  if (!stat) return std::nullopt;
  if (stat->state == 'T' || stat->state == 't') return stopped;
  if (!call) return stat->state == 'R' ? running : stat->state == 'D' ? on_files : asleep;
  // Outside a call, only a frozen thread sleeps lightly.
  if (call->number < 0) return stat->state == 'Z' ? asleep : stat->state == 'S' ? stopped : paging;
  return is_on_a_file(pid, *call) ? on_files : asleep;
}

model::Wait read_wait(Pid pid, Pid tid, const MemoryMap& map, Descriptors& descriptors) {
  const auto call = read_syscall(pid, tid);
  std::string kernel_function = sys::read_file(proc_path(pid, tid, "wchan")).value_or("");
  if (call) return WaitReader(pid, *call, std::move(kernel_function), map, descriptors).read();
  if (!sys::read_file(proc_path(pid, tid, "syscall")).value_or("").empty()) return {.kind = WaitKind::none};
  return outline_wait(pid, kernel_function, descriptors);
}

model::Wait read_file_wait(Pid pid, const MemoryMap& map) {
  const auto call = read_syscall(pid, pid);
  if (!call || (call->number >= 0 && !is_on_a_file(pid, *call))) return {};
  Descriptors descriptors({});
  return WaitReader(pid, *call, "", map, descriptors).read();
}

bool waits_only_for_bytes(Pid pid) {
  const auto call = read_syscall(pid, pid);
  const Call* known = call ? find_call(call->number) : nullptr;
  return known != nullptr && model::is_one_of(known->name, {"send", "recv"}) && !is_timed(*call, *known) &&
         socket_time_out(pid, static_cast<int>(call->arguments[0]), known->name == "send")
                 .value_or(model::Seconds(0)) == model::Seconds(0);
}

std::optional<CallSite> call_site(Pid pid, Pid tid) {
  const auto call = read_syscall(pid, tid);
  if (!call) return std::nullopt;
  const Call* known = find_call(call->number);
  if (known == nullptr) return CallSite{call->program_counter, call->stack_pointer};
  const bool on_futex = known->shape == CallShape::futex;
  // Before 3.11, Python sleeps in a select() on nothing.
  const bool sleeps =
      known->shape == CallShape::sleep || (known->shape == CallShape::select && call->arguments[0] == 0);
  return CallSite{call->program_counter, call->stack_pointer, is_timed(*call, *known), on_futex, !on_futex && !sleeps};
}

std::optional<Pid> awaited_mutex_owner(Pid pid, Pid tid) {
  const auto call = read_syscall(pid, tid);
  const Call* known = call ? find_call(call->number) : nullptr;
  if (known == nullptr || known->shape != CallShape::futex || call->arguments[3] != 0) return std::nullopt;
  return mutex_owner(pid, *call);
}

}  // namespace hangdog::probe
