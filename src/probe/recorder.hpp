// Reads what libhangdog.so notes in one process. That memory belongs to the job, so nothing in it is trusted.
#pragma once

#include <memory>
#include <optional>

#include "model/domain.hpp"

namespace hangdog::recorder {
struct Record;
}

namespace hangdog::probe {

class Recorder {
 public:
  // Finds the record among the process's descriptors; null if it has none (yet). It stays readable after the process
  // has ended.
  static std::unique_ptr<Recorder> open(model::Pid pid);
  Recorder(const Recorder&) = delete;
  ~Recorder();

  // A few memory reads and no system call. Both are empty if the record is damaged or the MPI is unknown.
  std::optional<model::RankPulse> pulse() const;
  std::optional<model::RankRecord> state() const;

 private:
  explicit Recorder(const recorder::Record* record) : record_(record) {}

  const recorder::Record* record_;
};

}  // namespace hangdog::probe
