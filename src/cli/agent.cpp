#include "agent/agent.hpp"

#include <malloc.h>

#include <csignal>
#include <iostream>

#include "cli/commands.hpp"
#include "scheduler/scheduler.hpp"
#include "sys/file.hpp"
#include "sys/file_limit.hpp"
#include "sys/process.hpp"

namespace hangdog::cli {

int agent(const AgentOptions& options) {
  // A scheduler sends these to every step of the job, as a warning or before the time limit.
  for (const int number : {SIGUSR1, SIGUSR2, SIGURG, SIGXCPU, SIGPIPE}) signal(number, SIG_IGN);
  if (options.local) signal(SIGTERM, SIG_IGN);
  signal(SIGCHLD, SIG_DFL);
  // Its many short threads would each get an arena.
  mallopt(M_ARENA_MAX, 2);
  sys::allow_many_files();

  const std::string host = options.host.empty() ? scheduler::own_node_name() : options.host;
  auto invitation = sys::variable("HANGDOG_INVITATION");
  if (!options.invitation_file.empty() && !(invitation = sys::read_file(options.invitation_file)))
    sys::fail(options.invitation_file);
  const bool by_input = !options.local && !invitation;
  if (by_input) std::getline(std::cin, invitation.emplace());
  const auto line = options.local ? link::local_line(sys::Fd(STDIN_FILENO)) : link::remote_line(*invitation);
  agent::serve(*line, host, by_input ? STDIN_FILENO : -1);
  // Threads that were abandoned on a dead mount may still use what destructors would free.
  _exit(0);
}

}  // namespace hangdog::cli
