#include <set>
#include "judge/causes.hpp"
#include "model/host_list.hpp"

namespace hangdog::judge {
namespace {

bool is_blocked_on_a_file(const ThreadView& thread) {
  // A thread that was caught in a short call is not blocked, and will have moved by the next look.
  return (thread.waits_in(model::WaitKind::file) ||
          (thread.waits_in(model::WaitKind::page_fault) && (thread.wait().mount || thread.snapshot->settled))) &&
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
    finding.add({"mount-answers-elsewhere", {{"mount", mount.point}, {"alive", Hosts{alive}}, {"dead", Hosts{dead}}}});
    finding.culprits.hosts = model::sorted_hosts(dead);
    return;
  }
  if (dead.size() > 1 && dead.size() == part.evidence.nodes.size()) {
    finding.add({"mount-stuck-everywhere", {{"mount", mount.point}, {"nodes", dead.size()}}});
    finding.culprits.hosts.clear();
  }
  finding.add({"file-server-suspected"});
}

}  // namespace

std::optional<Diagnosis> file_system(const PartView& part) {
  const Threads blocked = part.roots_that(is_blocked_on_a_file);
  if (blocked.empty()) return std::nullopt;
  const model::Wait& wait = blocked[0]->wait();
  Diagnosis diagnosis =
      blame(blocked, model::Cause::file_system,
            {"blocked-on-file", {{"who", who_and_where(part, blocked)}, {"call", wait.call}, {"path", wait.path}}});
  model::Finding& finding = diagnosis.finding;
  std::set<std::string> paths;
  for (const ThreadView* thread : blocked) {
    if (!thread->wait().path.empty() && paths.size() < 100) paths.insert(thread->wait().path);
  }
  finding.culprits.paths.assign(paths.begin(), paths.end());
  if (!wait.mount) {
    finding.add({"mount-unknown"});
    return diagnosis;
  }
  finding.add({"on-mount", {{"mount", wait.mount->point}, {"type", wait.mount->type}, {"source", wait.mount->source}}});
  add_reach(part, *wait.mount, finding);
  return diagnosis;
}

}  // namespace hangdog::judge
