// The kinds of wait that hangdog knows, and who can end each. Any other thread may go on by itself.
#pragma once

#include <variant>
#include <vector>

#include "judge/gate/exemptions.hpp"
#include "judge/part_view.hpp"

namespace hangdog::judge::gate {

// The processes on its node that can end a thread's wait. Its own always can, and so can the ranks of its MPI world.
struct Enders {
  std::vector<model::Pid> pids;
  bool by_exiting = false;  // only their end would
  // Of one of them that has an unusual signal handler, if the wait is of a kind that a handler may be meant to end.
  const ThreadView* with_a_handler = nullptr;
};

// All that can end the wait, where that lies in this graph; else why the thread may go on. The veto names nobody.
using Reading = std::variant<model::Veto, Enders>;
Reading read_wait(const ThreadView& thread, const PartView& part, Exemptions& used);

// Names the first of its unusual signals, and nobody.
model::Veto veto_by_handler(const model::Process& process);

// A GPU that is, or may be, at work for it.
std::optional<model::Veto> opening_by_gpu(const model::Process& process, const model::Node& node, const PartView& part);
// What may reach a process whatever its threads wait in.
std::optional<model::Veto> opening_in(const model::Process& process, const model::Node& node, const PartView& part);

}  // namespace hangdog::judge::gate
