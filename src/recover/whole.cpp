#include "recover/whole.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <tuple>

#include "model/text.hpp"
#include "sys/file.hpp"

namespace hangdog::recover {
namespace {

uint64_t little_endian(std::string_view bytes) {
  uint64_t number = 0;
  for (size_t at = bytes.size(); at-- > 0;) number = number << 8 | static_cast<unsigned char>(bytes[at]);
  return number;
}

struct stat status_of(const std::string& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return status;
}

Wholeness whole_if(bool condition) { return condition ? Wholeness::whole : Wholeness::cut_short; }

// The superblock holds the address of the file's end and, from version 3, whether a writer has it open.
Wholeness hdf5_wholeness(const std::string& path) {
  constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";
  const std::string block = bytes_at(path, 0, 64);
  if (!signature.starts_with(block.substr(0, signature.size()))) {
    return block.find_first_not_of('\0') == std::string::npos ? Wholeness::cut_short : Wholeness::foreign;
  }
  if (block.size() < 64) return Wholeness::cut_short;
  const auto version = static_cast<unsigned char>(block[8]);
  const size_t width = static_cast<unsigned char>(block[version < 2 ? 13 : 9]);
  if (width > 8 || (version >= 3 && (block[11] & 1) != 0)) return Wholeness::cut_short;
  const size_t addresses = version == 0 ? 24 : version == 1 ? 28 : 12;
  // The address is written last, so until then it is too small.
  return whole_if(little_endian(block.substr(addresses + 2 * width, width)) ==
                  static_cast<uint64_t>(status_of(path).st_size));
}

// NAMD writes the cell, the coordinates and the velocities in that order. Times out of order mean two different steps.
Wholeness namd_wholeness(const std::string& path) {
  const size_t at = path.rfind(".coor");
  if (at == std::string::npos || !model::is_one_of(path.substr(at), {".coor", ".coor.old"})) return Wholeness::foreign;
  const std::string cell = std::string(path).replace(at, 5, ".xsc");
  const std::string velocities = std::string(path).replace(at, 5, ".vel");
  const uint64_t size = 4 + 24 * little_endian(bytes_at(path, 0, 4));
  const auto has_size = [&](const std::string& file) { return static_cast<uint64_t>(status_of(file).st_size) == size; };
  const auto time_of = [](const std::string& file) {
    const timespec time = status_of(file).st_mtim;
    return std::pair(time.tv_sec, time.tv_nsec);
  };
  const std::string text = bytes_at(cell, 0, 4096);
  const bool has_row = text.ends_with('\n') && !model::split(model::trim(text), '\n').back().starts_with('#');
  return whole_if(size > 4 && has_size(path) && has_size(velocities) && has_row && time_of(cell) <= time_of(path) &&
                  time_of(path) <= time_of(velocities));
}

constexpr std::string_view zip_start = "PK\x03\x04";

// The last record says where the list of members lies, which is right before it. The mark alone could be a member's
// data.
bool ends_a_zip(const std::string& path, uint64_t record_at) {
  constexpr uint64_t locator_size = 20;
  const std::string record = bytes_at(path, record_at, 20);
  if (record.size() < 20) return false;
  uint64_t list_size = little_endian(record.substr(12, 4));
  uint64_t list_at = little_endian(record.substr(16, 4));
  const std::string locator = record_at < locator_size ? "" : bytes_at(path, record_at - locator_size, locator_size);
  if (locator.size() == locator_size && locator.starts_with("PK\x06\x07")) {
    const uint64_t wide_at = little_endian(locator.substr(8, 8));
    const std::string wide = wide_at < record_at ? bytes_at(path, wide_at, 56) : "";
    if (wide.size() < 56 || !wide.starts_with("PK\x06\x06") ||
        wide_at + 12 + little_endian(wide.substr(4, 8)) + locator_size != record_at)
      return false;
    list_size = little_endian(wide.substr(40, 8));
    list_at = little_endian(wide.substr(48, 8));
    record_at = wide_at;
  }
  return list_at < record_at && list_size == record_at - list_at && bytes_at(path, list_at, 4) == "PK\x01\x02";
}

Wholeness zip_wholeness(const std::string& path) {
  constexpr size_t record_size = 22;
  constexpr size_t longest_comment = 65535;
  const std::string start = bytes_at(path, 0, zip_start.size());
  // torch.save wrote a bare pickle before 1.6, and still does on request.
  if (start == "\x80\x02\x8a\x0a") return Wholeness::unknown;
  if (!zip_start.starts_with(start)) return Wholeness::foreign;
  const auto size = static_cast<uint64_t>(status_of(path).st_size);
  const uint64_t tail_at = size - std::min<uint64_t>(size, record_size + longest_comment);
  const std::string tail = bytes_at(path, tail_at, size - tail_at);
  for (size_t at = 0; (at = tail.find("PK\x05\x06", at)) != std::string::npos && at + record_size <= tail.size();
       ++at) {
    if (at + record_size + little_endian(tail.substr(at + 20, 2)) == tail.size() && ends_a_zip(path, tail_at + at))
      return Wholeness::whole;
  }
  return Wholeness::cut_short;
}

bool is_zip(const std::string& path) { return bytes_at(path, 0, zip_start.size()) == zip_start; }

// Nothing shows that a folder has all of its files, but one of them may show that it has not.
Wholeness folder_wholeness(const std::string& path) {
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    if (is_zip(entry->path()) && zip_wholeness(entry->path()) == Wholeness::cut_short) return Wholeness::cut_short;
  }
  return Wholeness::unknown;
}

// pw.x writes the positions after each step, and the charge density in the middle of the next.
Wholeness espresso_wholeness(const std::string& path) {
  const std::string state = path + "/data-file-schema.xml";
  const std::string density = path + "/charge-density";
  const bool has_density =
      status_of(density + ".dat").st_size > 0 || hdf5_wholeness(density + ".hdf5") == Wholeness::whole;
  return whole_if(has_density && model::contains(bytes_at(state, -32, 32), "</qes:espresso>"));
}

std::set<std::string> fields_in(const std::filesystem::path& time) {
  std::set<std::string> fields;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(time, error), end; !error && entry != end;
       entry.increment(error)) {
    // Only the solver's own files end with its line of stars.
    const bool is_foreign = model::contains(entry->path().lexically_relative(time).native(), "uniform/") &&
                            entry->path().filename() != "time";
    if (entry->is_regular_file(error) && !is_foreign) fields.insert(entry->path().lexically_relative(time));
  }
  return fields;
}

