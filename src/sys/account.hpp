// Users, as the system's database has them.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace hangdog::sys {

struct Account {
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
  std::string name;
  std::string home;
};

// Neither may be called from two threads at once.
std::optional<Account> account_of(uid_t user);
// By name or by number.
std::optional<Account> account_named(const std::string& name);

// For a child of root's, before its exec. It exits if that fails.
void become(const Account& account);

}  // namespace hangdog::sys
