#include "probe/wait_outline.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "model/text.hpp"
#include "probe/file_locks.hpp"
#include "probe/mounts.hpp"
#include "probe/proc.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

// Only if the process has no other pipe that is open that way.
void add_only_pipe(model::Pid pid, bool writing, Descriptors& descriptors, model::Wait& wait) {
  std::map<std::string, int> pipes;
  for (const auto& [fd, name] : open_descriptors(pid)) {
    const int access = open_flags_in(fdinfo_of(pid, fd)) & O_ACCMODE;
    if (access == (writing ? O_RDONLY : O_WRONLY)) continue;
    const auto facts = name.starts_with("/") ? cached_facts(proc_path(pid, fmt::format("fd/{}", fd))) : std::nullopt;
    if (name.starts_with("pipe:") || (facts && S_ISFIFO(facts->mode))) pipes.emplace(name, fd);
  }
  if (pipes.size() != 1) return;
  if (auto channel = descriptors.channel(pid, pipes.begin()->second, writing)) wait.channels = {std::move(*channel)};
}

// Of the mounts of these types: the only one on which the process has a file open, or else, where the wait is sure to
// be on one of them, the node's only one.
void add_only_mount(model::Pid pid, std::initializer_list<std::string_view> types, model::Wait& wait,
                    bool is_sure = true) {
  const auto all = parse_mounts(sys::read_file(proc_path(pid, "mountinfo")).value_or(""));
  const auto is_of_the_type = [&](const model::Mount& mount) {
    return model::starts_with_any(mount.type, types) && !model::is_one_of(mount.type, {"nfsd", "fusectl"});
  };
  std::map<std::string, model::Mount> in_use;
  for (const auto& descriptor : open_descriptors(pid)) {
    const auto mount = mount_of(all, descriptor.second);
    if (mount && is_of_the_type(*mount)) in_use.emplace(mount->point, *mount);
  }
  if (in_use.size() == 1) {
    wait.mount = in_use.begin()->second;
  } else if (is_sure && std::ranges::count_if(all, is_of_the_type) == 1) {
    wait.mount = *std::ranges::find_if(all, is_of_the_type);
  }
}

void add_locked_file(model::Pid pid, Descriptors& descriptors, model::Wait& wait) {
  for (const auto& [fd, name] : open_descriptors(pid)) {
    const auto lock = name.starts_with("/") ? lock_awaited_by({pid}, pid, fd) : std::nullopt;
    if (!lock) continue;
    wait.path = name;
    const auto stat = read_stat(lock->holder);
    wait.owner = stat ? lock->holder : 0;
    if (stat && !descriptors.is_member(lock->holder)) wait.owner_name = stat->name;
  }
}

}  // namespace

model::Wait outline_wait(model::Pid pid, const std::string& kernel_function, Descriptors& descriptors) {
  using enum model::WaitKind;
  const auto is_in = [&](std::initializer_list<std::string_view> names) {
    return model::contains_any(kernel_function, names);
  };
  if (is_in({"nanosleep"})) return {.kind = timer, .call = "sleep", .timed = true};
  if (kernel_function == "do_wait") return {.kind = child, .call = "wait"};

  model::Wait wait{.kind = unknown, .call = kernel_function == "0" ? "" : kernel_function, .in_outline = true};
  const auto is = [&](model::WaitKind kind, const char* call) {
    std::tie(wait.kind, wait.call) = std::pair(kind, call);
  };
  if (is_in({"request_wait_answer", "fuse_"})) {
    is(file, "a file operation");
    add_only_mount(pid, {"fuse"}, wait);
  } else if (is_in({"rpc_wait", "nfs_", "nfs4_"})) {
    is(file, "a file operation");
    add_only_mount(pid, {"nfs"}, wait);
  } else if (is_in({"ptlrpc_", "cl_sync_io_wait"})) {
    is(file, "a file operation");
    add_only_mount(pid, {"lustre"}, wait);
  } else if (is_in({"folio_wait_", "wait_on_page_"})) {
    is(file, "a file operation");
    add_only_mount(pid, {"nfs", "fuse", "lustre", "gpfs", "ceph", "beegfs"}, wait, false);
  } else if (is_in({"locks_lock", "fcntl_setlk", "do_lock_file", "flock_lock"})) {
    is(file_lock, "flock");
    add_locked_file(pid, descriptors, wait);
  } else if (is_in({"futex"})) {
    is(condition, "futex");
  } else if (is_in({"pipe_read", "pipe_write"})) {
    is(channel, is_in({"pipe_read"}) ? "read" : "write");
    add_only_pipe(pid, wait.call == "write", descriptors, wait);
  } else if (is_in({"do_poll", "do_sys_poll", "do_select", "ep_poll", "do_epoll_wait", "poll_schedule_timeout"})) {
    is(channel, "poll");
  } else if (is_in({"unix_stream_", "sk_wait_data", "wait_woken", "skb_wait_for_more"})) {
    is(channel, "a read or write");
  } else if (is_in({"inet_csk_accept"})) {
    is(channel, "accept");
  } else if (is_in({"sigsuspend", "sigtimedwait", "sys_pause"})) {
    is(signal, "sigwait");
  }
  return wait;
}

}  // namespace hangdog::probe
