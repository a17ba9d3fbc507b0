// Has `hangdog why` run as the owner of a job. Root then reads none of the user's files, and runs nothing of theirs.
#pragma once

#include "supervisor/why.hpp"
#include "sys/account.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {

// Throws std::runtime_error if the system knows no such user.
sys::Account owner_numbered(unsigned user);
// Nothing unless we are root, and the job or process is another user's.
std::optional<sys::Account> other_owner_of_job(const std::string& name);
std::optional<sys::Account> other_owner_of_process(model::Pid pid);

// `subject` is a job's id, or --pid and its value. The owner can make what comes back say anything.
sys::Launch why_as(const sys::Account& owner, const std::vector<std::string>& subject, const Survey& survey);
// Throws std::runtime_error where it could not look.
model::Saved look_as(const sys::Account& owner, const std::vector<std::string>& subject, const Survey& survey);

}  // namespace hangdog::supervisor
