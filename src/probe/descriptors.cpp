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

}  // namespace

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
    if (pid == getpid() || !is_ours(pid)) continue;
    for (auto& [fd, name] : open_descriptors(pid)) holders_[name].push_back({pid, fd});
  }
}

void Descriptors::add_peers(model::Channel& channel, const std::string& name, bool check_direction) {
  std::call_once(holders_found_, [this] { find_holders(); });
  const auto holders = holders_.find(name);
  if (holders == holders_.end()) return;
  for (const Holder& holder : holders->second) {
    if (check_direction && !is_open_for(holder.pid, holder.fd, channel.writing ? S_IRUSR : S_IWUSR)) continue;
    if (members_.contains(holder.pid)) {
      if (channel.peers.empty() || channel.peers.back() != holder.pid) channel.peers.push_back(holder.pid);
    } else if (const auto stat = read_stat(holder.pid); stat && channel.outsiders.size() < 3) {
      channel.outsiders.push_back(fmt::format("{} (pid {})", stat->name, holder.pid));
    }
  }
}

std::optional<model::Channel> Descriptors::channel(Pid pid, int fd, bool writing) {
  using enum model::ChannelKind;
  model::Channel channel{other, fd, writing, sys::read_link(descriptor_path(pid, fd)).value_or("")};
  const std::string name = channel.name;
  if (name.starts_with("pipe:")) {
    channel.kind = pipe;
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
  } else if (name == "anon_inode:[eventfd]") {
    channel.kind = event;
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
