// The user's and the site's configuration files.
#pragma once

#include <string>
#include <vector>

namespace hangdog::cli {

// `patience = "10m"`, under `[run]`.
struct Setting {
  std::string command;
  std::string option;  // without its dashes
  std::string value;   // as it would be typed
  std::string origin;  // "/etc/hangdog/config.toml:3"
};

struct Config {
  std::vector<Setting> settings;    // the user's before the site's
  std::vector<std::string> faults;  // each with its file, and line if it has one
};

Config read_config();

}  // namespace hangdog::cli
