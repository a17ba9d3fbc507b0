#include "judge/causes.hpp"

namespace hangdog::judge {

std::optional<Diagnosis> disk_full(const PartView& part) {
  const Threads writers = part.roots_that([](const ThreadView& thread) {
    return thread.process->full_file &&
           (thread.waits_in(model::WaitKind::timer) || thread.activity == Activity::spinning);
  });
  if (writers.empty()) return std::nullopt;
  const model::FullFile& file = *writers[0]->process->full_file;
  const std::vector<model::Field> fields{{"who", who_and_where(part, writers)},
                                         {"path", file.path},
                                         {"mount", file.mount},
                                         {"quota", file.over_quota},
                                         {"spins", writers[0]->runs()}};
  Diagnosis diagnosis =
      blame(writers, model::Cause::file_system,
            file.mount.empty() ? Observation{"write-found-no-room", fields} : Observation{"disk-is-full", fields});
  if (!file.path.empty()) diagnosis.finding.culprits.paths = {file.path};
  return diagnosis;
}

}  // namespace hangdog::judge
