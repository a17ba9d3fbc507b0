#include "probe/missing_file.hpp"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <climits>

#include "model/text.hpp"
#include "probe/mounts.hpp"
#include "probe/proc.hpp"
#include "probe/stack/sampler.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

// Empty if no text stands there.
std::string text_at(model::Pid pid, uint64_t address) {
  std::string text(PATH_MAX, '\0');
  const auto bytes = std::as_writable_bytes(std::span(text));
  // The next page may not be mapped.
  const size_t in_this_page = PATH_MAX - address % PATH_MAX;
  read_memory(pid, Remote{address}, bytes.first(in_this_page));
  if (text.find('\0') >= in_this_page) read_memory(pid, Remote{address + in_this_page}, bytes.subspan(in_this_page));
  text.resize(std::min(text.find('\0'), text.size()));
  return std::ranges::any_of(text, [](unsigned char letter) { return letter < ' '; }) ? "" : text;
}

}  // namespace

int NameTally::add(const std::string& name) {
  const auto is_a_letter = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  if (name.starts_with('-') || std::ranges::none_of(name, is_a_letter) ||
      model::is_one_of(name, {"test", "true", "false"}))
    return 0;
  const int times = ++times_[name];
  int rival = 0;
  for (const auto& [other, count] : times_) rival = other == name ? rival : std::max(rival, count);
  return times - rival;
}

// A call leaves its arguments in their registers, so just after one has failed, they still point to the path.
std::optional<std::string> find_missing_file(model::Pid pid, model::Pid tid, sys::Instant deadline) {
  constexpr int most_samples = 1000;
  // The cache is weak evidence, since `run` itself looks for a file under each word of the command.
  constexpr int lead_if_cached = 4;
  constexpr int enough_if_all_agree = 10;
  // Such a loop is in the kernel for much of its time, and then the samples are worth their cost.
  constexpr sys::Seconds least_in_kernel{0.1};
  if (read_stat(pid, tid).value_or(Stat{}).in_kernel < least_in_kernel) return std::nullopt;
  stack::Sampler sampler(tid, false);
  const std::string folder = sys::read_link(proc_path(pid, "cwd")).value_or("");
  NameTally tally;
  for (int count = 0; sampler && count < most_samples && sys::now() < deadline; ++count) {
    const auto sample = sampler.take(deadline);
    if (!sample) break;
    const auto& registers = sample->registers.general;
    if (registers[0] != static_cast<uint64_t>(-ENOENT)) continue;
    std::string name;
    for (const size_t argument : stack::processor().path_arguments) {
      if (name.empty()) name = text_at(pid, registers[argument].value_or(0));
    }
    if (name.empty()) continue;
    const std::string path = name.starts_with("/") ? name : folder + "/" + name.substr(name.starts_with("./") ? 2 : 0);
    const int lead = tally.add(name);
    if (lead >= lead_if_cached && is_cached_as_missing(path)) return path;
    // It may have been asked of another folder.
    if (lead >= enough_if_all_agree && tally.is_unanimous() && !cached_facts(path)) return path;
  }
  return std::nullopt;
}

}  // namespace hangdog::probe
