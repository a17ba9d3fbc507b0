// Files and folders. Any of these calls can block on a mount that does not answer: see deadline.hpp.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sys/fd.hpp"

namespace hangdog::sys {

// Invalid, with errno set, on failure.
Fd open_to_read(const std::string& path);

// At most `limit` bytes. Empty, with errno set, on failure.
std::optional<std::string> read_file(const std::string& path, size_t limit = size_t{64} << 20);
std::optional<std::string> read_all(int fd, size_t limit = size_t{64} << 20);
std::optional<std::string> read_link(const std::string& path);
// False if it may have been moved to tape, from where reading would fetch it.
bool is_on_disk(const struct stat& status);
// `path` as seen from any folder. It does not look at the file.
std::string absolute(const std::string& path);
// Names only, in no order; none if it cannot be read.
std::vector<std::string> list_folder(const std::string& path);

bool write_all(int fd, std::string_view bytes);
// Renamed into place. Throws std::system_error.
void write_file(const std::string& path, std::string_view bytes, unsigned mode = 0600);
// The first half of that: the path of a new file beside `path`.
std::string write_draft(const std::string& path, std::string_view bytes);
// With its parents; the last is for the user alone. Throws std::system_error.
void make_folder(const std::string& path);

// Throws std::system_error for errno, reading "`what`: No such file or directory".
[[noreturn]] void fail(const std::string& what);

}  // namespace hangdog::sys
