// The variables that the job gets beyond the user's own: its mark, and the recorder.
#pragma once

#include <string>

#include "scheduler/scheduler.hpp"

namespace hangdog::supervisor {

// A plain token, which every launcher passes on.
std::string make_mark();

// A path of libhangdog.so that LD_PRELOAD can hold, for as long as this object lives.
class RecorderPath {
 public:
  // Says so if there is none.
  explicit RecorderPath(const scheduler::Allocation& allocation);
  RecorderPath(const RecorderPath&) = delete;
  ~RecorderPath();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::string link_folder_;
};

// With an empty `recorder`, the job is only marked.
sys::Environment job_environment(sys::Environment variables, const std::string& mark, const std::string& recorder,
                                 const scheduler::Allocation& allocation, const std::vector<std::string>& command);

// Those variables by which tasks and ranks are known, where whatever started the job has set them already.
std::map<std::string, std::string> inherited_identity(const sys::Environment& variables);

}  // namespace hangdog::supervisor
