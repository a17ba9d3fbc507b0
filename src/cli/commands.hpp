// One function for each command. Each returns its exit status, or throws with one line for the user.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/present.hpp"
#include "supervisor/help_desk/sweep.hpp"
#include "supervisor/run.hpp"
#include "supervisor/why.hpp"

namespace hangdog::cli {

// Of every command but `run`: it could not look, or was called wrongly.
inline constexpr int could_not = 2;

// What the configuration files have done to a command's options.
struct FilesInUse {
  std::vector<std::string> settings;  // "patience at /etc/hangdog/config.toml:3"
  std::string faults;
  bool on_hang_is_given = false;  // by an option or a variable
};

int run(supervisor::RunOptions options, supervisor::RunOptions without_files, const FilesInUse& files);

struct WhyOptions {
  std::string job;
  std::optional<int> pid;
  supervisor::Survey survey;
  // For another process of hangdog's, as is `survey.brief`:
  bool here = false;    // on a node of the job
  bool stored = false;  // the answer is in the form of evidence.json
  Presentation presentation;
};
int why(const WhyOptions& options);

struct StatusOptions {
  supervisor::SweepOptions sweep;
  std::string notify;
  std::string prometheus;
  bool json = false;
};
int status(const StatusOptions& options);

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
