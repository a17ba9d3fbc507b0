// Judges a simulated job, and reports it as text, JSON and HTML. Usage: judge_scale RANKS CAUSE. Prints seconds, and
// peak megabytes with the input. Fails unless the verdict is right.
#include <fmt/core.h>
#include <sys/resource.h>

#include "judge/judge.hpp"
#include "report/files.hpp"
#include "report/wording.hpp"
#include "simulation.hpp"
#include "sys/deadline.hpp"

int main(int count, char** words) try {
  using namespace hangdog;
  if (count != 3) return 2;
  auto cause = model::Cause::collective_mismatch;
  while (cause != model::Cause::unknown && model::name_of(cause) != words[2])
    cause = model::Cause{static_cast<int>(cause) + 1};
  const bench::Simulation simulation(std::stoi(words[1]), cause);
  model::Evidence evidence;
  if (cause == model::Cause::stopped) evidence.rules.max_silence = model::Seconds(500);
  evidence.paces[bench::Simulation::part()] = {.silence = model::Seconds(600), .stillness = model::Seconds(600)};
  for (int node = 0; node < simulation.nodes(); ++node) {
    evidence.nodes.push_back(simulation.node(node));
    evidence.job.hosts.push_back(bench::Simulation::host(node));
  }

  const sys::Instant start = sys::now();
  model::Incident incident{.job = evidence.job, .verdict = judge::judge(evidence)};
  report::put_into_words(incident.verdict);
  const auto files = report::report_files(incident, "");
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{} {}\n", (sys::now() - start).count(), usage.ru_maxrss / 1024);
  if (simulation.is_right(incident.verdict)) return 0;
  fmt::print(stderr, "{}", files[0].second);
  return 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
