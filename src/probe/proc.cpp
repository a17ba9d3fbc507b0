#include "probe/proc.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>

#include "model/text.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

std::vector<Pid> numbers_in_folder(const std::string& folder) {
  std::vector<Pid> pids;
  for (const auto& name : sys::list_folder(folder)) {
    if (const auto pid = model::to_number<Pid>(name)) pids.push_back(*pid);
  }
  std::sort(pids.begin(), pids.end());
  return pids;
}

std::optional<Stat> stat_at(const std::string& path) {
  const auto text = sys::read_file(path);
  if (!text) return std::nullopt;
  // The name may itself hold spaces and brackets.
  const size_t open = text->find('(');
  const size_t close = text->rfind(')');
  if (close == std::string::npos) return std::nullopt;
  const auto fields = model::words(std::string_view(*text).substr(close + 1));
  if (fields.size() < 50) return std::nullopt;
  const auto field = [&](size_t number) { return model::to_number<uint64_t>(fields[number - 3]).value_or(0); };
  constexpr uint64_t fork_without_exec = 0x40;
  constexpr uint64_t kernel_thread = 0x200000;
  return Stat{text->substr(open + 1, close - open - 1),
              fields[0][0],
              static_cast<Pid>(field(4)),
              (field(9) & fork_without_exec) != 0,
              field(12),
              static_cast<int32_t>(field(20)),
              field(22),
              field(24) * getpagesize(),
              static_cast<int>(field(52)),
              static_cast<Pid>(field(5)),
              model::Seconds(field(14) + field(15) + field(16) + field(17)) / sysconf(_SC_CLK_TCK),
              field(33),
              field(34),
              static_cast<Pid>(field(6)),
              field(10),
              field(11),
              model::Seconds(field(15)) / sysconf(_SC_CLK_TCK),
              static_cast<int32_t>(field(39)),
              field(23),
              (field(9) & kernel_thread) != 0,
              field(48)};
}

std::optional<Io> io_in(std::string_view text) {
  const auto read = number_in(text, "rchar:");
  const auto written = number_in(text, "wchar:");
  if (!read || !written) return std::nullopt;
  return Io{*read, *written};
}

}  // namespace

std::string proc_path(Pid pid, std::string_view file) { return fmt::format("/proc/{}/{}", pid, file); }
std::string proc_path(Pid pid, Pid tid, std::string_view file) {
  return fmt::format("/proc/{}/task/{}/{}", pid, tid, file);
}

std::vector<Pid> list_processes() { return numbers_in_folder("/proc"); }
std::vector<Pid> list_threads(Pid pid) { return numbers_in_folder(proc_path(pid, "task")); }

std::optional<Pid> newest_pid() {
  const std::string text = sys::read_file("/proc/loadavg").value_or("");
  const auto fields = model::words(text);
  return fields.empty() ? std::nullopt : model::to_number<Pid>(fields.back());
}

bool is_ours(Pid pid) {
  struct stat status {};
  return stat(proc_path(pid, "").c_str(), &status) == 0 && (status.st_uid == geteuid() || geteuid() == 0);
}

model::Seconds Stat::age() const {
  timespec up{};
  clock_gettime(CLOCK_BOOTTIME, &up);
  return model::Seconds(
      std::max(0.0, up.tv_sec + up.tv_nsec * 1e-9 - static_cast<double>(started) / sysconf(_SC_CLK_TCK)));
}

std::optional<Stat> read_stat(Pid pid) { return stat_at(proc_path(pid, "stat")); }
std::optional<Stat> read_stat(Pid pid, Pid tid) { return stat_at(proc_path(pid, tid, "stat")); }
std::optional<Io> read_io(Pid pid) { return io_in(sys::read_file(proc_path(pid, "io")).value_or("")); }
std::optional<Io> read_io(Pid pid, Pid tid) { return io_in(sys::read_file(proc_path(pid, tid, "io")).value_or("")); }

IoInDetail read_io_in_detail(Pid pid) {
  const std::string text = sys::read_file(proc_path(pid, "io")).value_or("");
  return {io_in(text).value_or(Io{}), number_in(text, "write_bytes:").value_or(0),
          number_in(text, "syscw:").value_or(0)};
}

