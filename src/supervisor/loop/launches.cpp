#include "supervisor/loop/launches.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <system_error>

#include "model/text.hpp"
#include "supervisor/console/console.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {

Launches::Launches(scheduler::Allocation allocation, std::string invitation, sys::Children& children)
    : allocation_(std::move(allocation)),
      invitation_(std::move(invitation)),
      children_(children),
      complaints_(memfd_create("complaints", MFD_CLOEXEC)) {}

Launches::~Launches() {
  // The agents have been told to go, and their launchers follow within this unless a node is dead.
  constexpr model::Seconds time_to_follow{0.3};
  const sys::Instant deadline = sys::now() + time_to_follow;
  for (const auto& [id, helper] : running_) {
    if (helper.starts_agents) children_.await(helper.pid, deadline - sys::now());
  }
  for (const auto& [id, helper] : running_) children_.dismiss(helper.pid, SIGKILL);
}

void Launches::start(HelperId id, const sys::Launch& launch, Helper helper) {
  children_.expect(helper.pid = sys::start(launch).pid);
  running_[id] = std::move(helper);
}

void Launches::start_agents(const StartAgents& order) {
  const scheduler::Scheduler& scheduler = *allocation_.scheduler;
  std::vector<std::string> command{sys::own_executable(), "agent"};
  if (!scheduler.traits.launches_many) command.insert(command.end(), {"--host", order.hosts[0]});
  sys::Launch launch = scheduler.launch_on(allocation_, order.hosts, command);
  launch.errors = complaints_.get();
  sys::Pipe input;
  if (scheduler.traits.passes_input) {
    input = sys::make_pipe();
    sys::write_all(input.write.get(), invitation_ + "\n");
    launch.input = input.read.get();
  } else {
    (*launch.environment)["HANGDOG_INVITATION"] = invitation_;
  }
  start(order.id, launch, {0, true, std::move(input.write)});
}

bool Launches::perform(const Action& action) {
  if (const auto* order = std::get_if<StartAgents>(&action)) {
    try {
      start_agents(*order);
    } catch (const std::system_error& error) {
      sys::write_all(complaints_.get(), std::string(error.what()) + "\n");
    }
  } else if (const auto* trial = std::get_if<TryNode>(&action)) {
    start(trial->id, allocation_.scheduler->launch_on(allocation_, {trial->host}, {"/bin/true"}), {});
  } else if (const auto* dropped = std::get_if<DropHelper>(&action)) {
    if (const auto helper = running_.extract(dropped->id)) children_.dismiss(helper.mapped().pid, SIGKILL);
  } else if (const auto* unwatched = std::get_if<TellOfUnwatched>(&action)) {
    const std::string reason = complaint();
    say(fmt::format(
        "cannot start an agent on {}{}. Watching what can be seen; the job will not be ended on a partial view.",
        unwatched->host, reason.empty() ? "" : " (" + reason + ")"));
  } else {
    return false;
  }
  return true;
}

std::vector<HelperExited> Launches::take_exits() {
  std::vector<HelperExited> exits;
  for (const auto& [id, helper] : running_) {
    if (const auto status = children_.status(helper.pid)) exits.push_back({id, *status});
  }
  for (const HelperExited& exit : exits) children_.dismiss(running_.extract(exit.id).mapped().pid, SIGKILL);
  return exits;
}

std::string Launches::complaint() const {
  char start[400];
  const ssize_t length = pread(complaints_.get(), start, sizeof start, 0);
  return std::string(model::trim(model::split({start, static_cast<size_t>(std::max<ssize_t>(length, 0))}, '\n')[0]));
}

}  // namespace hangdog::supervisor
