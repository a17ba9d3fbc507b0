#include "scheduler/hosts.hpp"

#include <unistd.h>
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

// "n1 slots=4", "n1:4", "n[1-3]" and "n1", with comments.
Names hosts_in_file(std::string text) {
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  std::ranges::replace(text, '\r', '\n');
  Names hosts;
  for (const auto line : model::split(text, '\n')) {
    const auto words = model::words(line.substr(0, line.find('#')));
    if (words.empty()) continue;
    const std::string name(words[0].substr(0, words[0].find(':')));
    const Names named = model::expand_hosts(name).value_or(Names{name});
    hosts.insert(hosts.end(), named.begin(), named.end());
  }
  return hosts;
}

std::optional<Names> hosts_in_list(std::string_view list) {
  auto hosts = model::expand_hosts(list);
  if (!hosts) return hosts;
  for (auto& host : *hosts) host.resize(std::min(host.size(), host.find(':')));
  return hosts;
}

bool is_named_like_a_file(std::string_view name) {
  const size_t dot = name.rfind('.');
  return model::contains(name, "/") || model::is_one_of(name, {"hosts", "nodes", "machines"}) ||
         model::contains_any(name, {"hostfile", "nodefile", "machinefile", "hostlist", "nodelist"}) ||
         (dot != std::string_view::npos &&
          model::is_one_of(name.substr(dot), {".txt", ".list", ".lst", ".hosts", ".dat", ".cfg", ".conf"}));
}

std::string read_host_file(std::string path) {
  // What a shell gives for <(...) is a descriptor of ours, which the child does not have.
  if (path.starts_with("/dev/fd/")) path.replace(0, 4, "/proc/" + std::to_string(getpid()));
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
  // An empty file, as a failed command leaves it.
  const auto is_a_file = [&] { return std::string(sys::read_file(option, 1) ? "yes" : ""); };
  if (text.empty() && (is_named_like_a_file(option) || sys::in_child(host_file_limit, is_a_file) == "yes"))
    throw std::invalid_argument("--hosts: cannot read any host from " + option);
  const auto hosts = text.empty() ? hosts_in_list(option) : hosts_in_file(text);
  if (!hosts || hosts->empty())
    throw std::invalid_argument("--hosts: '" + option + "' is neither a host file nor a list such as n[1-4],gpu1");
  return *hosts;
}

}  // namespace hangdog::scheduler
