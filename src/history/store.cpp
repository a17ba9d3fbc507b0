#include "history/store.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <future>
#include <random>
#include <span>

#include "model/text.hpp"
#include "sys/file.hpp"
#include "sys/home.hpp"

namespace hangdog::history {
namespace {

constexpr std::string_view record_suffix = ".run";
constexpr size_t largest_record_file = size_t{1} << 30;
constexpr size_t readers = 4;
constexpr size_t files_a_batch = 500;

// A file that is still being written has six random characters after the suffix.
bool is_draft(std::string_view name) {
  return name.size() > 7 && name[name.size() - 7] == '.' && name.substr(0, name.size() - 7).ends_with(record_suffix);
}

struct Contents {
  std::string text;
  int error = 0;
};

std::vector<Contents> read_batch(int directory, std::span<const std::string> names) {
  std::vector<Contents> batch;
  for (const std::string& name : names) {
    const sys::Fd file(openat(directory, name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    auto text = file ? sys::read_all(file.get(), largest_record_file) : std::nullopt;
    batch.push_back(text ? Contents{std::move(*text)} : Contents{.error = errno});
  }
  return batch;
}

}  // namespace

std::string default_folder() { return sys::hangdog_home() + "/history"; }

void add_file(const std::string& folder, int64_t newest, std::string_view text) {
  sys::make_folder(folder);
  std::random_device random;
  sys::write_file(fmt::format("{}/{}-{:08x}{:08x}{}", folder, newest, random(), random(), record_suffix), text);
}

void save(const Record& record) { add_file(default_folder(), record.ended, to_text(record)); }

std::vector<std::string> load(const std::string& folder, int64_t since,
                              const std::function<void(const Record&)>& visit) {
  std::vector<std::string> skipped;
  const sys::Fd directory(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory && errno != ENOENT) sys::fail(folder);
  std::vector<std::string> names = sys::list_folder(folder);
  std::sort(names.begin(), names.end());
  std::erase_if(names, [&](std::string_view name) {
    return is_draft(name) || name.starts_with('.') ||
           model::to_number<int64_t>(name.substr(0, name.find('-'))).value_or(since) < since;
  });
  // Opening a file is most of the cost, above all on a network file system, so several threads read ahead.
  std::deque<std::future<std::vector<Contents>>> ahead;
  for (size_t asked = 0, at = 0; at < names.size(); ahead.pop_front()) {
    for (; asked < names.size() && ahead.size() < readers; asked += files_a_batch) {
      const auto batch = std::span(names).subspan(asked, std::min(files_a_batch, names.size() - asked));
      ahead.push_back(std::async(read_batch, directory.get(), batch));
    }
    for (const Contents& contents : ahead.front().get()) {
      try {
        if (contents.error != 0) throw std::system_error(contents.error, std::generic_category(), "it cannot be read");
        parse_records(contents.text, [&](const Record& record) {
          if (record.ended >= since) visit(record);
        });
      } catch (const std::runtime_error& error) {
        skipped.push_back(fmt::format("{}/{}: {}", folder, names[at], error.what()));
      }
      ++at;
    }
  }
  return skipped;
}

}  // namespace hangdog::history
