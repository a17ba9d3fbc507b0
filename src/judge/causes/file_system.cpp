#include <fmt/core.h>

#include <set>

#include "judge/causes.hpp"
#include "judge/naming.hpp"
#include "model/host_list.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

bool is_blocked_on_a_file(const ThreadView& thread) {
  // A thread that was caught in a short call is not blocked, and will have moved by the next look.
  return (thread.waits_in(model::WaitKind::file) ||
          (thread.waits_in(model::WaitKind::page_fault) && thread.wait().mount)) &&
         thread.snapshot->cpu < 0.05 && thread.process->major_faults < 50;
}

// Whether the fault is one node's or the file system's.
void add_reach(const PartView& part, const model::Mount& mount, model::Finding& finding) {
  std::vector<std::string> dead = finding.culprits.hosts;
  std::vector<std::string> alive;
  for (const model::Node& node : part.evidence.nodes) {
    const auto tried = node.mounts_answer.find(mount.point);
    const bool stuck_there = std::find(dead.begin(), dead.end(), node.host) != dead.end();
    if (tried != node.mounts_answer.end() && !stuck_there) (tried->second ? alive : dead).push_back(node.host);
  }
  if (!alive.empty()) {
    finding.facts.push_back(fmt::format("{} answers on {}, so the fault lies with {}.", mount.point,
                                        model::named_hosts(alive), model::named_hosts(dead)));
    finding.culprits.hosts = model::sorted_hosts(dead);
    finding.advice.push_back(fmt::format(
        "If it does not come back, run again without that node (sbatch --exclude={}), and tell the administrators.",
        model::shell_quoted(model::compress_hosts(dead))));
    return;
  }
  if (dead.size() > 1 && dead.size() == part.evidence.nodes.size()) {
    finding.facts.push_back(
        fmt::format("{} is stuck on all {} nodes, so the fault lies with the file system and not with a node.",
                    mount.point, dead.size()));
    finding.culprits.hosts.clear();
  }
  finding.advice.emplace_back(
      "A file server that fails over, or fetches a file from tape, comes back by itself. If this one does not, "
      "tell the administrators, and use another file system meanwhile.");
}

}  // namespace

std::optional<Diagnosis> file_system(const PartView& part) {
  const Threads blocked = part.roots_that(is_blocked_on_a_file);
  if (blocked.empty()) return std::nullopt;
  const model::Wait& wait = blocked[0]->wait();
  Diagnosis diagnosis =
      blame(blocked, model::Cause::file_system,
            fmt::format("{}{} {} blocked in {}{}, which does not return.", subject(blocked), on_hosts(part, blocked),
                        verb(blocked, "is", "are"), wait.call.empty() ? "reading a page" : wait.call,
                        wait.path.empty() ? "" : " on " + wait.path));
  model::Finding& finding = diagnosis.finding;
  std::set<std::string> paths;
  for (const ThreadView* thread : blocked) {
    if (!thread->wait().path.empty() && paths.size() < 100) paths.insert(thread->wait().path);
  }
  finding.culprits.paths.assign(paths.begin(), paths.end());
  if (!wait.mount) {
    finding.advice.emplace_back(
        "A file system may come back by itself. If this one does not, tell the administrators.");
    return diagnosis;
  }
  finding.facts.push_back(fmt::format("That is on the mount {}, of type {}, served by {}.", wait.mount->point,
                                      wait.mount->type, wait.mount->source));
  add_reach(part, *wait.mount, finding);
  return diagnosis;
}

}  // namespace hangdog::judge
