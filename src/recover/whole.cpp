#include "recover/whole.hpp"

#include <sys/stat.h>

#include <algorithm>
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
    case Format::plain:
      break;
  }
  return shape.ends_with.empty() ? Wholeness::unknown : Wholeness::whole;
}

}  // namespace hangdog::recover
