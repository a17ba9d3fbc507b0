// Keeps what each attempt wrote, in the report folder, so that a restart destroys nothing.
#pragma once

#include "model/duration.hpp"
#include "recover/cut_back.hpp"
#include "recover/keep.hpp"

namespace hangdog::supervisor {

class Keeper {
 public:
  // Says what it has kept, or why it could not. Then there must be no restart.
  bool keep(recover::Leavings leavings, const std::string& job_folder, const std::string& report_folder,
            size_t attempt);
  // Sets back those that it has kept. Says so, or why it could not. Then there must be no restart.
  bool cut_back(const std::vector<recover::Cut>& cuts) const;
  const recover::AtRisk& found() const { return found_; }
  // Once the next attempt is over.
  void drop_needless_copies();

 private:
  recover::AtRisk found_;
  recover::Copies copies_;
  std::string target_;
  model::Seconds limit_{};  // for going through them
};

}  // namespace hangdog::supervisor
