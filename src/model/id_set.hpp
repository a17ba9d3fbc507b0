// A set of whole numbers held as ranges: ranks, tasks, CPUs.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/fields.hpp"

namespace hangdog::model {

// A rank in MPI_COMM_WORLD. Ranks within other communicators never leave the probe.
using Rank = int32_t;

class IdSet {
 public:
  using Range = std::pair<int32_t, int32_t>;  // first and last

  IdSet() = default;
  IdSet(std::initializer_list<int32_t> ids);
  static IdSet of(std::vector<int32_t> ids);
  // Reads "0-5,8".
  static std::optional<IdSet> parse(std::string_view text);

  // Constant time when ids arrive in rising order; otherwise prefer of().
  void add(int32_t id) { add(id, id); }
  void add(int32_t first, int32_t last);
  void add(const IdSet& other);
  IdSet without(const IdSet& other) const;

  bool contains(int32_t id) const;
  bool empty() const { return ranges.empty(); }
  size_t size() const;
  int32_t front() const { return ranges.front().first; }
  std::vector<int32_t> ids() const;
  // "0-5,8"; ends in ",..." after `most_ranges`.
  std::string text(size_t most_ranges = SIZE_MAX) const;
  // "rank 3" or "ranks 0-5", short enough for a sentence.
  std::string named(std::string_view noun = "rank") const;

  bool operator==(const IdSet&) const = default;

  std::vector<Range> ranges;  // rising, neither overlapping nor touching
  HANGDOG_FIELDS(ranges)
};

using RankSet = IdSet;

}  // namespace hangdog::model
