// The report folder. All access to it is in a child process, since it may be on the very mount that has died.
#pragma once

#include <string>

#include "model/stored.hpp"

namespace hangdog::supervisor {

class Archive {
 public:
  // `quotes_source` is unset where another user's job has named the source file.
  explicit Archive(std::string folder, bool quotes_source = true)
      : folder_(std::move(folder)), quotes_source_(quotes_source) {}

  // One in a new folder under HANGDOG_HOME, which is made with the first report.
  static Archive of_notices(std::string job);

  // Makes nothing. Throws std::runtime_error if the folder could not be written to.
  void check() const;
  // Says so instead, and turns to /tmp.
  void check_or_fall_back();
  // `saved` must be masked. Unless it `revises` the last, what is there moves to earlier/N first. If the folder fails,
  // it says so and turns to one in /tmp. Returns the folder; empty if none would do.
  std::string save(const model::Saved& saved, const std::string& rerun, bool revises);
  // Goes on in `folder`, with copies of the earlier reports, the job's files that restarts have kept, and the last
  // report, which is given again. Returns the folder, or says why it stays where it is and returns nothing.
  std::optional<std::string> move_to(const std::string& folder, const model::Saved& last, const std::string& rerun);

 private:
  std::string write(const model::Saved& saved, const std::string& rerun, bool revises);
  std::string free_folder(const std::string& job) const;
  std::optional<std::string> write_to_a_free_folder(const model::Saved& saved, const std::string& rerun, bool revises);

  std::string folder_;                     // empty once it is known to fail
  std::optional<std::string> notices_of_;  // the job, until its folder is made
  bool quotes_source_;
  std::string last_used_;
};

}  // namespace hangdog::supervisor
