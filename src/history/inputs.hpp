// Tells whether two runs had the same program and input, by digests of the files that lay before them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hangdog::history {

// From the digest of each file's name to that of its state.
using Inputs = std::map<uint32_t, uint32_t>;

uint32_t digest_of(const std::vector<std::string>& words);

// The files that `command` names, its program, and those in and just beneath the working folder, but for any in
// `passed_over`. It can block.
Inputs survey_files(const std::vector<std::string>& command, const std::string& standard_input,
                    const std::string& passed_over);

std::string to_text(const Inputs& inputs);
// Nothing if it is damaged.
std::optional<Inputs> inputs_in(std::string_view text);

// What a run has left as it was. The rest is its output.
Inputs unchanged_between(const Inputs& before, const Inputs& after);

// Old output comes and goes, so a file that is missing counts only in another folder.
bool are_unchanged(const Inputs& then, const Inputs& now, bool in_the_same_folder);

}  // namespace hangdog::history
