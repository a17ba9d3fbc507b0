// Finds the recorder in each rank, and notes where it has been lost.
#pragma once

#include "agent/identify.hpp"
#include "agent/member.hpp"
#include "link/messages.hpp"

namespace hangdog::agent {

class Recorders {
 public:
  Recorders(const link::Watch& watch, std::string host);

  // Ranks knock here from MPI_Init.
  int door() const { return door_.get(); }
  // Those that have knocked since the last call.
  std::vector<model::Pid> take_callers();
  // After each exec.
  void check_preload(Member& member, const Newcomer& process);
  // Opens its record, if it has one, and takes its rank from there.
  void find(Member& member);
  void take_news(model::Pulse& pulse);

 private:
  std::string host_;
  bool expected_;
  sys::Fd door_;
  model::RecorderLoss loss_{};
  std::string library_;
  bool library_told_ = false;
};

}  // namespace hangdog::agent
