// Lists of hosts as Slurm writes them: "n[01-03,7],gpu[1-2]-ib".
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hangdog::model {

inline constexpr size_t most_hosts = 1 << 18;

// In the list's own order, repeats included. Nothing if it is malformed or has more than `most_hosts`.
std::optional<std::vector<std::string>> expand_hosts(std::string_view list);

// Sorted by name and number, without repeats.
std::vector<std::string> sorted_hosts(std::vector<std::string> hosts);
// The same, as one short list.
std::string compress_hosts(std::vector<std::string> hosts);
// "node n2" or "nodes n[1,3]", short enough for a sentence.
std::string named_hosts(const std::vector<std::string>& hosts);

}  // namespace hangdog::model
