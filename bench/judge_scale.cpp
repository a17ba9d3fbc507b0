// Judges and reports a simulated job. Usage: judge_scale RANKS CAUSE. Prints seconds, and peak megabytes with the
// input.
#include <fmt/core.h>
#include <sys/resource.h>

#include "judge/judge.hpp"
#include "report/files.hpp"
#include "simulation.hpp"
#include "sys/deadline.hpp"

int main(int count, char** words) {
  using namespace hangdog;
  if (count != 3) return 2;
  auto cause = model::Cause::collective_mismatch;
  while (cause != model::Cause::unknown && model::name_of(cause) != words[2])
    cause = model::Cause{static_cast<int>(cause) + 1};
  const bench::Simulation simulation(std::atoi(words[1]), cause);
  model::Evidence evidence;
  evidence.paces[bench::Simulation::part()] = {.silence = model::Seconds(600), .stillness = model::Seconds(600)};
  for (int node = 0; node < simulation.nodes(); ++node) evidence.nodes.push_back(simulation.node(node));

  const sys::Instant start = sys::now();
  const model::Incident incident{.verdict = judge::judge(evidence)};
  const auto files = report::report_files(incident, "");
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{} {}\n", (sys::now() - start).count(), usage.ru_maxrss / 1024);
  return incident.verdict.cause == cause && incident.verdict.state == model::State::hung && !files.empty() ? 0 : 1;
}
