// One thing that the judge has found, as values: who, which wait, which file, which figures. report/ has the words.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/duration.hpp"
#include "model/id_set.hpp"
#include "model/stack.hpp"

namespace hangdog::model {

// Ranks, or else other processes.
struct Who {
  RankSet ranks;
  std::vector<Pid> pids;
  std::vector<std::string> programs;  // the first few
  std::vector<std::string> hosts;     // where they matter, in a job that has several
  Pid thread = 0;                     // if one among several is meant
  bool main_thread = false;
  HANGDOG_FIELDS(ranks, pids, programs, hosts, thread, main_thread)

  size_t size() const { return pids.empty() ? ranks.size() : pids.size(); }
};

struct Hosts {
  std::vector<std::string> names;
  HANGDOG_FIELDS(names)
};

struct Bytes {
  uint64_t count = 0;
  HANGDOG_FIELDS(count)
};

struct Share {
  double of_one = 0;
  HANGDOG_FIELDS(of_one)
};

struct Observation;
using Observations = std::vector<Observation>;

// Stored by their place in this list, so new ones go at the end.
using Value = std::variant<std::monostate, bool, int64_t, double, std::string, Seconds, Bytes, Share, IdSet, Hosts, Who,
                           Place, std::vector<std::string>, Observations>;

struct Field;

struct Observation {
  std::string kind;  // "stopped-by-signal"
  std::vector<Field> fields;
  HANGDOG_FIELDS(kind, fields)

  // std::monostate if it has none of that name.
  const Value& operator[](std::string_view name) const;
};

struct Field {
  Field() = default;
  template <typename T>
  Field(const char* name, T given) : name(name) {
    set(std::move(given));
  }

  std::string name;
  Value value;
  HANGDOG_FIELDS(name, value)

 private:
  template <typename T>
  void set(std::optional<T> given) {
    if (given) set(std::move(*given));
  }
  template <typename T>
  void set(T given) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      value = static_cast<int64_t>(given);
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      value = std::string(std::move(given));
    } else if constexpr (std::is_same_v<T, Observation>) {
      value = Observations{std::move(given)};
    } else {
      value = std::move(given);
    }
  }
};

// For a field that has a meaning only sometimes.
template <typename T>
std::optional<T> only_if(bool condition, T value) {
  return condition ? std::optional(std::move(value)) : std::nullopt;
}

// Null if there is none of that kind.
const Observation* find_kind(const Observations& observations, std::string_view kind);

}  // namespace hangdog::model