std::optional<uint64_t> read_resident_file_bytes(Pid pid) {
  const std::string text = sys::read_file(proc_path(pid, "statm")).value_or("");
  const auto fields = model::words(text);
  const auto pages = fields.size() < 3 ? std::nullopt : model::to_number<uint64_t>(fields[2]);
  return pages ? std::optional(*pages * getpagesize()) : std::nullopt;
}

std::optional<model::Seconds> read_cpu_time(Pid pid) {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) return std::nullopt;
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

std::optional<Schedule> read_schedule(Pid pid, Pid tid) {
  const std::string text = sys::read_file(proc_path(pid, tid, "schedstat")).value_or("");
  const auto fields = model::words(text);
  if (fields.size() < 3) return std::nullopt;
  const auto field = [&](size_t index) { return model::to_number<uint64_t>(fields[index]).value_or(0); };
  // A kernel that keeps no such figures shows zeros.
  if (field(2) == 0) return std::nullopt;
  return Schedule{std::chrono::nanoseconds(field(0)), std::chrono::nanoseconds(field(1)), field(2)};
}

std::optional<Owner> read_owner(Pid pid) {
  const std::string status = sys::read_file(proc_path(pid, "status")).value_or("");
  const auto user = number_in(status, "Uid:");
  const auto group = number_in(status, "Gid:");
  if (!user || !group) return std::nullopt;
  return Owner{static_cast<unsigned>(*user), static_cast<unsigned>(*group)};
}

model::IdSet allowed_cpus_of(Pid tid) {
  const std::string status = sys::read_file(proc_path(tid, "status")).value_or("");
  return model::IdSet::parse(value_in(status, "Cpus_allowed_list:").value_or("")).value_or(model::IdSet());
}

Pid id_in_its_namespace(Pid pid, Pid tid) {
  const std::string status = sys::read_file(proc_path(pid, tid, "status")).value_or("");
  const auto ids = model::words(value_in(status, "NSpid:").value_or(""));
  return ids.empty() ? tid : model::to_number<Pid>(ids.back()).value_or(tid);
}

Pid thread_known_as(Pid pid, Pid id) {
  const auto numbering_of = [](Pid process) { return sys::read_link(proc_path(process, "ns/pid")); };
  const auto numbering = numbering_of(pid);
  if (!numbering || numbering == numbering_of(getpid())) return id;
  for (const Pid process : list_processes()) {
    if (numbering_of(process) != numbering) continue;
    for (const Pid tid : list_threads(process)) {
      if (id_in_its_namespace(process, tid) == id) return tid;
    }
  }
  return id;
}

bool is_in_its_turn(Pid pid, Pid tid, const Schedule& schedule) {
  const std::string status = sys::read_file(proc_path(pid, tid, "status")).value_or("");
  const auto given_up = number_in(status, "voluntary_ctxt_switches:");
  const auto taken_away = number_in(status, "nonvoluntary_ctxt_switches:");
  return given_up && taken_away && schedule.turns == *given_up + *taken_away + 1;
}

std::optional<std::string_view> value_in(std::string_view text, std::string_view key) {
  for (size_t at = 0; (at = text.find(key, at)) != std::string_view::npos; ++at) {
    if (at > 0 && text[at - 1] != '\n') continue;
    text.remove_prefix(at + key.size());
    return model::trim(text.substr(0, text.find('\n')));
  }
  return std::nullopt;
}

std::optional<uint64_t> number_in(std::string_view text, std::string_view key) {
  const auto value = value_in(text, key);
  return value ? model::to_number<uint64_t>(value->substr(0, value->find_first_of(" \t"))) : std::nullopt;
}

Variables read_variables(Pid pid) { return parse_variables(sys::read_file(proc_path(pid, "environ")).value_or("")); }

Variables parse_variables(std::string_view text) {
  Variables variables;
  for (const auto entry : model::split(text, '\0')) {
    const size_t equals = entry.find('=');
    if (equals != std::string_view::npos) variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return variables;
}

std::string value_of_variable(const Variables& variables, std::string_view name) {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second;
}

std::vector<std::string> read_command(Pid pid) {
  std::string text = sys::read_file(proc_path(pid, "cmdline"), size_t{128} << 10).value_or("");
  if (text.empty()) return {};
  if (text.back() == '\0') text.pop_back();
  const auto pieces = model::split(text, '\0');
  return {pieces.begin(), pieces.end()};
}

}  // namespace hangdog::probe
