// Reads what libhangdog.so notes in one process. That memory belongs to the job, so nothing in it is trusted.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "model/domain.hpp"

namespace hangdog::recorder {
struct Record;
}

namespace hangdog::probe {

// By communicator and return address, the ranks to which the last send was made from there.
using LastSends = std::map<std::pair<uint64_t, uint64_t>, model::RankSet>;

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
  LastSends last_sends() const;

 private:
  explicit Recorder(const recorder::Record* record) : record_(record) {}

  const recorder::Record* record_;
};

}  // namespace hangdog::probe
