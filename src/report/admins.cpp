#include "report/admins.hpp"

#include <fmt/core.h>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "report/phrases.hpp"

namespace hangdog::report {
namespace {

std::string first_few(std::vector<std::string> items) {
  constexpr size_t most = 4;
  const size_t count = items.size();
  items.resize(std::min(count, most));
  return model::join(items, ", ") + (count > most ? fmt::format(" and {} more", count - most) : "");
}

const char* fault_named(model::Cause cause) {
  return cause == model::Cause::node_lost     ? "node failure"
         : cause == model::Cause::file_system ? "file system problem"
         : cause == model::Cause::gpu         ? "GPU fault"
                                              : "network fault";
}

}  // namespace

bool concerns_admins(const model::Incident& incident) {
  const model::Verdict& verdict = incident.verdict;
  return verdict.cause == model::Cause::node_lost || verdict.cause == model::Cause::file_system ||
         (verdict.cause == model::Cause::gpu && !verdict.culprits.devices.empty()) ||
         (verdict.cause == model::Cause::network && incident.job.hosts.size() > 1);
}

std::string note_for_admins(const model::Incident& incident) {
  constexpr size_t most_facts = 10;
  const model::Verdict& verdict = incident.verdict;
  const model::Job& job = incident.job;
  const auto& hosts = verdict.culprits.hosts;
  std::string note;
  const auto line = [&](const std::string& text) { note += model::printable(model::shortened(text, 600)) + "\n"; };
  const auto field = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) line(fmt::format("  {:<16}{}", name, value));
  };
  const std::string name = job.id.empty() ? "job" : (job.scheduler.empty() ? "process " : "job ") + job.id;
  line(fmt::format("Subject: Possible {}{} ({})", fault_named(*verdict.cause),
                   hosts.empty() ? "" : " on " + model::named_hosts(hosts), name));
  note += "\nHello,\n\n";
  line(fmt::format("My {} stopped making progress, and the cause seems to lie outside the program.", name));
  line(verdict.summary);
  note += "\n";
  field("Job", job.scheduler.empty() ? job.id : fmt::format("{} ({})", job.id, job.scheduler));
  field("Its nodes", model::compress_hosts(job.hosts));
  field("Suspect nodes", model::compress_hosts(hosts));
  field("Devices", first_few(verdict.culprits.devices));
  field("Files", first_few(verdict.culprits.paths));
  if (incident.taken_at > 0) {
    // `why` knows only that the job has been still for at least this long.
    if (verdict.silence)
      field(incident.watched_for ? "Still since" : "Last progress",
            time_stamp(incident.taken_at - verdict.silence->count()));
    field("Seen at", time_stamp(incident.taken_at));
  }
  field("Command", model::shortened(model::shell_line(job.command), 200));
  field("MPI", job.mpi_library);
  if (!verdict.facts.empty() || !verdict.quotes.empty()) note += "\nWhat was seen:\n";
  for (size_t index = 0; index < std::min(verdict.facts.size(), most_facts); ++index)
    line("  - " + verdict.facts[index]);
  for (size_t index = 0; index < std::min<size_t>(verdict.quotes.size(), 5); ++index)
    line("  | " + verdict.quotes[index].text);
  return note +
         "\nCould you look into it? This note was made by hangdog, and report.html has the rest.\n\nThank you.\n";
}

}  // namespace hangdog::report
