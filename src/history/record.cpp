#include "history/record.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "model/host_list.hpp"
#include "model/text.hpp"

namespace hangdog::history {
namespace {

constexpr std::string_view opening = "hangdog-run";
constexpr int record_format = 1;
// Plain names are read several times faster than ranges, so only long lists are compressed.
constexpr size_t most_plain_hosts = 256;

template <typename Enum>
std::optional<Enum> by_name(std::string_view name, Enum last) {
  for (int number = 0; number <= static_cast<int>(last); ++number) {
    if (name_of(static_cast<Enum>(number)) == name) return static_cast<Enum>(number);
  }
  return std::nullopt;
}

std::string host_line(const std::vector<std::string>& hosts) {
  return hosts.size() > most_plain_hosts ? model::compress_hosts(hosts) : model::join(hosts, ",");
}

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), piece.size() + 1));
  return piece;
}

std::vector<std::string> hosts_in(std::string_view list) {
  if (model::contains(list, "[")) {
    if (auto hosts = model::expand_hosts(list)) return std::move(*hosts);
    throw std::runtime_error("its list of nodes is damaged");
  }
  std::vector<std::string> hosts;
  hosts.reserve(std::count(list.begin(), list.end(), ',') + 1);
  while (!list.empty()) {
    if (const auto host = take_until(list, ','); !host.empty()) hosts.emplace_back(host);
  }
  return hosts;
}

std::optional<Lesson> lesson_in(std::string_view text) {
  const auto milliseconds = model::to_number<int64_t>(take_until(text, ' '));
  const auto job = model::to_number<uint32_t>(take_until(text, ' '));
  const auto folder = model::to_number<uint32_t>(take_until(text, ' '));
  if (!milliseconds || !job || !folder) return std::nullopt;
  return Lesson{*job, *folder, std::string(text), std::chrono::milliseconds(*milliseconds)};
}

// Unknown keys are passed over, so that later releases can add some.
Record take_record(std::string_view& text) {
  Record record;
  std::optional<Outcome> outcome;
  std::optional<int64_t> ended;
  while (!text.empty()) {
    std::string_view value = model::trim(take_until(text, '\n'));
    const std::string_view key = take_until(value, ' ');
    if (key == "job") record.job = value;
    if (key == "array-task") record.array_task = value;
    if (key == "ended") ended = model::to_number<int64_t>(value);
    if (key == "hosts") record.hosts = hosts_in(value);
    if (key == "outcome") outcome = by_name(value, Outcome::node_failed);
    if (key == "cause") record.cause = by_name(value, model::Cause::leftover).value_or(model::Cause::unknown);
    if (key == "proven") record.proven = value == "yes";
    if (key == "culprits") record.culprits = hosts_in(value);
    if (key == "program") record.program = value;
    if (key == "mpi") record.mpi_library = value;
    if (key == "source") record.imported = value == "sacct";
    if (key == "silence") record.lesson = lesson_in(value);
    if (key == "folder-inputs" && record.lesson) record.lesson->folder_inputs = value;
    if (key == "folder-outputs" && record.lesson) record.lesson->folder_outputs = value;
    if (key != "end") continue;
    if (!outcome || !ended) throw std::runtime_error("its outcome or its time is missing or damaged");
    record.outcome = *outcome;
    record.ended = *ended;
    return record;
  }
  throw std::runtime_error("it is cut short");
}

}  // namespace

std::string_view name_of(Outcome outcome) {
  constexpr std::array names{"finished", "error", "cancelled", "hung", "crashed", "timed-out", "node-failed"};
  return names.at(static_cast<size_t>(outcome));
}

bool is_failure(Outcome outcome) { return outcome >= Outcome::hung; }

std::string to_text(const Record& record) {
  std::string text = fmt::format("{} {}\n", opening, record_format);
  const auto put = [&](std::string_view key, std::string_view value) {
    if (!value.empty()) text += fmt::format("{} {}\n", key, model::printable(value));
  };
  put("job", record.job);
  put("array-task", record.array_task);
  put("ended", std::to_string(record.ended));
  put("hosts", host_line(record.hosts));
  put("outcome", name_of(record.outcome));
  put("cause", record.cause ? name_of(*record.cause) : "");
  put("proven", record.proven ? "yes" : "");
  put("culprits", host_line(record.culprits));
  put("program", record.program);
  put("mpi", model::shortened(record.mpi_library.substr(0, record.mpi_library.find('\n')), 200));
  put("source", record.imported ? "sacct" : "");
  if (const auto& lesson = record.lesson) {
    put("silence",
        fmt::format("{} {} {} {}", std::chrono::ceil<std::chrono::milliseconds>(lesson->longest_silence).count(),
                    lesson->job, lesson->folder, lesson->inputs));
    put("folder-inputs", lesson->folder_inputs);
    put("folder-outputs", lesson->folder_outputs);
  }
  return text + "end\n";
}

void parse_records(std::string_view text, const std::function<void(const Record&)>& visit) {
  if (model::trim(text).empty()) throw std::runtime_error("it is empty");
  while (!(text = model::trim(text)).empty()) {
    std::string_view first = model::trim(take_until(text, '\n'));
    const auto format = take_until(first, ' ') == opening ? model::to_number<int>(first) : std::nullopt;
    if (!format) throw std::runtime_error("it is not a record of a run");
    if (*format > record_format)
      throw std::runtime_error(fmt::format("a newer hangdog wrote it, in format {}", *format));
    visit(take_record(text));
  }
}

}  // namespace hangdog::history
