// What task launchers record of their tasks: TACC Launcher's output, GNU parallel's job log, PyLauncher's queuestate.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "logs/lines.hpp"
#include "model/verdict.hpp"

namespace hangdog::logs {

enum class Launcher { tacc, parallel, pylauncher };

struct LoggedTask {
  model::TaskState state = model::TaskState::unfinished;
  std::string command;
  std::string host;
  model::Quote quote;
};

struct FailedTask {
  int32_t code = 0;
  int32_t signal = 0;
  LoggedTask task;
};

// One run of a launcher. Of the tasks that finished, only the first are kept.
struct Farm {
  Launcher launcher = Launcher::tacc;
  std::string file;
  std::optional<int32_t> total;
  model::IdSet finished;
  model::IdSet started;
  std::map<int32_t, LoggedTask> open;
  std::map<int32_t, FailedTask> failed;
  std::map<int32_t, std::pair<std::string, double>> first_finished;  // command and seconds
  double longest_run = 0;                                            // seconds, among the finished
  bool announced = false;                                            // its opening line was seen
  bool overflowed = false;
};

class FarmReader {
 public:
  void start_file(std::string file);
  // Whether the line was a launcher's record of a task.
  bool read(const Line& line);

  std::vector<Farm> farms;

 private:
  enum class Section { none, joblog, queued, running, completed };

  Farm& add_farm(Launcher launcher);
  Farm& tacc_farm();
  bool read_tacc(const Line& line);
  bool read_joblog(const Line& line);
  bool read_queuestate(const Line& line);
  LoggedTask task_at(const Line& line, std::string_view command, std::string_view host);
  bool has_room(Farm& farm) const;
  void mark(Farm& farm, model::IdSet& set, int32_t number);
  void close_task(Farm& farm, int32_t number);

  std::string file_;
  Section section_ = Section::none;
  bool labelled_ = false;
  int lines_ = 0;  // of this file, counted only at its start
  size_t held_bytes_ = 0;
};

}  // namespace hangdog::logs
