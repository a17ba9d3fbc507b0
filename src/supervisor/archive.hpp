// The report folder. All access to it is in a child process, since it may be on the very mount that has died.
#pragma once

#include <string>

#include "model/stored.hpp"

namespace hangdog::supervisor {

inline constexpr const char* evidence_file = "evidence.json";

class Archive {
 public:
  explicit Archive(std::string folder) : folder_(std::move(folder)) {}

  // Makes nothing. Throws std::runtime_error if the folder could not be written to.
  void check() const;
  // Unless it `revises` the last, what is there moves to earlier/N first. If the folder fails, it says so and turns to
  // one in /tmp. Returns the folder; empty if none would do.
  std::string save(const model::Saved& saved, bool revises);

 private:
  std::string folder_;
  bool saved_before_ = false;
};

}  // namespace hangdog::supervisor
