// One thing that a log says happened.
#pragma once

#include <string>
#include <vector>

#include "model/verdict.hpp"

namespace hangdog::logs {

enum class Kind {
  // Failures, from the most telling to the least. That order decides between files, which share no clock.
  node_lost,
  memory,
  gpu,
  file_system,
  crash,
  launch,
  network,
  exception,
  mpi_error,
  error,  // that hangdog does not know
  abort,
  hang,
  collective_timeout,
  rendezvous,
  declared_dead,
  exit,
  killed,
  peer_gone,
  // The job was ended from outside.
  time_limit,
  preempted,
  cancelled,
  step_cancelled,  // which srun also does by itself when a task fails
  // Neither.
  clean_up,
  success,
  unkillable,
  step_waiting,
  step_created,
  rank_failed,  // under ULFM
  late_heartbeat,
  running,
};

inline bool is_failure(Kind kind) { return kind <= Kind::peer_gone; }
inline bool is_ending(Kind kind) { return kind >= Kind::time_limit && kind <= Kind::step_cancelled; }

struct Event {
  Kind kind = Kind::clean_up;
  model::Quote quote;
  std::string
      what;  // a clause, in which {who}, {nodes}, {peer}, {signal}, {code} and {detail} stand for the members below
  model::RankSet ranks;
  std::vector<std::string> hosts;
  std::string peer;  // the host that did not answer
  std::optional<int32_t> peer_rank;
  std::optional<int32_t> pid;
  std::optional<int32_t> signal;
  std::optional<int32_t> code;
  std::string job;
  std::string detail;
  int64_t last_line = 0;
  std::vector<model::Quote> context;  // the lines that belong with it
  std::string advice;                 // in place of its kind's
};

// "rank 3 on node n2 died of SIGSEGV (signal 11)"
std::string clause(const Event& event);

// "n2.cluster.org" is the scheduler's n2, but an address stays whole.
std::string node_name(std::string_view host);

void replace_all(std::string& text, std::string_view mark, std::string_view by);

}  // namespace hangdog::logs
