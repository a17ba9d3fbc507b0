// Ends the job's processes on this node, or those of one task. All get SIGTERM, shells first. What then cleans up is
// left to finish for as long as it makes progress, and the rest get SIGKILL.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/members.hpp"
#include "probe/waits.hpp"

namespace hangdog::agent {

class Ender {
 public:
  // Sends the first signal. `task` is "" for the whole job.
  Ender(Members& members, const link::End& order, std::string task);

  // After each pulse. Returns how the ending stands, if that has changed.
  std::optional<link::Ended> advance(Members& members, const model::Pulse& pulse);
  bool is_awaited() const { return !told_; }
  bool is_over() const { return told_ && !told_->cleaning_up && told_->survivors.empty(); }

 private:
  // A process as it was when it got SIGTERM.
  struct Signalled {
    bool catches_it = false;
    std::optional<probe::CallSite> slept_at;
  };
  std::vector<const Member*> left(Members& members) const;
  bool cleans_up(const Member& member, const Signalled& then) const;
  void note_progress(const model::Pulse& pulse);

  link::End order_;
  std::string task_;
  sys::Instant began_ = sys::now();
  sys::Instant last_progress_ = began_;
  std::optional<sys::Instant> last_cleaning_up_;
  bool chatters_ = false;  // some of it was writing all along, so writing is no sign of a clean-up
  bool line_runs_on_ = false;
  std::map<model::ProcessRef, Signalled> signalled_;
  std::map<model::ProcessRef, sys::Instant> killed_;
  std::optional<link::Ended> told_;
};

}  // namespace hangdog::agent
