#include "sys/account.hpp"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <charconv>

namespace hangdog::sys {
namespace {

std::optional<Account> account_in(const passwd* entry) {
  if (entry == nullptr) return std::nullopt;
  Account account{entry->pw_uid, entry->pw_gid, {}, entry->pw_name, entry->pw_dir};
  for (int count = 1; static_cast<size_t>(count) != account.groups.size();) {
    account.groups.resize(count);
    getgrouplist(account.name.c_str(), account.group, account.groups.data(), &count);
  }
  return account;
}

}  // namespace

std::optional<Account> account_of(uid_t user) { return account_in(getpwuid(user)); }

std::optional<Account> account_named(const std::string& name) {
  uid_t user = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), user);
  return error == std::errc() && *end == '\0' ? account_of(user) : account_in(getpwnam(name.c_str()));
}

void become(const Account& account) {
  if (setgroups(account.groups.size(), account.groups.data()) != 0 || setgid(account.group) != 0 ||
      setuid(account.user) != 0)
    _exit(126);
}

}  // namespace hangdog::sys
