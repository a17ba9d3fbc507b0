#include "probe/file_locks.hpp"

#include <gtest/gtest.h>

namespace hangdog::probe {
namespace {

std::optional<model::Pid> holder_for(const LockWaiter& waiter, uint64_t file, std::string_view locks) {
  const auto lock = lock_listed_for(waiter, file, locks);
  return lock ? std::optional(lock->holder) : std::nullopt;
}

TEST(FileLocks, TheThreadsOfOneProcessAreToldApartByTheirRanges) {
  const std::string locks =
      "1: POSIX  ADVISORY  WRITE 700 00:2f:5531 0 9\n"
      "1: -> POSIX  ADVISORY  WRITE 800 00:2f:5531 0 9\n"
      "2: POSIX  ADVISORY  WRITE 701 00:2f:5531 10 19\n"
      "2: -> POSIX  ADVISORY  WRITE 800 00:2f:5531 12 19\n";
  EXPECT_EQ(holder_for({800, 0}, 5531, locks), 700);
  EXPECT_EQ(holder_for({800, 12}, 5531, locks), 701);
  EXPECT_EQ(holder_for({800}, 5531, locks), std::nullopt);
}

TEST(FileLocks, AHolderIsKnownOnlyFromTheWaitersOwnLine) {
  const std::string locks =
      "1: POSIX  ADVISORY  WRITE 700 00:2f:5531 0 9\n"
      "2: POSIX  ADVISORY  WRITE 701 00:2f:5531 10 19\n"
      "2: -> POSIX  ADVISORY  WRITE 800 00:2f:5531 10 19\n"
      "2:  -> POSIX  ADVISORY  WRITE 801 00:2f:5531 10 19\n"
      "3: OFDLCK ADVISORY  WRITE -1 00:2f:77 0 EOF\n"
      "3: -> OFDLCK ADVISORY  WRITE -1 00:2f:77 0 EOF\n";
  EXPECT_EQ(holder_for({800}, 5531, locks), 701);
  EXPECT_EQ(holder_for({801}, 5531, locks), 701);
  EXPECT_EQ(holder_for({no_process}, 77, locks), no_process);
  // On Lustre or NFS, one that waits for another node's lock is not listed, while this node's other ranges are.
  EXPECT_EQ(holder_for({802}, 5531, locks), std::nullopt);
  EXPECT_EQ(holder_for({800}, 77, locks), std::nullopt);
}

}  // namespace
}  // namespace hangdog::probe
