#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>
#include <random>

#include "probe/recorder.hpp"
#include "recorder/calls.hpp"
#include "recorder/layout.hpp"
#include "sys/fd.hpp"

namespace hangdog::recorder {
namespace {

// The record of rank 2 of 8, which waits in MPI_Recv on a communicator of the ranks 6, 4, 2 and 0.
class Reader : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(ftruncate(fd.get(), sizeof(Record)), 0);
    record = static_cast<Record*>(mmap(nullptr, sizeof(Record), PROT_READ | PROT_WRITE, MAP_SHARED, fd.get(), 0));
    fill();
  }
  void TearDown() override { munmap(record, sizeof(Record)); }

  void fill() {
    constexpr CommRef ref = 1 << 16;
    std::memset(record, 0, sizeof(Record));
    record->header = {.magic = record_magic,
                      .phase = Phase::running,
                      .rank = 2,
                      .size = 8,
                      .threads = 1,
                      .requests = 1,
                      .used_channel_blocks = 1};
    record->runs[0] = {6, -2, 4};
    record->comms[0] = {.id = 5, .ref = ref, .rank = 2, .local = {0, 1}, .collectives = 1};
    record->comms[0].recent[1] = {id_MPI_Bcast_c, 1, 80};
    record->threads[0] = {.completed = 3, .tid = 100, .call = id_MPI_Recv, .activity = Activity::blocked};
    record->threads[0].ops[1] = {OpKind::receive, ref, 0, 7};
    record->requests[0] = {.op = {OpKind::send, ref, 3, 1}, .active = 1};
    record->channels[0] = {ref, 3, {1, 1, 1}};
  }

  std::unique_ptr<probe::Recorder> open() {
    fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK);
    return probe::Recorder::open(getpid());
  }

  sys::Fd fd{memfd_create(record_name, MFD_ALLOW_SEALING)};
  Record* record = nullptr;
};

TEST_F(Reader, GivesWorldRanks) {
  const auto state = open()->state().value_or(model::RankRecord{});
  EXPECT_TRUE(state.pulse.blocked);
  EXPECT_EQ(state.pulse.completed, 3);
  ASSERT_EQ(state.ops.size(), 2);
  EXPECT_EQ(state.ops[0].peer, 0);
  EXPECT_EQ(state.ops[0].waiter, 0);
  EXPECT_EQ(state.ops[1].peer, 6);
  EXPECT_EQ(state.ops[1].waiter, 100);
  ASSERT_EQ(state.comms.size(), 1);
  EXPECT_EQ(state.comms[0].channels.at(0).peer, 0);
  EXPECT_EQ(state.comms[0].recent->at(0).call, "MPI_Bcast");
  EXPECT_EQ(state.comms[0].recent->at(0).root, 4);
}

TEST_F(Reader, AllocatesNoChannelsThatTheRankHasNotTouched) {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t first = (offsetof(Record, channels) / page + 4) * page;
  ASSERT_EQ(fallocate(fd.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, first, sizeof(Record) - first), 0);
  const auto allocated = [&] {
    struct stat facts {};
    fstat(fd.get(), &facts);
    return facts.st_blocks;
  };
  const auto before = allocated();
  EXPECT_TRUE(open()->state());
  EXPECT_EQ(allocated(), before);
}

TEST_F(Reader, RefusesARecordThatCouldShrink) { EXPECT_FALSE(probe::Recorder::open(getpid())); }

TEST_F(Reader, GivesNothingForAnUnknownMpiOrAnotherLayout) {
  const auto reader = open();
  record->header.phase = Phase::unknown_mpi;
  EXPECT_FALSE(reader->pulse());
  record->header.phase = Phase::running;
  ++record->header.magic;
  EXPECT_FALSE(reader->state());
}

void expect_ranks_within_the_world(const model::RankRecord& state) {
  const auto within = [&](int64_t rank) { return rank >= 0 && rank < state.pulse.size; };
  for (const auto& op : state.ops) EXPECT_TRUE(op.peer == model::any_value || within(op.peer));
  for (const auto& comm : state.comms) {
    for (const auto& run : *comm.members) EXPECT_TRUE(within(run.first + int64_t{run.stride} * (run.count - 1)));
    for (const auto& channel : comm.channels) EXPECT_TRUE(within(channel.peer));
  }
}

TEST_F(Reader, SurvivesScribbling) {
  const auto reader = open();
  std::mt19937 random(1);
  const auto scribble = [&](void* start, size_t size, size_t times) {
    while (times--) static_cast<uint8_t*>(start)[random() % size] = random() % 2 ? random() : 0xff;
  };
  int readable = 0;
  for (int round = 0; round < 1500; ++round) {
    fill();
    scribble(&record->header, sizeof(Header), random() % 2);
    scribble(record->threads, sizeof(Thread), random() % 8);
    scribble(record->comms, sizeof(Comm), random() % 8);
    scribble(record->runs, sizeof record->runs[0], random() % 2);
    scribble(record->near_requests, sizeof(Request), random() % 16);
    scribble(record->requests, sizeof(Request), random() % 4);
    scribble(record->channels, sizeof(Channel), random() % 4);
    if (round % 100 == 0) scribble(record->library, sizeof(Record) - offsetof(Record, library), sizeof(Record));
    if (const auto state = reader->state()) {
      ++readable;
      expect_ranks_within_the_world(*state);
    }
  }
  EXPECT_GT(readable, 750);
}

}  // namespace
}  // namespace hangdog::recorder
