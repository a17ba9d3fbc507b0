#include "history/store.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <random>

#include "model/text.hpp"
#include "sys/file.hpp"
#include "sys/home.hpp"

namespace hangdog::history {
namespace {

constexpr std::string_view record_suffix = ".run";
constexpr size_t largest_record_file = size_t{1} << 30;

// A file that is still being written has six random characters after the suffix.
bool is_draft(std::string_view name) {
  return name.size() > 7 && name[name.size() - 7] == '.' && name.substr(0, name.size() - 7).ends_with(record_suffix);
}

}  // namespace

std::string default_folder() { return sys::hangdog_home() + "/history"; }

void add_file(const std::string& folder, int64_t newest, std::string_view text) {
  sys::make_folder(folder);
  std::random_device random;
  sys::write_file(fmt::format("{}/{}-{:08x}{:08x}{}", folder, newest, random(), random(), record_suffix), text);
}

void save(const Record& record) { add_file(default_folder(), record.ended, to_text(record)); }

Loaded load(const std::string& folder, int64_t since, const std::function<void(const Record&)>& visit) {
  Loaded loaded;
  const sys::Fd directory(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory && errno != ENOENT) sys::fail(folder);
  std::vector<std::string> names = sys::list_folder(folder);
  std::sort(names.begin(), names.end());
  for (const std::string& name : names) {
    if (is_draft(name) || name.starts_with('.')) continue;
    if (model::to_number<int64_t>(std::string_view(name).substr(0, name.find('-'))).value_or(since) < since) {
      ++loaded.expired_files;
      continue;
    }
    try {
      const sys::Fd file(openat(directory.get(), name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
      const auto text = file ? sys::read_all(file.get(), largest_record_file) : std::nullopt;
      if (!text) sys::fail("it cannot be read");
      parse_records(*text, [&](const Record& record) {
        if (record.ended >= since) visit(record);
      });
    } catch (const std::runtime_error& error) {
      loaded.skipped.push_back(fmt::format("{}/{}: {}", folder, name, error.what()));
    }
  }
  return loaded;
}

}  // namespace hangdog::history