// The time's own file comes first, so each processor must have the fields that it had at the time before.
Wholeness openfoam_wholeness(const std::filesystem::path& path) {
  const auto is_written_time = [](const std::filesystem::path& time) {
    return status_of(time / "uniform/time").st_nlink > 0 || status_of(time / "uniform/time.gz").st_nlink > 0;
  };
  const auto now = model::to_number<double>(path.filename().native());
  if (!now || *now == 0) return Wholeness::foreign;
  std::optional<std::pair<double, std::string>> before;
  for (const std::string& name : sys::list_folder(path.parent_path())) {
    const auto time = model::to_number<double>(name);
    if (time && *time < *now && is_written_time(path.parent_path() / name))
      before = std::max(before, std::optional(std::pair(*time, name)));
  }
  std::vector<std::filesystem::path> processors{path.parent_path()};
  if (path.parent_path().filename() == "processor0") {
    const std::filesystem::path top = path.parent_path().parent_path();
    for (size_t next = 1; S_ISDIR(status_of(top / ("processor" + std::to_string(next))).st_mode); ++next)
      processors.push_back(top / ("processor" + std::to_string(next)));
  }
  const auto is_at_the_top = [](const std::string& field) { return !model::contains(field, "/"); };
  for (const std::filesystem::path& processor : processors) {
    const std::filesystem::path time = processor / path.filename();
    const std::set<std::string> fields = fields_in(time);
    const auto is_missing = [&](const std::string& field) { return is_at_the_top(field) && !fields.contains(field); };
    const auto is_cut = [&](const std::string& field) {
      // Collated and compressed files have no such line.
      const bool has_no_mark = field.ends_with(".gz") || processor.filename().native().starts_with("processors");
      return has_no_mark ? status_of(time / field).st_size == 0
                         : !model::contains(bytes_at(time / field, -16, 16), "**** //");
    };
    if (!is_written_time(time) || std::ranges::none_of(fields, is_at_the_top) || std::ranges::any_of(fields, is_cut) ||
        std::ranges::any_of(fields_in(before ? processor / before->second : path), is_missing))
      return Wholeness::cut_short;
  }
  return Wholeness::whole;
}

}  // namespace

std::string bytes_at(const std::string& path, int64_t offset, size_t length) {
  if (!S_ISREG(status_of(path).st_mode)) return "";
  const sys::Fd file = sys::open_to_read(path);
  if (!file || lseek(file.get(), offset, offset < 0 ? SEEK_END : SEEK_SET) < 0) return "";
  return sys::read_all(file.get(), length).value_or("");
}

Wholeness wholeness_of(const std::string& path, const Shape& shape) {
  if (!shape.starts_with.starts_with(bytes_at(path, 0, shape.starts_with.size()))) return Wholeness::foreign;
  if (!shape.ends_with.empty()) {
    const auto length = static_cast<int64_t>(shape.ends_with.size());
    const bool has_room = status_of(path).st_size >= length + static_cast<int64_t>(shape.starts_with.size());
    if (!has_room || bytes_at(path, -length, length) != shape.ends_with) return Wholeness::cut_short;
  }
  switch (shape.format) {
    case Format::hdf5:
      return hdf5_wholeness(path);
    case Format::namd:
      return namd_wholeness(path);
    case Format::espresso:
      return espresso_wholeness(path);
    case Format::openfoam:
      return openfoam_wholeness(path);
    case Format::zip:
    case Format::plain:
      break;
  }
  if (shape.format == Format::plain && !shape.ends_with.empty()) return Wholeness::whole;
  if (S_ISDIR(status_of(path).st_mode)) return folder_wholeness(path);
  return shape.format == Format::zip || is_zip(path) ? zip_wholeness(path) : Wholeness::unknown;
}

}  // namespace hangdog::recover
