#include "history/import.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "history/store.hpp"
#include "logs/sacct.hpp"
#include "model/host_list.hpp"
#include "model/text.hpp"

namespace hangdog::history {
namespace {

constexpr const char* sacct_command = "sacct -PD -S now-30days -o JobID,JobIDRaw,JobName,State,ExitCode,End,NodeList";

std::optional<Outcome> outcome_of(const logs::AccountedJob& job) {
  if (model::is_one_of(job.state, {"NODE_FAIL", "BOOT_FAIL"})) return Outcome::node_failed;
  if (job.out_of_memory) return Outcome::error;
  if (model::is_one_of(job.state, {"TIMEOUT", "DEADLINE"})) return Outcome::timed_out;
  if (model::is_one_of(job.state, {"CANCELLED", "PREEMPTED", "REQUEUED", "REVOKED"})) return Outcome::cancelled;
  if (!model::is_one_of(job.state, {"COMPLETED", "FAILED"})) return std::nullopt;
  if (job.signal != 0) return Outcome::crashed;
  return job.state == "FAILED" ? Outcome::error : Outcome::finished;
}

Record record_of(const logs::AccountedJob& job, Outcome outcome, std::vector<std::string> hosts, int64_t now) {
  Record record{.job = job.raw_id.empty() ? job.id : job.raw_id,
                .ended = job.ended.value_or(now),
                .hosts = std::move(hosts),
                .outcome = outcome,
                .program = model::printable(job.name),
                .imported = true};
  if (job.id != record.job && model::contains(job.id, "_")) record.array_task = job.id;
  if (outcome == Outcome::crashed) record.cause = model::Cause::crash;
  if (outcome == Outcome::node_failed) {
    record.cause = model::Cause::node_lost;
    record.culprits =
        record.hosts.size() == 1 ? record.hosts : model::expand_hosts(job.failed_node).value_or(record.culprits);
  }
  return record;
}

bool is_host_name(const std::string& name) {
  return std::ranges::all_of(name,
                             [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.'; });
}

}  // namespace

Imported import_sacct(const std::string& path, const std::string& folder, Ledger& ledger, int64_t since, int64_t now) {
  Imported imported;
  std::string text;
  int64_t newest = 0;
  logs::SacctReader reader([&](const logs::AccountedJob& job) {
    const auto outcome = outcome_of(job);
    auto hosts = model::expand_hosts(job.nodes);
    if (!hosts || !std::ranges::all_of(*hosts, is_host_name)) {
      if (++imported.bad_rows <= 5)
        imported.problems.push_back(fmt::format("line {}: \"{}\" is no list of nodes", job.line,
                                                model::printable(model::shortened(job.nodes, 40))));
    } else if (!outcome || hosts->empty()) {
      ++imported.not_over;
    } else if (job.ended.value_or(now) < since) {
      ++imported.expired;
    } else if (const Record record = record_of(job, *outcome, std::move(*hosts), now); !ledger.add(record)) {
      ++imported.known;
    } else {
      ++imported.added;
      imported.undated += job.ended ? 0 : 1;
      newest = std::max(newest, record.ended);
      text += to_text(record);
    }
  });
  try {
    logs::read_lines(path, [&](const logs::Line& line) { reader.read(line); });
    reader.finish();
    if (!reader.saw_header()) {
      throw std::runtime_error(fmt::format("{}. Make it with: {}",
                                           reader.saw_padded_table
                                               ? "sacct cuts its columns without -P"
                                               : "it has no header with the columns JobID and State",
                                           sacct_command));
    }
    if (!reader.has_column("nodelist"))
      throw std::runtime_error(fmt::format("it has no column NodeList. Make it with: {}", sacct_command));
    imported.bad_rows += reader.bad_rows;
    imported.problems.insert(imported.problems.end(), reader.problems.begin(), reader.problems.end());
    if (imported.bad_rows > 0 && imported.added + imported.known + imported.expired == 0)
      throw std::runtime_error(imported.problems.front());
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot import {}: {}", logs::shown_path(path), error.what()));
  }
  if (!text.empty()) add_file(folder, newest, text);
  return imported;
}

}  // namespace hangdog::history
