#include "supervisor/reporting/notification.hpp"

#include "model/text.hpp"

namespace hangdog::supervisor {

sys::Launch notification(const std::string& shell_command, const model::JobStatus& job) {
  sys::Environment variables = sys::own_environment();
  const std::pair<const char*, std::string_view> facts[] = {{"HANGDOG_JOB_ID", job.id},
                                                            {"HANGDOG_USER", job.user},
                                                            {"HANGDOG_STATE", job.state_name()},
                                                            {"HANGDOG_CAUSE", job.cause_name()},
                                                            {"HANGDOG_SUMMARY", job.brief.summary},
                                                            {"HANGDOG_HELPER", "1"}};
  for (const auto& [name, value] : facts) variables[name] = model::printable(value);
  return {{"/bin/sh", "-c", shell_command, "sh"}, std::move(variables)};
}

}  // namespace hangdog::supervisor
