#include "scheduler/hosts.hpp"

#include <algorithm>
#include <stdexcept>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace hangdog::scheduler {
namespace {

using Names = std::vector<std::string>;

// It may be on a file system that does not answer.
constexpr sys::Seconds host_file_limit{2};

// "n1 slots=4", "n1:4" and "n1", with comments.
Names hosts_in_file(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  Names hosts;
  for (const auto line : model::split(text, '\n')) {
    const auto words = model::words(line.substr(0, line.find('#')));
    if (!words.empty()) hosts.emplace_back(words[0].substr(0, words[0].find(':')));
  }
  return hosts;
}

std::optional<Names> hosts_in_list(std::string_view list) {
  auto hosts = model::expand_hosts(list);
  if (!hosts) return hosts;
  for (auto& host : *hosts) host.resize(std::min(host.size(), host.find(':')));
  return hosts;
}

std::string read_host_file(const std::string& path) {
  return sys::in_child(host_file_limit, [&] { return sys::read_file(path).value_or(""); }).value_or("");
}

}  // namespace

Names hosts_of_file(const std::string& path) { return hosts_in_file(read_host_file(path)); }

Names hosts_of_command(const Names& command) {
  const auto launcher = std::find_if(command.begin(), command.end(), [](const auto& word) {
    return model::starts_with_any(model::base_name(word), {"mpirun", "mpiexec", "orterun", "prterun"});
  });
  Names hosts;
  for (auto word = launcher; command.end() - word > 1; ++word) {
    // The launcher's options end at the program: a word that is neither an option nor among its two values.
    if (word - launcher > 2 && !word[0].starts_with("-") && !word[-1].starts_with("-") && !word[-2].ends_with("mca") &&
        !word[-2].ends_with("env"))
      break;
    const std::string_view option = std::string_view(*word).substr(word->starts_with("--") ? 1 : 0);
    if (model::is_one_of(option, {"-hostfile", "-machinefile", "-f"})) hosts = hosts_of_file(word[1]);
    if (model::is_one_of(option, {"-H", "-host", "-hosts"})) hosts = hosts_in_list(word[1]).value_or(Names{});
    if (!hosts.empty()) break;
  }
  return hosts;
}

Names hosts_of_option(const std::string& option) {
  const std::string text = read_host_file(option);
  if (text.empty() && model::contains(option, "/"))
    throw std::invalid_argument("--hosts: cannot read any host from " + option);
  const auto hosts = text.empty() ? hosts_in_list(option) : hosts_in_file(text);
  if (!hosts || hosts->empty())
    throw std::invalid_argument("--hosts: '" + option + "' is neither a host file nor a list such as n[1-4],gpu1");
  return *hosts;
}

}  // namespace hangdog::scheduler
