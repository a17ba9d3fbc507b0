// Reads the table that `sacct -P` prints.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "logs/lines.hpp"
#include "model/duration.hpp"

namespace hangdog::logs {

// One attempt of one job, with its steps folded in.
struct AccountedJob {
  int64_t line = 0;
  std::string row;
  std::string id;
  std::string raw_id;  // differs for an element of an array; empty if that column is missing
  std::string name;
  std::string state;  // its first word: "CANCELLED"
  std::string nodes;
  std::string failed_node;
  int32_t exit_code = 0;
  int32_t signal = 0;               // that killed the job or a step of it, other than in cleaning up
  bool signal_is_inferred = false;  // from an exit code
  bool output_unopened = false;
  bool out_of_memory = false;
  std::optional<int64_t> ended;  // seconds since 1970
  std::optional<model::Seconds> elapsed;
  std::optional<model::Seconds> cpu_time;
  int32_t cpus = 0;
};

class SacctReader {
 public:
  using Visit = std::function<void(AccountedJob)>;
  explicit SacctReader(Visit visit) : visit_(std::move(visit)) {}

  // Whether the line was a header or a row.
  bool read(const Line& line);
  void finish();

  bool saw_header() const { return !columns_.empty(); }
  // By its name in lower case.
  bool has_column(const std::string& name) const { return columns_.contains(name); }

  bool saw_padded_table = false;  // sacct without -P, whose columns are cut
  size_t bad_rows = 0;
  std::vector<std::string> problems;  // of the first few: "line 7: ..."

 private:
  using Row = std::vector<std::string_view>;
  bool read_header(const Line& line);
  bool read_row(const Line& line);
  std::string_view cell(const Row& row, const char* column) const;
  void read_job(const Line& line, const Row& row);
  void fold_step(const Row& row);
  void reject(const Line& line, const std::string& problem);

  Visit visit_;
  char delimiter_ = '|';
  size_t width_ = 0;
  std::map<std::string, size_t, std::less<>> columns_;
  std::optional<AccountedJob> job_;
  std::string begun_row_;  // that ends within the job's name
};

}  // namespace hangdog::logs
