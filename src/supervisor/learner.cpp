#include "supervisor/learner.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "history/inputs.hpp"
#include "history/store.hpp"
#include "model/text.hpp"
#include "supervisor/checkpoints/ask_a_child.hpp"
#include "supervisor/console/console.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

using model::Seconds;

// The job waits this long for its files, and again for the history.
constexpr Seconds reading_limit{10};
// Machines and libraries change, so older runs are left out.
constexpr Seconds memory_span{90 * 24 * 3600};

// All that makes it another job, its files aside.
std::vector<std::string> traits_of(const RunOptions& options, const scheduler::Allocation& allocation) {
  const std::string& name = allocation.job_name;
  const char* threads = getenv("OMP_NUM_THREADS");
  std::vector<std::string> traits = options.command;
  traits.push_back(options.progress);
  traits.push_back(name.substr(std::min(name.find_first_of("_["), name.size())));
  traits.push_back(fmt::format("{} {} {} {} {}", allocation.hosts.size(), allocation.cores, options.recorder,
                               options.tasks, threads == nullptr ? "" : threads));
  for (const scheduler::NodeGroup& group : allocation.groups) traits.push_back(std::to_string(group.gpus.value_or(0)));
  return traits;
}

struct Experience {
  int32_t runs = 0;
  int32_t with_other_files = 0;
  Seconds longest_silence{};
  HANGDOG_FIELDS(runs, with_other_files, longest_silence)
};

Experience recall(uint32_t job, uint32_t folder, const history::Survey& files) {
  std::vector<history::Lesson> lessons;
  const auto since = static_cast<int64_t>(sys::wall_clock() - memory_span.count());
  history::load(history::default_folder(), since, [&](const history::Record& record) {
    if (record.lesson && record.lesson->job == job) lessons.push_back(*record.lesson);
  });
  Experience known;
  for (const history::Lesson& lesson : history::with_the_same_files(lessons, files, folder)) {
    ++known.runs;
    known.longest_silence = std::max(known.longest_silence, lesson.longest_silence);
  }
  known.with_other_files = static_cast<int32_t>(lessons.size()) - known.runs;
  return known;
}

}  // namespace

Learner::Learner(const RunOptions& options, const scheduler::Allocation& allocation)
    : options_(options),
      standard_input_(sys::read_link("/proc/self/fd/0").value_or("")),
      job_(history::digest_of(traits_of(options, allocation))),
      folder_(history::digest_of({sys::read_link("/proc/self/cwd").value_or("")})) {
  if (options.rules.learns) at_the_start_ = survey(problem_);
}

std::optional<history::Survey> Learner::survey(std::string& problem) const {
  problem = "the job's files cannot be read in time";
  try {
    return ask_a_child(reading_limit, [this] {
      return history::survey_files(options_.command, standard_input_, {options_.out, history::default_folder()});
    });
  } catch (const std::runtime_error& error) {
    problem = error.what();
    return std::nullopt;
  }
}

void Learner::set_limit(model::Rules& rules) const {
  const auto without_one = [](const std::string& reason) {
    say(fmt::format("--max-silence auto sets no limit from history: {}", reason));
  };
  if (!at_the_start_) return without_one(problem_);
  std::optional<Experience> known;
  try {
    known = ask_a_child(reading_limit, [this, &files = *at_the_start_] { return recall(job_, folder_, files); });
  } catch (const std::runtime_error& error) {
    return without_one(error.what());
  }
  if (!known) return without_one("the history does not answer");
  if (known->runs < model::enough_to_learn_from) {
    return without_one(fmt::format(
        "it needs {} runs that finished under it with this command, input and size, and knows of {}{}",
        model::enough_to_learn_from, known->runs,
        known->with_other_files > 0 ? fmt::format(" ({} more had other files)", known->with_other_files) : ""));
  }
  rules.max_silence = std::max(known->longest_silence * model::margin_of_a_stall, rules.patience);
  say(fmt::format("--max-silence auto sets the limit at {}: in {} earlier runs of this job, the longest silence was {}",
                  model::spoken(*rules.max_silence), known->runs, model::spoken(known->longest_silence)));
}

std::optional<history::Lesson> Learner::lesson_of(const Outcome& outcome) const {
  std::string ignored;
  const auto at_the_end = at_the_start_ ? survey(ignored) : std::nullopt;
  if (!at_the_start_ || !at_the_end) return std::nullopt;
  history::Lesson lesson{.job = job_, .folder = folder_, .longest_silence = outcome.longest_silence};
  history::note_files(lesson, *at_the_start_, *at_the_end);
  return lesson;
}

}  // namespace hangdog::supervisor
