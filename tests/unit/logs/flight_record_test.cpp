#include <fmt/core.h>

#include <random>

#include "logs/flight_record.hpp"
#include "samples.hpp"

namespace hangdog::logs {
namespace {

using Dumps = std::vector<std::string>;

Dumps real_dumps(const std::string& folder) {
  Dumps dumps;
  for (int rank = 0; rank < 3; ++rank) dumps.push_back(sample(fmt::format("dumps/{}/trace_{}.json", folder, rank)));
  return dumps;
}

// By rank. An empty one is left out.
model::Verdict verdict_of_dumps(const Dumps& dumps, const std::string& log = "") {
  Reading reading;
  for (size_t rank = 0; rank < dumps.size(); ++rank) {
    if (!dumps[rank].empty()) reading.read_text(fmt::format("job77_{}.json", rank), dumps[rank]);
  }
  if (!log.empty()) reading.read_text("log", log);
  return explain(reading).verdict;
}

std::string nccl_entry(int group, int number, bool over, int size = 8, const std::string& name = "all_reduce") {
  return fmt::format(
      R"({{"process_group": ["{}", ""], "collective_seq_id": {}, "profiling_name": "nccl:{}", "input_sizes": [[2, {}]],)"
      R"( "input_dtypes": ["Half"], "state": "{}", "frames": [{{"line": 3}}]}})",
      group, number, name, size, over ? "completed" : "scheduled");
}

std::string nccl_dump(const std::string& entries) {
  return R"({"pg_config": {"0": {"ranks": "[0, 1, 2]"}}, "entries": [)" + entries + "]}";
}

TEST(FlightRecord, ReadsRealDumps) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"healthy", "suspect", "The dumps show no rank waiting or behind."},
      {"behind", "suspect unknown ranks 1", "Rank 1 is behind, and had not enqueued collective 3."},
      {"differs", "suspect collective-mismatch ranks 2",
       "Rank 2 differed from the others in the kind or size of collective 2."},
      {"groups", "suspect unknown ranks 2",
       "Rank 2 is behind, and had not enqueued collective 2 of process group 2, which held up rank 1."},
  };
  for (const auto& [folder, expected, summary] : cases) {
    const model::Verdict verdict = verdict_of_dumps(real_dumps(folder));
    EXPECT_EQ(gist(verdict), expected);
    EXPECT_EQ(verdict.summary, summary);
  }
  EXPECT_EQ(gist(verdict_of_dumps(real_dumps("behind"), sample("real/gloo-timeout.log"))), "hung unknown ranks 1");
}

TEST(FlightRecord, NamesARankWithNoDumpButNotOneWhoseDumpIsBroken) {
  Dumps dumps = real_dumps("healthy");
  const std::string last = std::exchange(dumps[2], "");
  EXPECT_EQ(gist(verdict_of_dumps(dumps)), "suspect unknown ranks 2");
  Reading reading;
  reading.read_text("0", dumps[0]);
  reading.read_text("1", dumps[1]);
  EXPECT_THROW(reading.read_text("2", last.substr(0, 200)), std::runtime_error);
  EXPECT_EQ(gist(explain(reading).verdict), "suspect");
}

TEST(FlightRecord, ComparesLikeWithLike) {
  const std::string waits = nccl_dump(nccl_entry(0, 5, false));
  const std::string idle = nccl_entry(0, 4, true);
  const std::pair<Dumps, const char*> cases[] = {
      {{waits, nccl_dump(nccl_entry(0, 5, false, 9)), waits}, "suspect collective-mismatch ranks 1"},
      {{nccl_dump(nccl_entry(0, 5, true, 8, "broadcast")), waits, waits}, "suspect collective-mismatch ranks 0"},
      {{waits, waits, waits}, "suspect unknown"},
      {{waits, nccl_dump(idle + "," + nccl_entry(1, 7, false)), nccl_dump(idle + "," + nccl_entry(1, 6, true))},
       "suspect unknown ranks 2"},
      {{nccl_dump(nccl_entry(1, 6, true) + "," + nccl_entry(0, 5, false)),
        nccl_dump(idle + "," + nccl_entry(1, 7, false)), waits},
       "suspect collective-mismatch ranks 0-1"},
      // Its record no longer reaches back to the default group.
      {{waits, waits, nccl_dump(nccl_entry(1, 900, true))}, "suspect unknown"},
      {{waits, waits, R"({"pg_status": {"0": {"last_enqueued_collective": 4, "last_completed_collective": 4}}})"},
       "suspect unknown ranks 2"},
  };
  for (const auto& [dumps, expected] : cases) EXPECT_EQ(gist(verdict_of_dumps(dumps)), expected) << dumps[2];
}

TEST(FlightRecord, SaysWhyADumpIsOfNoUse) {
  const std::string good = real_dumps("healthy")[0];
  const std::tuple<const char*, std::string, const char*> cases[] = {
      {"trace_1", "\x80\x02}(Xpg_config", "it is a pickled Flight Recorder dump"},
      {"trace_1", good.substr(0, 300), "it is a Flight Recorder dump that was cut short"},
      {"trace_1", R"({"pg_config" 1})", "it is a Flight Recorder dump whose JSON is broken at byte 14"},
      {"trace_1", nccl_dump("{}"), "it is not laid out as a Flight Recorder dump is: key 'process_group' not found"},
      {"trace_1", R"({"pg_config": {}})", "it is a Flight Recorder dump with nothing recorded"},
      {"trace.json", good, "a Flight Recorder dump does not say whose it is"},
      {"rank0_try2.json", good, "by its name it is a second dump of rank 0"},
      {"trace_2026", good, "its name makes it the dump of rank 2026, but the job had only ranks 0-2"},
  };
  Reading reading;
  reading.read_text("trace_0", good);
  for (const auto& one : cases) {
    EXPECT_THAT([&] { reading.read_text(std::get<0>(one), std::get<1>(one)); },
                testing::ThrowsMessage<std::runtime_error>(testing::StartsWith(std::get<2>(one))));
  }
}

TEST(Fuzz, DamagedDumpsAreExplainedOrRefused) {
  std::mt19937 random(1);
  const char* const values[] = {"null", "-1", "[]", "{}", "\"x\"", "1e99", "18446744073709551615", "[[\"\"]]"};
  const Dumps whole = real_dumps("groups");
  int explained = 0;
  for (int round = 0; round < 1000; ++round) {
    Dumps dumps = whole;
    std::string& text = dumps[random() % 3];
    const size_t at = text.find("\":", random() % (text.size() - 20)) + 2;
    text.insert(at, values[random() % std::size(values)] + std::string(",\"was\":"));
    try {
      ASSERT_FALSE(verdict_of_dumps(dumps).summary.empty());
      ++explained;
    } catch (const std::runtime_error& error) {
      ASSERT_THAT(error.what(), testing::StartsWith("it"));
    }
  }
  EXPECT_GT(explained, 500);
}

}  // namespace
}  // namespace hangdog::logs
