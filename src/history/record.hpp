// What is remembered of one run, and its form in a file.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/verdict.hpp"

namespace hangdog::history {

enum class Outcome {
  finished,
  error,      // the program gave up by itself, or outgrew its memory
  cancelled,  // by a user or the scheduler, so it says nothing about its nodes
  hung,
  crashed,
  timed_out,
  node_failed,
};

std::string_view name_of(Outcome outcome);
bool is_failure(Outcome outcome);

// What a healthy run tells of later ones of the same job.
struct Lesson {
  uint32_t job = 0;  // digests: see survey.hpp
  uint32_t folder = 0;
  std::string inputs;
  model::Seconds longest_silence{};
  std::string folder_inputs;   // in the folders that its command names: the files that it found,
  std::string folder_outputs;  // and those that it wrote
  bool operator==(const Lesson&) const = default;
};

struct Record {
  std::string job;    // the scheduler's id; empty without a scheduler
  int64_t ended = 0;  // seconds since 1970
  std::vector<std::string> hosts;
  Outcome outcome = Outcome::finished;
  std::optional<model::Cause> cause;
  bool proven = false;
  std::vector<std::string> culprits;  // hosts
  std::string program;
  std::string mpi_library;
  bool imported = false;
  std::string array_task;  // "33_2"; empty for any other job
  std::optional<Lesson> lesson;

  bool operator==(const Record&) const = default;
};

// Writes a new file under HANGDOG_HOME/history. Can block on a dead mount. Throws std::runtime_error.
void save(const Record& record);

std::string to_text(const Record& record);
// Visits each record of a file's text. Throws std::runtime_error, saying what is wrong, at the first bad one.
void parse_records(std::string_view text, const std::function<void(const Record&)>& visit);

}  // namespace hangdog::history
