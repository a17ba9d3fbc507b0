#include "logs/sacct.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <csignal>
#include <ctime>
#include <utility>

#include "model/text.hpp"

namespace hangdog::logs {
namespace {

constexpr size_t most_sacct_problems = 5;

std::string in_case(std::string_view text, int (*convert)(int)) {
  std::string converted(text);
  for (char& c : converted) c = static_cast<char>(convert(static_cast<unsigned char>(c)));
  return converted;
}

// With --delimiter=, a list of nodes still has commas in its brackets.
std::vector<std::string_view> cells_of(std::string_view text, char delimiter) {
  std::vector<std::string_view> cells;
  char closing = 0;
  for (size_t at = 0, start = 0; at <= text.size(); ++at) {
    if (at == text.size() || (closing == 0 && text[at] == delimiter)) {
      std::string_view cell = model::trim(text.substr(start, at - start));
      if (cell.size() > 1 && cell.front() == '"' && cell.back() == '"') cell = cell.substr(1, cell.size() - 2);
      cells.push_back(cell);
      start = at + 1;
    } else if (closing != 0) {
      if (text[at] == closing) closing = 0;
    } else if (delimiter != '|' && (text[at] == '"' || text[at] == '[')) {
      closing = text[at] == '[' ? ']' : '"';
    }
  }
  return cells;
}

bool is_unset(std::string_view cell) { return model::is_one_of(cell, {"", "Unknown", "None", "None assigned"}); }

// sacct prints local time, or seconds since 1970 under SLURM_TIME_FORMAT=%s.
std::optional<int64_t> time_in(std::string_view cell) {
  if (cell.size() == 10 && !model::contains(cell, "-")) return model::to_number<int64_t>(cell);
  std::string text(cell);
  std::replace(text.begin(), text.end(), ' ', 'T');
  std::tm parts{};
  parts.tm_isdst = -1;
  const char* end = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (end == nullptr || *end != 0 || text[4] != '-') return std::nullopt;
  return mktime(&parts);
}

struct ExitCell {
  int32_t code = 0;
  int32_t signal = 0;
  bool output_unopened = false;

