// Takes digests of a job's program and files. It reads no file that may be on tape.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/fields.hpp"

namespace hangdog::history {

// From the digest of each file's name to that of its state.
using Inputs = std::map<uint32_t, uint32_t>;

struct Survey {
  Inputs files;       // the program, the files that the command names, and those in and just beneath the working folder
  Inputs in_folders;  // all that lies in the folders that the command names
  HANGDOG_FIELDS(files, in_folders)
};

uint32_t digest_of(const std::vector<std::string>& words);

// `our_own` are hangdog's folders. It can block. Throws std::runtime_error if the command names more files than can be
// compared.
Survey survey_files(const std::vector<std::string>& command, const std::string& standard_input,
                    const std::vector<std::string>& our_own);

}  // namespace hangdog::history
