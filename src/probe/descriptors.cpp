#include "probe/descriptors.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "model/text.hpp"
#include "probe/mounts.hpp"
#include "probe/proc.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

std::string descriptor_path(Pid pid, int fd) { return proc_path(pid, fmt::format("fd/{}", fd)); }

// The link's own permissions tell how the descriptor was opened.
bool is_open_for(Pid pid, int fd, mode_t permission) {
  struct stat link {};
  return lstat(descriptor_path(pid, fd).c_str(), &link) == 0 && (link.st_mode & permission) != 0;
}

std::optional<uint64_t> number_in_fdinfo(Pid pid, int fd, std::string_view key) {
  return number_in(fdinfo_of(pid, fd), key);
}

constexpr std::string_view any_eventfd = "anon_inode:[eventfd]";

// Before Linux 5.2 one eventfd cannot be told from another, and then it has no peers.
std::optional<std::string> name_of_eventfd(Pid pid, int fd) {
  const auto id = number_in_fdinfo(pid, fd, "eventfd-id:");
  return id ? std::optional(fmt::format("eventfd:[{}]", *id)) : std::nullopt;
}

}  // namespace

std::string fdinfo_of(Pid pid, int fd) {
  return sys::read_file(proc_path(pid, fmt::format("fdinfo/{}", fd))).value_or("");
}

int open_flags_in(std::string_view fdinfo) {
  return model::to_number<int>(value_in(fdinfo, "flags:").value_or(""), 8).value_or(0);
}

std::vector<std::pair<int, std::string>> open_descriptors(Pid pid) {
  std::vector<std::pair<int, std::string>> open;
  for (const auto& entry : sys::list_folder(proc_path(pid, "fd"))) {
    const int fd = std::stoi(entry);
    if (auto name = sys::read_link(descriptor_path(pid, fd))) open.emplace_back(fd, std::move(*name));
  }
  return open;
}

std::optional<uint64_t> socket_inode(std::string_view name) {
  constexpr std::string_view prefix = "socket:[";
  if (!name.starts_with(prefix)) return std::nullopt;
  return model::to_number<uint64_t>(name.substr(prefix.size(), name.size() - prefix.size() - 1));
}

const Sockets& Descriptors::sockets() {
  std::call_once(sockets_found_, [this] { sockets_ = read_sockets(); });
  return sockets_;
}

void Descriptors::find_holders() {
  for (const Pid pid : list_processes()) {
    if (pid == getpid()) continue;
    for (auto& [fd, name] : open_descriptors(pid))
      holders_[name == any_eventfd ? name_of_eventfd(pid, fd).value_or(name) : name].push_back({pid, fd});
  }
}

void Descriptors::find_mappers() {
  for (const Pid pid : list_processes()) {
    if (pid == getpid()) continue;
    for (const Mapping& mapping : read_memory_map(pid)) {
      if (mapping.shared) mappers_[{mapping.device, mapping.inode}].insert(pid);
    }
  }
}

const std::vector<Descriptors::Holder>& Descriptors::holders_of(const std::string& name) {
  static const std::vector<Holder> nobody;
  std::call_once(holders_found_, [this] { find_holders(); });
  const auto holders = holders_.find(name);
  return holders == holders_.end() ? nobody : holders->second;
}

void Descriptors::add_holder(Pid pid, std::vector<Pid>& peers, std::vector<std::string>& outsiders) const {
  constexpr size_t most_outsiders = 3;
  // One that a member has started since the look began stands for that member.
  Pid member = pid;
  while (member > 1 && !members_.contains(member)) member = read_stat(member).value_or(Stat{}).parent;
  if (members_.contains(member)) {
    if (std::ranges::find(peers, member) == peers.end()) peers.push_back(member);
  } else if (const auto stat = read_stat(pid); stat && outsiders.size() < most_outsiders) {
    outsiders.push_back(fmt::format("{} (pid {})", stat->name, pid));
  }
}

