#include "supervisor/launches.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <csignal>

#include "model/text.hpp"
#include "scheduler/remote.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {

Launches::Launches(scheduler::Allocation allocation, std::string invitation, sys::Children& children)
    : allocation_(std::move(allocation)),
      invitation_(std::move(invitation)),
      children_(children),
      complaints_(memfd_create("complaints", MFD_CLOEXEC)) {}

Launches::~Launches() {
  // The agents have been told to go, and their launchers follow unless a node is dead.
  const sys::Instant deadline = sys::now() + model::Seconds(0.3);
  for (const auto& launch : lifelines_) children_.await(launch.first, deadline - sys::now());
  for (const auto& launch : lifelines_) children_.dismiss(launch.first, SIGKILL);
  while (!inquiries_.empty()) drop_inquiry(std::string(inquiries_.begin()->first));
}

pid_t Launches::start(const sys::Launch& launch) {
  const pid_t pid = sys::start(launch).pid;
  children_.expect(pid);
  return pid;
}

void Launches::start_one_launch(const std::vector<std::string>& hosts) {
  std::vector<std::string> command{sys::own_executable(), "agent"};
  if (!scheduler::launches_many(allocation_)) command.insert(command.end(), {"--host", hosts[0]});
  sys::Launch launch = scheduler::remote_launch(allocation_, hosts, command);
  launch.errors = complaints_.get();
  sys::Pipe input;
  if (scheduler::passes_input(allocation_)) {
    input = sys::make_pipe();
    sys::write_all(input.write.get(), invitation_ + "\n");
    launch.input = input.read.get();
  } else {
    (*launch.environment)["HANGDOG_INVITATION"] = invitation_;
  }
  const pid_t pid = start(launch);
  lifelines_[pid] = std::move(input.write);
  for (const auto& host : hosts) latest_[host] = pid;
}

void Launches::start_agents(const std::vector<std::string>& hosts) {
  if (hosts.empty()) return;
  if (scheduler::launches_many(allocation_)) return start_one_launch(hosts);
  for (const auto& host : hosts) start_one_launch({host});
}

bool Launches::has_given_up(const std::string& host) const { return children_.status(latest_.at(host)).has_value(); }

std::string Launches::complaint() const {
  char start[400];
  const ssize_t length = pread(complaints_.get(), start, sizeof start, 0);
  return std::string(model::trim(model::split({start, static_cast<size_t>(std::max<ssize_t>(length, 0))}, '\n')[0]));
}

void Launches::begin_inquiry(const std::string& host, const std::optional<std::string>& live_host) {
  drop_inquiry(host);
  const auto try_on = [this](const std::string& node) {
    return start(scheduler::remote_launch(allocation_, {node}, {"/bin/true"}));
  };
  inquiries_[host] = {try_on(host), live_host ? try_on(*live_host) : 0};
}

std::optional<model::Absence> Launches::conclude_inquiry(const std::string& host, bool time_is_up, bool had_agent) {
  if (!time_is_up) return std::nullopt;
  const Inquiry inquiry = inquiries_.at(host);
  const auto there = children_.status(inquiry.there);
  // With no node left for a control, a scheduler may have suspended the whole job.
  const bool launcher_works = inquiry.control != 0 ? children_.status(inquiry.control) == 0
                                                   : had_agent && allocation_.kind == scheduler::Kind::ssh;
  drop_inquiry(host);
  // A node that refuses us at once, and has never had an agent, may just not admit us.
  const bool node_fails = there != 0 && (had_agent || !there);
  return node_fails && launcher_works ? model::Absence::lost : model::Absence::unwatched;
}

void Launches::drop_inquiry(const std::string& host) {
  const auto inquiry = inquiries_.find(host);
  if (inquiry == inquiries_.end()) return;
  children_.dismiss(inquiry->second.there, SIGKILL);
  children_.dismiss(inquiry->second.control, SIGKILL);
  inquiries_.erase(inquiry);
}

}  // namespace hangdog::supervisor
