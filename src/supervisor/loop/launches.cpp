#include "supervisor/loop/launches.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <system_error>

#include "model/text.hpp"
#include "supervisor/console/console.hpp"
#include "sys/file.hpp"
#include "sys/home.hpp"

namespace hangdog::supervisor {

namespace {

using Delivery = scheduler::Scheduler::Delivery;

// The home folder may not answer, and the job must not wait for it.
constexpr model::Seconds invitation_file_limit{0.5};

}  // namespace

Launches::Launches(scheduler::Allocation allocation, std::string invitation, sys::Children& children)
    : allocation_(std::move(allocation)),
      invitation_(std::move(invitation)),
      children_(children),
      complaints_(memfd_create("complaints", MFD_CLOEXEC)) {
  if (allocation_.scheduler->traits.secret_by == Delivery::file) leave_invitation();
}

// For the user alone to read, on any node.
void Launches::leave_invitation() {
  const std::string folder = sys::hangdog_home();
  const auto path = sys::in_child(invitation_file_limit, [&] {
    sys::make_folder(folder);
    char* absolute = realpath(sys::write_draft(folder + "/invitation", invitation_).c_str(), nullptr);
    return std::string(absolute == nullptr ? "" : absolute);
  });
  if (!path) throw std::runtime_error(folder + " does not answer");
  invitation_file_ = *path;
}

Launches::~Launches() {
  // The agents have been told to go, and their launchers follow within this unless a node is dead.
  constexpr model::Seconds time_to_follow{0.3};
  const sys::Instant deadline = sys::now() + time_to_follow;
  for (const auto& [id, helper] : running_) {
    if (helper.starts_agents) children_.await(helper.pid, deadline - sys::now());
  }
  for (const auto& [id, helper] : running_) children_.dismiss(helper.pid, SIGKILL);
  if (invitation_file_.empty()) return;
  try {
    sys::in_child(invitation_file_limit, [this] { return std::to_string(unlink(invitation_file_.c_str())); });
  } catch (const std::exception&) {
    // It opens nothing once we are gone.
  }
}

// One that cannot be started says nothing against its node.
void Launches::start(HelperId id, const sys::Launch& launch, bool starts_agents) {
  try {
    const pid_t pid = sys::start(launch).pid;
    children_.expect(pid);
    running_[id] = {pid, starts_agents};
  } catch (const std::system_error& error) {
    sys::write_all(complaints_.get(), std::string(error.what()) + "\n");
    unstarted_.push_back({id, 0});
  }
}

void Launches::start_agents(const StartAgents& order) {
  const scheduler::Scheduler& scheduler = *allocation_.scheduler;
  std::vector<std::string> command{sys::own_executable(), "agent"};
  if (!scheduler.traits.launches_many) command.insert(command.end(), {"--host", order.hosts[0]});
  if (!invitation_file_.empty()) command.insert(command.end(), {"--invitation", invitation_file_});
  sys::Launch launch = scheduler.launch_on(allocation_, order.hosts, command);
  launch.errors = complaints_.get();
  sys::Pipe input;
  if (scheduler.traits.secret_by == Delivery::input) {
    input = sys::make_pipe();
    sys::write_all(input.write.get(), invitation_ + "\n");
    launch.input = input.read.get();
    lifelines_.push_back(std::move(input.write));
  } else if (invitation_file_.empty()) {
    (*launch.environment)["HANGDOG_INVITATION"] = invitation_;
  }
  start(order.id, launch, true);
}

bool Launches::perform(const Action& action) {
  if (const auto* order = std::get_if<StartAgents>(&action)) {
    start_agents(*order);
  } else if (const auto* withdrawn = std::get_if<WithdrawAgents>(&action)) {
    // Killed outright, srun would leave its step listed.
    if (const auto helper = running_.extract(withdrawn->id)) children_.dismiss(helper.mapped().pid, SIGTERM);
  } else if (const auto* trial = std::get_if<TryNode>(&action)) {
    start(trial->id, allocation_.scheduler->launch_on(allocation_, {trial->host}, {"/bin/true"}), false);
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
  exits.insert(exits.end(), unstarted_.begin(), unstarted_.end());
  unstarted_.clear();
  return exits;
}

std::string Launches::complaint() const {
  char start[4096];
  const ssize_t length = pread(complaints_.get(), start, sizeof start, 0);
  const auto lines = model::split({start, static_cast<size_t>(std::max<ssize_t>(length, 0))}, '\n');
  // srun warns of other things before it fails.
  const auto error = std::ranges::find_if(lines, [](auto line) {
    return model::contains_any(line, {"error", "fatal"});
  });
  return model::shortened(model::trim(error == lines.end() ? lines[0] : *error), 400);
}

}  // namespace hangdog::supervisor