void Descriptors::add_peers(model::Channel& channel, const std::string& name, bool check_direction) {
  for (const Holder& holder : holders_of(name)) {
    if (!check_direction || is_open_for(holder.pid, holder.fd, channel.writing ? S_IRUSR : S_IWUSR))
      add_holder(holder.pid, channel.peers, channel.outsiders);
  }
}

model::Sharers Descriptors::sharers_of(const Mapping& mapping) {
  std::call_once(mappers_found_, [this] { find_mappers(); });
  const auto mappers = mappers_.find({mapping.device, mapping.inode});
  std::set<Pid> all = mappers == mappers_.end() ? std::set<Pid>() : mappers->second;
  for (const Holder& holder : holders_of(mapping.path + " (deleted)")) {
    if (cached_facts(descriptor_path(holder.pid, holder.fd)).value_or(FileFacts{}).inode == mapping.inode)
      all.insert(holder.pid);
  }
  model::Sharers sharers;
  for (const Pid pid : all) add_holder(pid, sharers.peers, sharers.outsiders);
  return sharers;
}

model::Sharers Descriptors::lockers_of(Pid pid, int fd, const HeldLock& lock) {
  model::Sharers lockers;
  for (const Holder& holder : holders_of(sys::read_link(descriptor_path(pid, fd)).value_or(""))) {
    if (is_held_through(holder.pid, holder.fd, lock)) add_holder(holder.pid, lockers.peers, lockers.outsiders);
  }
  return lockers;
}

bool Descriptors::is_paired(Pid pid, int fd) {
  const auto end = sockets().find(socket_inode(sys::read_link(descriptor_path(pid, fd)).value_or("")).value_or(0));
  const auto other = end == sockets().end() ? end : sockets().find(end->second.peer);
  return other != sockets().end() && !end->second.tcp && !end->second.named && !other->second.named;
}

std::optional<model::Channel> Descriptors::channel(Pid pid, int fd, bool writing) {
  using enum model::ChannelKind;
  model::Channel channel{other, fd, writing, sys::read_link(descriptor_path(pid, fd)).value_or("")};
  const std::string name = channel.name;
  if (name.starts_with("pipe:")) {
    channel.kind = pipe;
    // A poll on the writing end also ends when the last reader goes.
    channel.writing |= !is_open_for(pid, fd, S_IRUSR);
    add_peers(channel, name, true);
  } else if (const auto inode = socket_inode(name)) {
    const auto found = sockets().find(*inode);
    if (found == sockets().end()) return channel;
    const Socket& known = found->second;
    channel.kind = known.listening ? listener : socket;
    if (known.tcp)
      channel.name = known.listening ? fmt::format("port {}", known.local_port)
                                     : fmt::format("{}:{}", known.remote, known.remote_port);
    if (known.peer != 0) add_peers(channel, fmt::format("socket:[{}]", known.peer), false);
  } else if (name == any_eventfd) {
    channel.kind = event;
    if (const auto own_name = name_of_eventfd(pid, fd)) add_peers(channel, *own_name, false);
  } else if (name == "anon_inode:[pidfd]") {
    channel.kind = process;
    if (const auto other = number_in_fdinfo(pid, fd, "Pid:"))
      add_holder(static_cast<Pid>(*other), channel.peers, channel.outsiders);
  } else if (name == "anon_inode:[timerfd]") {
    channel.kind = timer;
  } else if (model::starts_with_any(name, {"/dev/pts/", "/dev/tty"})) {
    channel.kind = terminal;
  } else if (name.starts_with("/")) {
    const auto facts = cached_facts(descriptor_path(pid, fd));
    if (!facts || !(S_ISFIFO(facts->mode) || S_ISCHR(facts->mode))) return std::nullopt;
    if (S_ISFIFO(facts->mode)) {
      channel.kind = named_pipe;
      add_peers(channel, name, true);
    }
  }
  return channel;
}

}  // namespace hangdog::probe