  explicit ExitCell(std::string_view cell) {
    const auto parts = model::split(cell, ':');
    code = model::to_number<int32_t>(parts[0]).value_or(0);
    const int32_t second = parts.size() > 1 ? model::to_number<int32_t>(parts[1]).value_or(0) : 0;
    // Slurm's own errors show there too, as their lowest seven bits.
    constexpr int32_t cannot_open_output = 53;
    output_unopened = second == cannot_open_output;
    signal = second <= SIGSYS ? second : 0;
  }
  int32_t crash() const {
    // A shell reports a signal as 128 more, and sacct takes that off again. Programs often exit with 4, 7 or 8
    // themselves.
    if (signal == 0 && (code == SIGSEGV || code == SIGABRT)) return code;
    const int32_t number = signal != 0 ? signal : std::max(code, 0) - 128;
    return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL || number == SIGABRT ? number
                                                                                                              : 0;
  }
};

}  // namespace

bool SacctReader::read_header(const Line& line) {
  const std::string_view text = line.body;
  if (text.size() < 11 || (text[0] >= '0' && text[0] <= '9')) return false;
  if (!model::contains(text, "JobID") && (line.number > 10 || !model::contains_any(text, {"JOBID", "jobid"})))
    return false;
  const size_t at = text.find_first_of("|\t;,");
  const char delimiter = at == std::string_view::npos ? ' ' : text[at];
  const Row names = delimiter == ' ' ? model::words(text) : cells_of(text, delimiter);
  decltype(columns_) columns;
  for (size_t index = 0; index < names.size(); ++index) columns.emplace(in_case(names[index], std::tolower), index);
  if (!columns.contains("jobid") && columns.contains("jobidraw")) columns["jobid"] = columns["jobidraw"];
  if (!columns.contains("jobid") || !columns.contains("state")) return false;
  if (delimiter == ' ') return saw_padded_table = true;
  finish();
  columns_ = std::move(columns);
  delimiter_ = delimiter;
  width_ = names.size();
  return true;
}

std::string_view SacctReader::cell(const Row& row, const char* column) const {
  const auto found = columns_.find(column);
  return found == columns_.end() || is_unset(row[found->second]) ? std::string_view() : row[found->second];
}

bool SacctReader::read(const Line& line) {
  const std::string begun = std::exchange(begun_row_, {});
  if (read_header(line)) return true;
  if (begun.empty()) return read_row(line);
  // sacct does not escape a line break in a job's name. Its first part has been counted as a bad row.
  Line joined = line;
  const std::string text = begun + ' ' + std::string(line.body);
  joined.body = text;
  if (cells_of(text, delimiter_).size() > width_) return read_row(line);
  if (bad_rows-- <= most_sacct_problems) problems.pop_back();
  return read_row(joined);
}

bool SacctReader::read_row(const Line& line) {
  if (!saw_header() || line.body.find(delimiter_) == std::string_view::npos) return false;
  Row row = cells_of(line.body, delimiter_);
  if (delimiter_ == '\t' && row.size() < width_) row.resize(width_);  // empty cells at the end were trimmed away
  if (row.size() > width_ && has_column("jobname")) {
    // sacct does not escape a delimiter in a job's name.
    const auto name = row.begin() + columns_["jobname"];
    row.erase(name + 1, name + 1 + (row.size() - width_));
  }
  const std::string_view id = columns_["jobid"] < row.size() ? row[columns_["jobid"]] : "";
  if (id.empty() || std::isdigit(static_cast<unsigned char>(id[0])) == 0) return false;
  if (row.size() != width_ || line.cut) {
    reject(line, fmt::format("it has {}, and the header has {}", model::counted(row.size(), "column"), width_));
    constexpr size_t longest_name = 1024;
    if (has_column("jobname") && row.size() == columns_["jobname"] + 1 && row.back().size() < longest_name)
      begun_row_ = line.body;
  } else if (const size_t dot = id.find('.'); dot == std::string_view::npos) {
    read_job(line, row);
  } else if (job_ && job_->id == id.substr(0, dot)) {
    fold_step(row);
  }
  return true;
}

void SacctReader::read_job(const Line& line, const Row& row) {
  finish();
  const std::string_view state = cell(row, "state");
  AccountedJob job{.line = line.number,
                   .row = model::shortened(line.body, 300),
                   .id = std::string(cell(row, "jobid")),
                   .raw_id = std::string(cell(row, "jobidraw")),
                   .name = std::string(cell(row, "jobname")),
                   .state = in_case(state.substr(0, state.find_first_of(" +")), std::toupper),
                   .nodes = std::string(cell(row, "nodelist")),
                   .failed_node = std::string(cell(row, "failednode")),
                   .elapsed = model::parse_duration(cell(row, has_column("elapsed") ? "elapsed" : "elapsedraw")),
                   .cpu_time = model::parse_duration(cell(row, "totalcpu"))};
  job.cpus = model::to_number<int32_t>(cell(row, has_column("ncpus") ? "ncpus" : "alloccpus")).value_or(0);
  for (const char* column : {"end", "start", "submit"}) {
    const std::string_view text = cell(row, column);
    if (text.empty()) continue;
    job.ended = time_in(text);
    if (!job.ended) {
      return reject(line, fmt::format("the time \"{}\" is not like 2025-01-31T14:00:00 (unset SLURM_TIME_FORMAT)",
                                      model::printable(model::shortened(text, 40))));
    }
    if (column != std::string_view("end") && job.elapsed) *job.ended += static_cast<int64_t>(job.elapsed->count());
    break;
  }
  const ExitCell exit(cell(row, "exitcode"));
  job.exit_code = exit.code;
  job.out_of_memory = job.state.starts_with("OUT_OF_ME");
  job.signal = job.state == "FAILED" && exit.signal != 0 ? exit.signal : exit.crash();
  job.signal_is_inferred = exit.signal == 0 && exit.code == job.signal;
  job.output_unopened = exit.output_unopened;
  job_ = std::move(job);
}

void SacctReader::fold_step(const Row& row) {
  if (cell(row, "state").starts_with("OUT_OF_ME")) job_->out_of_memory = true;
  const ExitCell exit(cell(row, "exitcode"));
  job_->output_unopened |= exit.output_unopened;
  if (exit.crash() != 0 && (job_->signal == 0 || job_->signal == SIGKILL || job_->signal_is_inferred)) {
    job_->signal = exit.crash();
    job_->signal_is_inferred = exit.code == job_->signal;
  }
  // Slurm kills the steps of a job that it ends, so SIGKILL counts only in a job that failed by itself.
  if (job_->signal == 0 && job_->state == "FAILED" && exit.signal == SIGKILL) job_->signal = SIGKILL;
}

void SacctReader::reject(const Line& line, const std::string& problem) {
  if (++bad_rows <= most_sacct_problems) problems.push_back(fmt::format("line {}: {}", line.number, problem));
}

void SacctReader::finish() {
  if (job_) visit_(std::move(*job_));
  job_.reset();
}

}  // namespace hangdog::logs
