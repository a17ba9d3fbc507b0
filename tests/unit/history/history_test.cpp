#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "history/analysis.hpp"
#include "history/chance.hpp"
#include "history/wording.hpp"

namespace hangdog::history {
namespace {

using model::Cause;
using Nodes = std::vector<int>;

class Cluster {
 public:
  Nodes scattered(int count) {
    Nodes all(400);
    std::iota(all.begin(), all.end(), 0);
    for (int i = 0; i < count; ++i) std::swap(all[i], all[i + random_() % (400 - i)]);
    return {all.begin(), all.begin() + count};
  }
  Nodes block(int count) {
    Nodes nodes(count);
    std::iota(nodes.begin(), nodes.end(), random_() % 400);
    for (int& node : nodes) node %= 400;
    return nodes;
  }
  Record run(const Nodes& nodes, double risk) {
    Record record{.outcome = random_() % 10000 < risk * 10000 ? Outcome::hung : Outcome::finished};
    for (const int node : nodes) record.hosts.push_back(names_[node]);
    return record;
  }

 private:
  std::mt19937 random_{1};
  std::vector<std::string> names_ = [] {
    std::vector<std::string> names(400);
    for (int i = 0; i < 400; ++i) names[i] = "n" + std::to_string(i);
    return names;
  }();
};

bool has_n7(const Nodes& nodes) { return std::ranges::count(nodes, 7) > 0; }

// Of `rounds` histories of 150 runs, how many give each list of suspects.
template <typename MakeRun>
std::map<std::string, int> simulate(int rounds, MakeRun make_run) {
  Cluster cluster;
  std::map<std::string, int> named;
  for (int round = 0; round < rounds; ++round) {
    Ledger ledger;
    for (int job = 0; job < 150; ++job) ledger.add(make_run(cluster, job));
    ++named[exclude_list(analyse(ledger))];
  }
  return named;
}

TEST(Simulation, NamesTheBadNodeAlone) {
  auto named = simulate(500, [](Cluster& cluster, int) {
    const Nodes nodes = cluster.scattered(64);
    return cluster.run(nodes, has_n7(nodes) ? 0.7 : 0.05);
  });
  std::cout << "named alone in " << named["n7"] << " of 500\n";
  EXPECT_GE(named["n7"], 475);
}

TEST(Simulation, RarelyBlamesAHealthyNode) {
  auto named = simulate(1000, [](Cluster& cluster, int) { return cluster.run(cluster.scattered(64), 0.05); });
  std::cout << "blamed one in " << 1000 - named[""] << " of 1000\n";
  EXPECT_GE(named[""], 990);
}

TEST(Simulation, BigJobsFailingMoreBlameNobody) {
  auto named = simulate(200, [](Cluster& cluster, int job) {
    return job % 4 == 0 ? cluster.run(cluster.block(200), 0.6) : cluster.run(cluster.block(4), 0.02);
  });
  EXPECT_GE(named[""], 196);
}

TEST(Simulation, ABuggyProgramThatKeepsToOneNodeBlamesNobody) {
  auto named = simulate(50, [](Cluster& cluster, int job) {
    Record record = job < 20 ? cluster.run({7}, 1) : cluster.run(cluster.block(1), 0.05);
    record.program = job < 20 ? "buggy" : "sound";
    return record;
  });
  EXPECT_EQ(named[""], 50);
}

TEST(Simulation, FailuresThatGoWithABuildSaySo) {
  Cluster cluster;
  Ledger ledger;
  for (int job = 0; job < 150; ++job) {
    Record record = cluster.run(cluster.scattered(64), job % 3 == 0 ? 0.6 : 0.05);
    record.mpi_library = job % 3 == 0 ? "MVAPICH 2.3" : "Open MPI 4.1";
    ledger.add(record);
  }
  const Findings findings = analyse(ledger);
  EXPECT_TRUE(findings.suspects.empty());
  EXPECT_EQ(findings.build.value().mpi_library, "MVAPICH 2.3");
}

TEST(Analysis, NodesThatAlwaysRunTogetherAreNamedTogether) {
  Cluster cluster;
  Ledger ledger;
  for (int job = 0; job < 100; ++job) ledger.add(cluster.run({job % 10 * 2, job % 10 * 2 + 1}, job % 10 == 3 ? 1 : 0));
  const Findings findings = analyse(ledger);
  EXPECT_EQ(exclude_list(findings), "n[6-7]");
  EXPECT_THAT(findings.suspects.at(0).alike, testing::ElementsAre("n7"));
}

TEST(Analysis, OnlyAFaultOfTheMachineIsDirectEvidence) {
  const auto named = [](Cause cause, std::vector<std::string> culprits, Outcome outcome = Outcome::hung) {
    Ledger ledger;
    ledger.add({.hosts = {"a", "b"}, .outcome = outcome, .cause = cause, .culprits = std::move(culprits)});
    return exclude_list(analyse(ledger));
  };
  for (const Cause cause : {Cause::node_lost, Cause::gpu, Cause::network, Cause::file_system})
    EXPECT_EQ(named(cause, {"b"}), "b");
  EXPECT_EQ(named(Cause::file_system, {"a", "b"}), "");
  EXPECT_EQ(named(Cause::deadlock, {"b"}), "");
  EXPECT_EQ(named(Cause::file_system, {"b"}, Outcome::finished), "");
}

TEST(Ledger, CountsAJobOnce) {
  Ledger ledger;
  EXPECT_TRUE(ledger.add({.job = "1", .hosts = {"a", "b"}, .outcome = Outcome::hung}));
  EXPECT_FALSE(ledger.add({.job = "1", .hosts = {"b", "a"}, .outcome = Outcome::finished}));
  EXPECT_FALSE(ledger.add({.job = "1", .hosts = {"a", "b", "spare"}, .outcome = Outcome::error, .imported = true}));
  EXPECT_TRUE(ledger.add({.job = "1", .hosts = {"elsewhere"}, .imported = true}));
  EXPECT_EQ(ledger.runs.size(), 2);
}

TEST(Chance, IsFishersTestForOneGroupAndMultipliesOverGroups) {
  EXPECT_NEAR(chance_of({{8, 4, 4, 3}}), 17.0 / 70, 1e-12);
  EXPECT_NEAR(chance_of({{8, 4, 4, 4}, {4, 1, 1, 1}}), 1.0 / 70 / 4, 1e-12);
}

TEST(Record, IsReadBackUnlessCutShort) {
  Cluster cluster;
  Record record{"4711", 99, {}, Outcome::hung, Cause::gpu, true, {"n3"}, "my solver", "Open MPI v5", true};
  for (const int size : {2, 400}) {
    Nodes nodes(size);
    std::iota(nodes.begin(), nodes.end(), 0);
    record.hosts = cluster.run(nodes, 0).hosts;
    const std::string text = to_text(record);
    std::vector<Record> read;
    parse_records(text + text, [&](const Record& one) { read.push_back(one); });
    EXPECT_THAT(read, testing::ElementsAre(record, record));
    for (size_t length = 0; length + 1 < text.size(); ++length) {
      EXPECT_THROW(parse_records(text.substr(0, length), [](const Record&) {}), std::runtime_error) << length;
    }
  }
}

}  // namespace
}  // namespace hangdog::history
