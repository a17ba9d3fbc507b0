#include "judge/checkup.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "report/checkup.hpp"

namespace hangdog {
namespace {

using model::Health;
using model::Probe;
using Blamed = std::vector<std::pair<std::string, Probe>>;

std::vector<Health> well_nodes(int count = 3) {
  std::vector<Health> nodes;
  for (int number = 1; number <= count; ++number) {
    nodes.push_back({"n" + std::to_string(number),
                     {{"/scratch", "", model::Seconds(0.001)}},
                     {.ports = {{"mlx5_0 port 1", model::PortKind::infiniband, "ACTIVE", true, true, 100}}},
                     1000,
                     900,
                     1000,
                     1000,
                     {},
                     {"Xeon", 1, 1e9, 1e10}});
  }
  return nodes;
}

Blamed blamed_after(const std::function<void(std::vector<Health>&)>& change, bool allocated = true) {
  auto nodes = well_nodes();
  change(nodes);
  Blamed blamed;
  for (const auto& problem : judge::judge_health(nodes, allocated).problems)
    blamed.emplace_back(problem.host, problem.probe);
  return blamed;
}

TEST(Checkup, BlamesAPortThatIsDownOnlyIfItIsMeantToWork) {
  const auto with_second_port = [](bool meant_to_work, size_t nodes_with_it) {
    return blamed_after([=](std::vector<Health>& nodes) {
      for (size_t at = 0; at < nodes_with_it; ++at) {
        nodes[at].hardware.ports.push_back({.name = "mlx5_1 port 1",
                                            .kind = model::PortKind::roce,
                                            .state = "DOWN",
                                            .up = false,
                                            .meant_to_work = meant_to_work});
      }
    });
  };
  EXPECT_EQ(with_second_port(true, 1), (Blamed{{"n1", Probe::fabric}}));
  EXPECT_EQ(with_second_port(false, 1), Blamed{});
  EXPECT_EQ(with_second_port(true, 3), Blamed{});
}

TEST(Checkup, BlamesTheNodeThatFailsOrStandsOut) {
  const std::pair<Probe, void (*)(Health&)> faults[] = {
      {Probe::folder, [](Health& node) { node.folders[0].answered_in.reset(); }},
      {Probe::folder, [](Health& node) { node.folders[0].answered_in = model::Seconds(1); }},
      {Probe::folder, [](Health& node) { node.folders[0].error = "No such file or directory"; }},
      {Probe::folder, [](Health& node) { node.folders.push_back({"/only/here"}); }},
      {Probe::gpu, [](Health& node) { node.hardware.gpu_driver_fault = "does not answer"; }},
      {Probe::fabric, [](Health& node) { node.hardware.ports[0].up = false; }},
      {Probe::fabric, [](Health& node) { node.hardware.ports.clear(); }},
      {Probe::memory, [](Health& node) { node.memory_available = 10; }},
      {Probe::strays, [](Health& node) { node.strays = {{.cpus = 1}}; }},
      {Probe::cpu, [](Health& node) { node.speed.share = 0.1; }},
      {Probe::cpu, [](Health& node) { node.speed.steps = 3e8; }},
      {Probe::memory_speed, [](Health& node) { node.speed.bytes_copied = 1e9; }},
  };
  for (const auto& fault : faults)
    EXPECT_EQ(blamed_after([&](auto& nodes) { fault.second(nodes[1]); }), (Blamed{{"n2", fault.first}}));
}

TEST(Checkup, SparesWhatIsOnlyBusyDifferentOrUnknown) {
  const std::function<void(std::vector<Health>&)> changes[] = {
      [](auto& nodes) {
        nodes[1].speed = {"Xeon", 0.5, 5e8, 5e9};
      },
      [](auto& nodes) {
        nodes[1].speed = {"Atom", 1, 1e8, 1e9};
      },
      [](auto& nodes) { nodes[1].speed.share = nodes[2].speed.share = 0.1; },
      [](auto& nodes) { nodes[1].memory_available.reset(); },
      [](auto& nodes) { nodes[1].strays = {{.job = "77"}}; },
      [](auto& nodes) { nodes[1].ptrace_scope = 1; },
      [](auto& nodes) {
        nodes[1].hardware.ports = nodes[2].hardware.ports = {{"mlx5_0 port 1", {}, "DOWN", false}};
      },
      [](auto& nodes) { nodes[1].hardware = {.unseen = {"The adapter was late."}}; },
      [](auto& nodes) { nodes[1].folders[0].error = nodes[2].folders[0].error = "No such file or directory"; },
  };
  for (const auto& change : changes) EXPECT_EQ(blamed_after(change), Blamed{}) << &change - changes;
  EXPECT_EQ(blamed_after([](auto& nodes) { nodes[1].strays = {{.cpus = 1}}; }, false), Blamed{});
}

TEST(Checkup, AMountThatIsDeadEverywhereIsNoNodesFault) {
  EXPECT_EQ(blamed_after([](auto& nodes) {
              for (Health& node : nodes) node.folders[0].answered_in.reset();
            }),
            (Blamed{{"", Probe::folder}}));
}

TEST(Checkup, KeepsOnlyWhatTwoRoundsFind) {
  model::Checkup latest{.problems = {{"n1", Probe::cpu}, {"n2", Probe::cpu}}};
  judge::confirm(latest, {.problems = {{"n1", Probe::folder}, {"n2", Probe::cpu}}});
  ASSERT_EQ(latest.problems.size(), 1U);
  EXPECT_EQ(latest.problems[0].host, "n2");
}

TEST(Checkup, FitsOneScreenAndListsEveryNodeToExclude) {
  auto nodes = well_nodes(5000);
  for (size_t at = 0; at < 500; ++at) nodes[at].strays = {{.pid = static_cast<int>(at), .cpus = 1}};
  const std::string text = report::checkup_text(judge::judge_health(nodes, true));
  EXPECT_LE(std::count(text.begin(), text.end(), '\n'), 40);
  EXPECT_THAT(text, testing::HasSubstr("--exclude='n[1-500]'"));
}

}  // namespace
}  // namespace hangdog
