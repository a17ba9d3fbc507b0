#include "scheduler/placement.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <stdexcept>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "scheduler/slurm.hpp"
#include "sys/file.hpp"

namespace hangdog::scheduler {
namespace {

bool lists(const std::vector<std::string>& hosts, const std::string& host) {
  return std::find(hosts.begin(), hosts.end(), host) != hosts.end();
}

// Cuts a count for each node down to the first `nodes`, and returns their sum.
int keep_first_counts(std::string& text, size_t nodes) {
  std::vector<int> counts = counts_by_node(text);
  counts.resize(std::min(counts.size(), nodes));
  int sum = 0;
  text.clear();
  for (const int count : counts) {
    text += fmt::format("{}{}", text.empty() ? "" : ",", count);
    sum += count;
  }
  return sum;
}

}  // namespace

Placement::Placement(const Allocation& allocation, int spares) : allocation_(allocation), in_use_(allocation.hosts) {
  if (spares == 0) return;
  if (allocation.kind != Kind::slurm) throw std::invalid_argument("--spare-nodes works only inside a Slurm job");
  if (static_cast<size_t>(spares) >= in_use_.size()) {
    throw std::invalid_argument(fmt::format("--spare-nodes {} leaves none of the job's {} to run on", spares,
                                            model::counted(in_use_.size(), "node")));
  }
  spares_.assign(in_use_.end() - spares, in_use_.end());
  in_use_.resize(in_use_.size() - spares);
}

Placement::~Placement() {
  if (wrapper_folder_.empty()) return;
  unlink((wrapper_folder_ + "/srun").c_str());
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

// srun has no variable for --exclude, so a script's srun is reached through this one.
std::string Placement::srun_wrapper(const std::string& option, const std::string& path) {
  if (wrapper_folder_.empty()) {
    std::string folder = "/tmp/hangdog-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) sys::fail(folder);
    wrapper_folder_ = folder;
  }
  const std::string script = wrapper_folder_ + "/srun";
  sys::write_file(script, fmt::format("#!/bin/sh\nexec \"$(PATH={}; command -v srun)\" {} \"$@\"\n",
                                      model::shell_quoted(path), model::shell_quoted(option)));
  chmod(script.c_str(), 0700);
  return wrapper_folder_;
}

void Placement::confine(std::vector<std::string>& command, sys::Environment& variables) {
  if (in_use_.size() == allocation_.hosts.size()) return;
  const auto rewrite = [&](std::initializer_list<const char*> names, const std::string& value) {
    for (const char* name : names) {
      if (variables.contains(name)) variables[name] = value;
    }
  };
  rewrite({"SLURM_NODELIST", "SLURM_JOB_NODELIST"}, model::compress_hosts(in_use_));
  rewrite({"SLURM_NNODES", "SLURM_JOB_NUM_NODES"}, std::to_string(in_use_.size()));
  keep_first_counts(variables["SLURM_JOB_CPUS_PER_NODE"], in_use_.size());
  rewrite({"SLURM_NTASKS", "SLURM_NPROCS"},
          std::to_string(keep_first_counts(variables["SLURM_TASKS_PER_NODE"], in_use_.size())));
  // A step on a dead node stays listed, and a new one would wait for it.
  if (has_replaced_) variables["SLURM_OVERLAP"] = "1";

  std::vector<std::string> unused = allocation_.hosts;
  std::erase_if(unused, [this](const auto& host) { return lists(in_use_, host); });
  const std::string option = "--exclude=" + model::compress_hosts(unused);
  if (model::base_name(command[0]) == "srun") {
    command.insert(command.begin() + 1, option);
  } else {
    variables["PATH"] = srun_wrapper(option, variables["PATH"]) + ":" + variables["PATH"];
  }
}

}  // namespace hangdog::scheduler
