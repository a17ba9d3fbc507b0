#include "agent/recorders.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>

#include "model/launchers.hpp"
#include "model/text.hpp"
#include "sys/pidfd.hpp"

namespace hangdog::agent {
namespace {

sys::Fd open_door(const std::string& mark) {
  if (mark.empty()) return {};
  sys::Fd door(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_un address{AF_UNIX, {}};
  const size_t length = ("hangdog-" + mark).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const bool open =
      bind(door.get(), reinterpret_cast<sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + 1 + length) == 0;
  return open && listen(door.get(), SOMAXCONN) == 0 ? std::move(door) : sys::Fd();
}

}  // namespace

Recorders::Recorders(const link::Watch& watch, std::string host)
    : host_(std::move(host)), expected_(watch.with_recorder), door_(open_door(watch.mark)) {}

std::vector<model::Pid> Recorders::take_callers() {
  std::vector<model::Pid> callers;
  for (sys::Fd visitor; (visitor = sys::Fd(accept4(door_.get(), nullptr, nullptr, SOCK_CLOEXEC)));) {
    ucred caller{};
    socklen_t size = sizeof caller;
    if (getsockopt(visitor.get(), SOL_SOCKET, SO_PEERCRED, &caller, &size) == 0 && caller.uid == geteuid())
      callers.push_back(caller.pid);
  }
  return callers;
}

void Recorders::check_preload(Member& member, const Newcomer& process) {
  const auto preload = process.variables.find("LD_PRELOAD");
  member.preloads_the_recorder =
      member.met_in_mid_exec || (preload != process.variables.end() && model::contains(preload->second, "hangdog"));
  if (!expected_) return;
  if (member.preloads_the_recorder) {
    member.recorder_loss = model::RecorderLoss::none;
  } else {
    const bool is_contained =
        process.variables.contains("APPTAINER_CONTAINER") || process.variables.contains("SINGULARITY_CONTAINER");
    member.recorder_loss = is_contained ? model::RecorderLoss::container : model::RecorderLoss::pushed_out;
  }
  // Its ranks may lose the mark as well, and never be seen.
  const auto replaces_it = [](const std::string& word) {
    return model::contains(word, "LD_PRELOAD=") &&
           !model::contains_any(word, {"hangdog", "$LD_PRELOAD", "${LD_PRELOAD"});
  };
  if (model::starts_remotely(member.program) && std::ranges::any_of(process.command, replaces_it))
    loss_ = model::RecorderLoss::pushed_out;
}

void Recorders::find(Member& member) {
  if (!member.recorder && !member.identity.launcher) member.recorder = probe::Recorder::open(member.pid);
  if (!member.recorder) return;
  if (!member.exit_notice) member.exit_notice = sys::open_pidfd(member.pid);
  const auto pulse = member.recorder->pulse();
  if (!pulse || pulse->rank < 0 ||
      (pulse->rank == member.identity.rank && pulse->size == member.identity.world_size && library_told_))
    return;
  // MPI knows better than the launcher, which may have started many worlds of one rank each.
  model::Identity& identity = member.identity;
  if (identity.part.world.empty() || (pulse->size == 1 && identity.world_size != 1)) {
    identity.part.world = fmt::format("{}:{}", host_, pulse->size == 1 ? member.pid : member.stat.parent);
    identity.ranks_on_node = 0;
  }
  identity.rank = pulse->rank;
  identity.world_size = pulse->size;
  if (!library_told_) library_ = member.recorder->state().value_or(model::RankRecord{}).library;
  library_told_ = true;
}

void Recorders::take_news(model::Pulse& pulse) {
  pulse.recorder_loss = std::exchange(loss_, {});
  pulse.mpi_library = std::exchange(library_, {});
}

}  // namespace hangdog::agent
