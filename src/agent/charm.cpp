#include "agent/charm.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include "model/text.hpp"
#include "probe/proc.hpp"
#include "symbols/elf_file.hpp"
#include "symbols/names.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

using probe::Remote;

// In Charm++ 8 without SMP, the lists for conditions are 512 of libstdc++'s deques with a flag each, and the timers are
// a vector. In both, a callback's entry holds a pointer to its function.
constexpr size_t condition_lists = 512;
struct CallbackList {
  uint64_t map, map_size;
  uint64_t begin, begin_block, begin_block_end, begin_node;
  uint64_t end, end_block, end_block_end, end_node;
  uint64_t flag;
};
constexpr uint64_t most_bytes_in_a_list = 64 << 10;

bool is_the_schedulers_own(std::string_view name) {
  return model::is_one_of(name, {"CcdCallBacksReset", "CmiNotifyBeginIdle", "CmiNotifyStillIdle", "CmiStdoutFlush",
                                 "CommunicationPeriodic", "CkArray::staticSpringCleaning", "usageStart", "usageStop"});
}

// False if that is no list.
bool add_words(model::Pid pid, uint64_t begin, uint64_t end, std::set<uint64_t>& words) {
  if (end < begin || end - begin > most_bytes_in_a_list) return false;
  std::vector<uint64_t> list((end - begin) / sizeof(uint64_t));
  const auto bytes = std::as_writable_bytes(std::span(list));
  if (!list.empty() && probe::read_memory(pid, Remote{begin}, bytes) != bytes.size()) return false;
  words.insert(list.begin(), list.end());
  return true;
}

std::optional<std::set<uint64_t>> words_of_callbacks(model::Pid pid, const symbols::ElfFile& file, uint64_t start) {
  const auto conditions = file.find("_ZL10Cpv_conds_", start);
  const auto timers = file.find("_ZL13Cpv_ccd_heap_", start);
  std::vector<CallbackList> lists(condition_lists);
  const auto bytes = std::as_writable_bytes(std::span(lists));
  if (!conditions || !timers || conditions->size != bytes.size() ||
      probe::read_memory(pid, Remote{conditions->address}, bytes) != bytes.size())
    return std::nullopt;
  const auto heap = probe::read_value<std::array<uint64_t, 2>>(pid, Remote{timers->address});
  std::set<uint64_t> words;
  const auto add_list = [&](const CallbackList& list) {
    return list.begin_node == list.end_node && add_words(pid, list.begin, list.end, words);
  };
  if (!heap || !add_words(pid, (*heap)[0], (*heap)[1], words) || !std::ranges::all_of(lists, add_list))
    return std::nullopt;
  return words;
}

// Going through a program's symbols takes a while, and all ranks run the same.
bool is_known_to_lack_it(const probe::Mapping& program, bool now_known = false) {
  static std::mutex mutex;
  static std::set<std::pair<uint64_t, uint64_t>> files;
  const std::lock_guard lock(mutex);
  if (now_known) files.emplace(program.device, program.inode);
  return files.contains({program.device, program.inode});
}

}  // namespace

std::optional<std::vector<std::string>> read_charm_callbacks(model::Pid pid, const probe::MemoryMap& map) {
  const std::vector<std::string> unread{""};
  const auto is_its_library = [](const probe::Mapping& mapping) {
    return model::starts_with_any(model::base_name(mapping.path), {"libconverse", "libconv-core", "libcharm."});
  };
  if (std::ranges::any_of(map, is_its_library)) return unread;
  const std::string handle = probe::proc_path(pid, "exe");
  const auto program = std::ranges::find(map, sys::read_link(handle).value_or(""), &probe::Mapping::path);
  if (program == map.end()) return unread;
  if (is_known_to_lack_it(*program)) return std::nullopt;
  const auto file = symbols::ElfFile::open(handle);
  if (!file) return unread;
  const uint64_t start = value_of(program->start);
  const auto runner = file->find("CcdCallBacks", start);
  if (!runner) {
    is_known_to_lack_it(*program, true);
    return std::nullopt;
  }
  const auto words = words_of_callbacks(pid, *file, start);
  if (!words) return unread;

  std::vector<std::string> names;
  std::vector<uint64_t> in_the_program;
  for (const uint64_t word : *words) {
    const probe::Mapping* mapping = probe::mapping_at(map, Remote{word});
    if (mapping == nullptr || !mapping->executable) continue;
    if (mapping->path == program->path) {
      in_the_program.push_back(word - file->shift_by(start));
    } else {
      names.emplace_back(model::base_name(mapping->path));
    }
  }
  for (const std::string& symbol : file->symbols_at(in_the_program)) {
    std::string name = symbols::readable_name(symbol);
    if (!is_the_schedulers_own(name)) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace hangdog::agent
