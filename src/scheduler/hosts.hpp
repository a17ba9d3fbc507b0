// Reads the hosts that a user has named.
#pragma once

#include <string>
#include <vector>

namespace hangdog::scheduler {

// One for each line; none if the file cannot be read.
std::vector<std::string> hosts_of_file(const std::string& path);
// From the host options of mpirun.
std::vector<std::string> hosts_of_command(const std::vector<std::string>& command);
// From --hosts, a host file or a list. Throws std::invalid_argument if it is neither.
std::vector<std::string> hosts_of_option(const std::string& option);

}  // namespace hangdog::scheduler
