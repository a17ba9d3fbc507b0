#pragma once

#include <gmock/gmock.h>

#include "logs/explain.hpp"
#include "sys/file.hpp"

namespace hangdog::logs {

inline const std::string samples = HANGDOG_SOURCE_DIR "/tests/logs/";

inline std::string sample(const std::string& name) { return sys::read_file(samples + name).value(); }

// Each text is one file, called "1", "2" and so on.
inline model::Verdict verdict_of(const std::vector<std::string>& texts) {
  Reading reading;
  int number = 0;
  for (const std::string& text : texts) reading.read_text(std::to_string(++number), text);
  return explain(reading).verdict;
}

// "crashed crash ranks 1 hosts n1"
inline std::string gist(const model::Verdict& verdict) {
  std::string text(name_of(verdict.state));
  if (verdict.cause) text += " " + std::string(name_of(*verdict.cause));
  if (!verdict.culprits.ranks.empty()) text += " ranks " + verdict.culprits.ranks.text();
  if (!verdict.culprits.hosts.empty()) text += " hosts";
  for (const std::string& host : verdict.culprits.hosts) text += " " + host;
  if (!verdict.culprits.tasks.empty()) text += " tasks " + verdict.culprits.tasks.text();
  return text;
}

inline const std::vector<std::pair<std::string, std::string>> gists = {
    {"real/openmpi4-segv.log", "crashed crash ranks 1 hosts n1"},
    {"real/openmpi5-segv.log", "crashed crash ranks 1 hosts n1"},
    {"real/openmpi4-kill.log", "crashed crash ranks 1 hosts n1"},
    {"real/openmpi5-kill.log", "crashed crash ranks 1 hosts n1"},
    {"real/openmpi4-abort.log", "crashed rank-exited ranks 1"},
    {"real/openmpi5-abort.log", "crashed rank-exited ranks 1 hosts n1"},
    {"real/openmpi4-exit.log", "crashed rank-exited ranks 1"},
    {"real/openmpi5-exit.log", "crashed rank-exited ranks 1"},
    {"real/openmpi4-exit0.log", "crashed rank-exited ranks 1 hosts n1"},
    {"real/openmpi5-exit0.log", "crashed rank-exited ranks 1 hosts n1"},
    {"real/openmpi4-error.log", "crashed rank-exited ranks 1 hosts n1"},
    {"real/openmpi5-error.log", "crashed rank-exited ranks 1 hosts n1"},
    {"real/mpich4-segv.log", "crashed crash hosts n1"},
    {"real/mpich5-segv.log", "crashed crash hosts n1"},
    {"real/mpich4-kill.log", "crashed crash hosts n1"},
    {"real/mpich4-abort.log", "crashed rank-exited ranks 1"},
    {"real/mpich5-abort.log", "crashed rank-exited ranks 1"},
    {"real/mpich4-error.log", "crashed rank-exited ranks 1"},
    {"real/mpich5-error.log", "crashed rank-exited ranks 1"},
    {"real/srun-segv.log", "crashed crash ranks 1 hosts n2"},
    {"real/srun-abort.log", "crashed rank-exited ranks 1 hosts n2"},
    {"real/srun-exit.log", "crashed rank-exited ranks 1 hosts n2"},
    {"real/slurm-limit.out", "timed-out unknown"},
    {"real/slurm-cancel.out", "finished"},
    {"real/slurm-node.out", "crashed node-lost hosts n2"},
    {"real/slurm-no-step.out", "crashed launch"},
    {"real/missing-library.log", "crashed launch"},
    {"real/parallel.log", "suspect unknown tasks 2,5"},
    {"real/parallel-timeout.log", "suspect unknown tasks 2"},
    {"written/launcher.out", "suspect unknown hosts c401-012 tasks 3,11,14"},
    {"written/launcher.err", "timed-out unknown"},
    {"written/queuestate", "suspect unknown tasks 1-2"},
    {"written/sacct.txt", "crashed node-lost hosts n7"},
    {"written/ucx.log", "crashed network ranks 70 hosts n4"},
    {"real/gloo-timeout.log", "hung unknown ranks 1"},
    {"real/gloo-monitored.log", "hung unknown ranks 1"},
    {"real/torch-store.log", "crashed launch"},
    {"written/nccl.log", "hung unknown ranks 2"},
};

}  // namespace hangdog::logs
