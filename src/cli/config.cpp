#include "cli/config.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <toml++/toml.h>

#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::cli {
namespace {

// A job must not wait for a home folder that does not answer.
constexpr sys::Seconds config_limit{2};
// The TOML reader has no limit on how deep a dotted key goes.
constexpr off_t largest_config = 16 << 10;

// Empty if there is no such file.
std::string text_of_config(const std::string& path) {
  const auto text = sys::in_child(config_limit, [&] {
    struct stat status {};
    // Under sudo, HOME may be a folder that is closed to us.
    const bool exists = stat(path.c_str(), &status) == 0;
    if (!exists && path == sys::variable("HANGDOG_SITE_CONFIG")) sys::fail(path);
    if (!exists || S_ISCHR(status.st_mode)) return std::string();
    if (!S_ISREG(status.st_mode) || status.st_size > largest_config)
      throw std::runtime_error(path + ": this is no file of up to 16 kB");
    const auto bytes = sys::read_file(path);
    if (!bytes) sys::fail(path);
    return *bytes;
  });
  if (!text) throw std::runtime_error(path + " does not answer");
  return *text;
}

std::optional<std::string> as_typed(const toml::node& value) {
  if (const auto* text = value.as_string())
    return text->get().starts_with("~/") ? sys::variable("HOME").value_or("~") + text->get().substr(1) : text->get();
  if (const auto* number = value.as_integer()) return std::to_string(number->get());
  if (const auto* number = value.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* flag = value.as_boolean()) return flag->get() ? "true" : "false";
  return std::nullopt;
}

void add_file(const std::string& path, Config& config) {
  const auto at = [&](const toml::source_region& place) { return fmt::format("{}:{}", path, place.begin.line); };
  try {
    const toml::table document = toml::parse(text_of_config(path));
    for (const auto& [command, table] : document) {
      if (!table.is_table()) {
        config.faults.push_back(fmt::format("{}: '{}' must stand under the name of its command, such as [run]",
                                            at(table.source()), command.str()));
        continue;
      }
      for (const auto& [option, value] : *table.as_table()) {
        if (const auto typed = as_typed(value)) {
          config.settings.push_back(
              {std::string(command.str()), std::string(option.str()), *typed, at(value.source())});
        } else {
          config.faults.push_back(fmt::format("{}: '{}' takes a text in quotes, a number, true or false",
                                              at(value.source()), option.str()));
        }
      }
    }
  } catch (const toml::parse_error& error) {
    config.faults.push_back(fmt::format("{}: {}", at(error.source()), error.description()));
  } catch (const std::runtime_error& error) {
    config.faults.emplace_back(error.what());
  }
}

std::vector<std::string> config_files() {
  std::vector<std::string> paths;
  if (const auto folder = sys::variable("XDG_CONFIG_HOME")) {
    paths.push_back(*folder + "/hangdog/config.toml");
  } else if (const auto home = sys::variable("HOME")) {
    paths.push_back(*home + "/.config/hangdog/config.toml");
  }
  const std::string in_the_tree = sys::own_tree() + "/etc/hangdog/config.toml";
  paths.push_back(sys::variable("HANGDOG_SITE_CONFIG")
                      .value_or(access(in_the_tree.c_str(), F_OK) == 0 ? in_the_tree : "/etc/hangdog/config.toml"));
  return paths;
}

}  // namespace

Config read_config() {
  Config config;
  for (const std::string& path : config_files()) add_file(path, config);
  return config;
}

}  // namespace hangdog::cli
