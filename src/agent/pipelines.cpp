#include "agent/pipelines.hpp"

#include "sys/file.hpp"

namespace hangdog::agent {

Pipelines::Pipelines(Members& members) {
  for (const auto& [pid, member] : members.all()) {
    for (const std::string_view stream : {"fd/0", "fd/1", "fd/2"}) {
      std::string name = sys::read_link(probe::proc_path(pid, stream)).value_or("");
      if (!name.starts_with("pipe:")) continue;
      if (stream == "fd/0") {
        inputs_[pid] = std::move(name);
      } else {
        writers_[name].push_back(pid);
      }
    }
  }
}

bool Pipelines::copies_output(const Member& member) const {
  const auto input = inputs_.find(member.pid);
  return member.identity.launcher || (input != inputs_.end() && writers_.contains(input->second));
}

std::set<model::Pid> Pipelines::upstream_of(std::set<model::Pid> pids) const {
  for (std::vector<model::Pid> left(pids.begin(), pids.end()); !left.empty();) {
    const auto input = inputs_.find(left.back());
    left.pop_back();
    const auto writers = input == inputs_.end() ? writers_.end() : writers_.find(input->second);
    if (writers == writers_.end()) continue;
    for (const model::Pid writer : writers->second) {
      if (pids.insert(writer).second) left.push_back(writer);
    }
  }
  return pids;
}

}  // namespace hangdog::agent
