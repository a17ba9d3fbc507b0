#include "supervisor/help_desk/as_owner.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "probe/proc.hpp"
#include "scheduler/scheduler.hpp"
#include "supervisor/console/console.hpp"

namespace hangdog::supervisor {

sys::Account owner_numbered(unsigned user) {
  auto account = sys::account_of(user);
  if (!account) throw std::runtime_error(fmt::format("this machine knows no user with the number {}", user));
  return std::move(*account);
}

std::optional<sys::Account> other_owner_of_job(const std::string& name) {
  if (geteuid() != 0 || name.empty()) return std::nullopt;
  try {
    const unsigned user = scheduler::of_the_queue().find_job(name, scheduler_limit).user;
    return user == 0 ? std::nullopt : std::optional(owner_numbered(user));
  } catch (const scheduler::NoSuchJob&) {
    return std::nullopt;
  }
}

std::optional<sys::Account> other_owner_of_process(model::Pid pid) {
  const auto owner = geteuid() == 0 ? probe::read_owner(pid) : std::nullopt;
  if (!owner || owner->user == 0) return std::nullopt;
  sys::Account account = sys::account_of(owner->user).value_or(sys::Account{owner->user});
  // The kernel shows a process only to those of its own group.
  account.group = owner->group;
  return account;
}

sys::Launch why_as(const sys::Account& owner, const std::vector<std::string>& subject, const Survey& survey) {
  sys::Launch launch{options_for(survey), sys::own_environment()};
  launch.command.insert(launch.command.begin(), subject.begin(), subject.end());
  launch.command.insert(launch.command.begin(), {sys::own_executable(), "why"});
  launch.most_output = survey.brief ? size_t{64} << 10 : size_t{2} << 30;
  if (owner.user == geteuid()) return launch;
  // The owner can read these.
  std::erase_if(*launch.environment, [](const auto& variable) {
    return !model::is_one_of(variable.first, {"PATH", "LD_LIBRARY_PATH", "TZ"}) &&
           !scheduler::of_the_queue().is_found_by(variable.first);
  });
  launch.environment->insert({{"HOME", owner.home}, {"USER", owner.name}, {"LOGNAME", owner.name}});
  launch.before_exec = [owner] { sys::become(owner); };
  return launch;
}

model::Saved look_as(const sys::Account& owner, const std::vector<std::string>& subject, const Survey& survey) {
  const auto answer =
      sys::capture(why_as(owner, subject, survey), survey.length + time_to_look_from_a_node + scheduler_limit);
  if (!answer) throw std::runtime_error("the look did not end in time");
  if (answer->status != 0) throw std::runtime_error(complaint_in(*answer));
  if (!answer->errors.empty()) say(complaint_in(*answer));
  return model::from_stored(answer->output);
}

}  // namespace hangdog::supervisor
