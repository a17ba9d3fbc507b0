// Judges again what tests/gpu/check has recorded on real GPUs.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "judge/judge.hpp"
#include "model/stored.hpp"
#include "model/wire.hpp"

namespace hangdog::judge {
namespace {

struct GpuRecord {
  std::string name;
  bool healthy;
  bool passed;
  model::Saved saved;
};

// `source` is "run" or "why".
std::vector<GpuRecord> gpu_records_of(const char* source) {
  std::vector<GpuRecord> records;
  for (const auto& machine : std::filesystem::directory_iterator(HANGDOG_GPU_RECORDS)) {
    const auto results = nlohmann::json::parse(std::ifstream(machine.path() / "records/results.json"));
    for (const auto& [name, result] : results.at("cases").items()) {
      std::ifstream file(machine.path() / "records" / name / source / "evidence.json");
      if (!file) continue;
      records.push_back({name, result.at("healthy"), result.at("outcome") == "passed",
                         model::from_stored(std::string(std::istreambuf_iterator<char>(file), {}))});
    }
  }
  return records;
}

model::Evidence after_a_day_of_silence(model::Evidence evidence) {
  for (auto& entry : evidence.paces) entry.second.silence = entry.second.stillness = model::Seconds(86400);
  evidence.rules = {};
  return evidence;
}

TEST(GpuReplay, NoHealthyJobIsEndedHoweverLongItIsSilent) {
  size_t healthy = 0;
  for (const char* source : {"run", "why"}) {
    for (const GpuRecord& record : gpu_records_of(source)) {
      if (!record.healthy) continue;
      ++healthy;
      model::Evidence evidence = after_a_day_of_silence(record.saved.evidence);
      EXPECT_TRUE(decide(evidence).permits.empty()) << record.name;
      evidence.rules.max_silence = model::Seconds(600);
      EXPECT_FALSE(decide(evidence).permits.empty()) << record.name << ", on the user's word";
      evidence.rules.learns = true;
      EXPECT_EQ(decide(evidence).permits.empty(), !record.name.starts_with("cpu")) << record.name << ", by a guess";
    }
  }
  EXPECT_GE(healthy, 12U);
}

TEST(GpuReplay, EachHangThatWasJudgedRightlyStillIs) {
  size_t hangs = 0;
  for (const GpuRecord& record : gpu_records_of("run")) {
    if (record.healthy || !record.passed) continue;
    SCOPED_TRACE(record.name);
    ++hangs;
    const model::Verdict& then = record.saved.incident.verdict;
    const model::Verdict now = judge(record.saved.evidence);
    EXPECT_EQ(std::tie(now.state, now.cause, now.where), std::tie(then.state, then.cause, then.where));
    EXPECT_TRUE(model::wire::alike(now.culprits, then.culprits));
  }
  EXPECT_GE(hangs, 10U);
}

}  // namespace
}  // namespace hangdog::judge
