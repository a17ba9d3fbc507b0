#include "logs/reading.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "logs/flight_record.hpp"
#include "logs/last_words.hpp"
#include "logs/matcher.hpp"
#include "logs/torch_reader.hpp"
#include "model/text.hpp"

namespace hangdog::logs {
namespace {

constexpr size_t most_accounted_jobs = 5000;
constexpr size_t most_events_in_all = 30000;
constexpr const char* nothing_known = "it has no message that hangdog knows from a scheduler, a launcher or a library";

// LSF repeats the job's script in its report, between two rules.
class ScriptEcho {
 public:
  bool holds(std::string_view text) {
    if (lines_left_ == 0) {
      if (text == "# LSBATCH: User input") lines_left_ = 2000;
      return false;
    }
    lines_left_ = text.starts_with("----------") ? 0 : lines_left_ - 1;
    return true;
  }

 private:
  int lines_left_ = 0;
};

}  // namespace

void Reading::read_file(const std::string& path) {
  std::string dump;
  const auto take_dump = [&](std::string_view block) {
    if (dump.empty() && dump_form(block) == DumpForm::none) return false;
    if (dump.size() <= largest_dump) dump += block;
    return true;
  };
  const bool known =
      read(shown_path(path), [&](const LineCutter::Visit& visit) { return read_lines(path, visit, take_dump); });
  if (!dump.empty()) return read_dump(shown_path(path), dump, standings);
  if (!known) throw std::runtime_error(nothing_known);
}

void Reading::read_text(const std::string& name, std::string_view text) {
  if (dump_form(text) != DumpForm::none) return read_dump(name, text, standings);
  const bool known = read(name, [&](const LineCutter::Visit& visit) {
    LineCutter cutter(visit);
    cutter.feed(text);
    cutter.finish();
    return cutter.end();
  });
  if (!known) throw std::runtime_error(nothing_known);
}

bool Reading::read(const std::string& name, const std::function<StreamEnd(const LineCutter::Visit&)>& source) {
  bool known = false;
  Matcher matcher(name);
  TorchReader torch(name, standings);
  ScriptEcho echo;
  SacctReader sacct([&](AccountedJob job) {
    known = true;
    if (accounted.size() == most_accounted_jobs) accounted.pop_front();
    job.nodes = job.nodes.substr(0, 2000);
    accounted.emplace_back(name, std::move(job));
  });
  tasks.start_file(name);
  const StreamEnd end = source([&](const Line& line) {
    // A task's command or a job's name is the user's text, and no message.
    if (echo.holds(line.body)) return;
    if (tasks.read(line)) {
      known = true;
    } else if (!sacct.read(line)) {
      torch.read(line, matcher.read(line));
    }
  });
  sacct.finish();
  size_t passed_over = 0;
  std::vector<Event> found = matcher.finish();
  torch.finish(found);
  // The lines of a table or of a farm's log are the user's text.
  if (!known) add_last_words(name, end.last_lines, found);
  for (Event& event : found) {
    known = true;
    if (events.size() < most_events_in_all || (is_ending(event.kind) && events.size() < most_events_in_all + 1000)) {
      events.push_back(std::move(event));
    } else {
      ++passed_over;
    }
  }
  if (!known) {
    if (!sacct.problems.empty()) throw std::runtime_error(sacct.problems.front());
    if (sacct.saw_padded_table) throw std::runtime_error("sacct cuts its columns in this form: run it again with -P");
    if (sacct.saw_header()) throw std::runtime_error("sacct lists no job in it");
    return false;
  }
  for (const std::string& problem : sacct.problems)
    remarks.push_back(fmt::format("Passed over {}, {}.", name, problem));
  if (passed_over > 0)
    remarks.push_back(
        fmt::format("Passed over {} of {}, since there are too many.", model::counted(passed_over, "message"), name));
  if (end.long_lines > 0) {
    remarks.push_back(fmt::format("Of {} in {}, only the first and last {} were read.",
                                  model::counted(end.long_lines, "long line"), name, model::spoken_bytes(line_limit)));
  }
  return true;
}

}  // namespace hangdog::logs
