// One function for each command. Each returns its exit status, or throws with one line for the user.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/present.hpp"
#include "supervisor/run.hpp"

namespace hangdog::cli {

// Of every command but `run`: it could not look, or was called wrongly.
inline constexpr int could_not = 2;

int run(supervisor::RunOptions options);

struct WhyOptions {
  std::string job;
  std::optional<int> pid;
  model::Seconds watch{10};
  bool here = false;
  Presentation presentation;
};
int why(const WhyOptions& options);

struct ExplainOptions {
  std::vector<std::string> files;
  Presentation presentation;
};
int explain(const ExplainOptions& options);

struct HistoryOptions {
  std::string import;
  model::Seconds expiry = std::chrono::days(30);
  bool exclude_list = false;
  bool json = false;
};
int history(const HistoryOptions& options);

struct CheckOptions {
  std::string hosts;
  bool json = false;
};
int check(const CheckOptions& options);

struct AgentOptions {
  std::string invitation_file;
  bool local = false;
  std::string host;
};
int agent(const AgentOptions& options);

}  // namespace hangdog::cli
