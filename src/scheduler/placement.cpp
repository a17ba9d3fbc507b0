#include "scheduler/placement.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <stdexcept>

#include "model/text.hpp"
#include "sys/file.hpp"

namespace hangdog::scheduler {
namespace {

bool lists(const std::vector<std::string>& hosts, const std::string& host) {
  return std::find(hosts.begin(), hosts.end(), host) != hosts.end();
}

}  // namespace

Placement::Placement(const Allocation& allocation, int spares) : allocation_(allocation), in_use_(allocation.hosts) {
  if (spares == 0) return;
  if (!allocation.scheduler->traits.avoids_nodes)
    throw std::invalid_argument("--spare-nodes works only inside a Slurm job");
  if (static_cast<size_t>(spares) >= in_use_.size()) {
    throw std::invalid_argument(fmt::format("--spare-nodes {} leaves none of the job's {} to run on", spares,
                                            model::counted(in_use_.size(), "node")));
  }
  spares_.assign(in_use_.end() - spares, in_use_.end());
  in_use_.resize(in_use_.size() - spares);
}

Placement::~Placement() {
  if (wrapper_folder_.empty()) return;
  unlink(wrapper_.c_str());
  rmdir(wrapper_folder_.c_str());
}

bool Placement::replace(const std::vector<std::string>& bad, const std::vector<std::string>& unfit) {
  std::erase_if(spares_, [&](const auto& spare) { return lists(unfit, spare) || lists(bad, spare); });
  const auto is_bad = [&](const auto& host) { return lists(bad, host); };
  const auto needed = std::count_if(in_use_.begin(), in_use_.end(), is_bad);
  if (needed > std::ssize(spares_)) return false;
  std::erase_if(in_use_, is_bad);
  in_use_.insert(in_use_.end(), spares_.begin(), spares_.begin() + needed);
  spares_.erase(spares_.begin(), spares_.begin() + needed);
  has_replaced_ = true;
  return true;
}

// The launcher that a script calls is reached through this one.
std::string Placement::wrapper_for(const LauncherOption& needed, const std::string& path) {
  if (wrapper_folder_.empty()) {
    std::string folder = "/tmp/hangdog-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) sys::fail(folder);
    wrapper_folder_ = folder;
  }
  wrapper_ = wrapper_folder_ + "/" + needed.program;
  sys::write_file(wrapper_, fmt::format("#!/bin/sh\nexec \"$(PATH={}; command -v {})\" {} \"$@\"\n",
                                        model::shell_quoted(path), needed.program, model::shell_quoted(needed.option)));
  chmod(wrapper_.c_str(), 0700);
  return wrapper_folder_;
}

void Placement::confine(std::vector<std::string>& command, sys::Environment& variables) {
  if (in_use_.size() == allocation_.hosts.size()) return;
  const LauncherOption needed = allocation_.scheduler->keep_to(allocation_, in_use_, has_replaced_, variables);
  if (model::base_name(command[0]) == needed.program) {
    command.insert(command.begin() + 1, needed.option);
  } else {
    variables["PATH"] = wrapper_for(needed, variables["PATH"]) + ":" + variables["PATH"];
  }
}

}  // namespace hangdog::scheduler
