#include "supervisor/checkpoints/checkpoints.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <span>

#include "model/settings.hpp"
#include "model/text.hpp"
#include "recover/advice.hpp"
#include "recover/resume_input.hpp"
#include "recover/script.hpp"
#include "recover/second_job.hpp"
#include "supervisor/checkpoints/ask_a_child.hpp"
#include "supervisor/console/console.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

using model::Seconds;
using Lines = std::vector<std::string>;

// A report must not wait for a slow file system.
constexpr Seconds advice_limit{1};

// Before a restart it is worth waiting for a slow file system.
constexpr Seconds search_limit{60};

recover::Plan plan_for(const recover::Request& request) {
  return recover::make_plan(request, recover::load_recipes(recover::recipe_folders()));
}

std::vector<recover::Script> scripts_in(const Traces& traces) {
  std::vector<recover::Script> scripts;
  for (const auto& program : traces.programs) {
    auto script = recover::script_in(program.command, program.folder);
    if (script && std::ranges::count(scripts, script->text, &recover::Script::text) == 0)
      scripts.push_back(std::move(*script));
  }
  return scripts;
}

// Beside the program's own files, where every rank can read it. Returns its path; none if it needs no copy.
std::string write_input_copy(const recover::Plan& plan, const recover::Search& search, int number) {
  if (!search.newest || !search.obstacle.empty() || !plan.recipe || !plan.recipe->resume.copies_input() ||
      !plan.request.resume.empty())
    return "";
  std::string path = fmt::format("{}/hangdog-resume-{}-{}.in", plan.line.folder, getppid(), number);
  sys::write_file(path, recover::resuming_input(plan, search.newest->path));
  return path;
}

Lines second_job_after(const recover::Plan& plan, const recover::Search& search) {
  // The refusal to restart has named that.
  if (!search.obstacle.empty()) return {};
  try {
    return ask_a_child(search_limit, [&] { return recover::lines_for_a_second_job(plan, search); }).value_or(Lines());
  } catch (const std::runtime_error&) {
    return {};
  }
}

// What is known of a program with a recipe that has run inside the script.
struct InsideTheScript {
  bool leaves_it_to_the_script = false;  // to resume it from a new checkpoint
  Lines objection;
  Lines second_job;
  std::vector<recover::Cut> cuts;
  HANGDOG_FIELDS(leaves_it_to_the_script, objection, second_job, cuts)
};

Lines advise(const std::function<recover::Plan()>& make_plan, recover::Circumstances circumstances,
             const model::Evidence& evidence, const model::Verdict& verdict, bool restarts) {
  if (!verdict.tasks.empty() || verdict.state == model::State::finished) return {};
  if (evidence.occasion != model::Occasion::crash) circumstances.open_files = evidence.files_being_written();
  const bool has_stopped = verdict.state != model::State::suspect && verdict.state != model::State::moving;
  const auto search = [&] {
    const recover::Plan plan = make_plan();
    return recover::checkpoint_advice(
        plan, recover::find_checkpoint(plan, circumstances),
        {evidence.taken_at, evidence.job.age, verdict.silence.value_or(Seconds(0)),
         verdict.state == model::State::timed_out && evidence.occasion != model::Occasion::crash,
         has_stopped && !restarts});
  };
  try {
    return ask_a_child(advice_limit, search)
        .value_or(Lines{"The job's folder does not answer, so hangdog cannot look for checkpoints."});
  } catch (const std::runtime_error& error) {
    return {error.what()};
  }
}

}  // namespace

Lines checkpoint_advice_from(const model::Evidence& evidence, const model::Verdict& verdict, bool restarts) {
  const auto make_plan = [&] {
    const recover::Cookbook cookbook = recover::load_recipes(recover::recipe_folders());
    for (const model::Process& process :
         evidence.nodes.empty() ? std::span<const model::Process>() : evidence.nodes[0].processes) {
      const std::string* folder = model::setting_of(process, "working-folder");
      if (process.command->empty() || folder == nullptr) continue;
      recover::Plan plan =
          recover::make_plan({.command = *process.command, .folder = *folder, .lacks_its_launcher = true}, cookbook);
      if (plan.recipe) return plan;
    }
    return recover::Plan{};
  };
  return advise(make_plan, {}, evidence, verdict, restarts);
}

Checkpoints::Checkpoints(const recover::Request& request, bool continues) {
  const bool relied_on = request.restart || !request.checkpoint.empty() || !request.resume.empty();
  try {
    const auto before =
        ask_a_child(Seconds(relied_on ? 60 : 0.2), [&] { return recover::list_checkpoints(plan_for(request)); });
    if (!before && relied_on) throw std::runtime_error(request.folder + " does not answer");
    if (!before) return;
    if (!continues) circumstances_.before = *before;
  } catch (const std::runtime_error&) {
    if (relied_on) throw;
    return;
  }
  plan_ = plan_for(request);
  for (const auto& notice : plan_->notices) say(notice);
  const bool begins_again = plan_->lammps && plan_->lammps->starts_from.empty() && !plan_->is_set_to_resume;
  if (request.restart && begins_again && !circumstances_.before.empty()) {
    say(
        fmt::format("This job does not go on from {}, which an earlier one has left. It starts from the beginning, and "
                    "may overwrite that.",
                    recover::shown(*plan_, circumstances_.before.front().path)));
  }
}

Lines Checkpoints::advice(const model::Evidence& evidence, const model::Verdict& verdict) const {
  const bool restarts = plan_ && plan_->request.restart;
  // The program may be inside a script.
  if (!plan_ || (!plan_->recipe && plan_->patterns.empty())) {
    // One that has crashed is in no snapshot. The restart knows it from earlier, and tells of its checkpoint.
    const bool left_to_the_restart = restarts && evidence.occasion == model::Occasion::crash;
    return left_to_the_restart ? Lines() : checkpoint_advice_from(evidence, verdict, restarts);
  }
  return advise([this] { return *plan_; }, circumstances_, evidence, verdict, restarts);
}

std::optional<Checkpoints::Found> Checkpoints::find(const std::optional<Lines>& open_files) {
  recover::Circumstances now = circumstances_;
  now.open_files = open_files;
  auto search = ask_a_child(search_limit, [&] { return recover::find_checkpoint(*plan_, now); });
  if (!search) return std::nullopt;
  try {
    const auto copy =
        ask_a_child(search_limit, [&, number = ++searches_] { return write_input_copy(*plan_, *search, number); });
    if (!copy) return std::nullopt;
    search->input_copy = *copy;
  } catch (const std::runtime_error& error) {
    return Found{{.notes = {fmt::format("Not restarting: {}", error.what())}}};
  }
  circumstances_.cut_short.insert(circumstances_.cut_short.end(), search->cut_short.begin(), search->cut_short.end());
  Found found{recover::resumption(*plan_, *search),
              search->newest && (!last_used_ || search->newest->written > last_used_->written)};
  if (found.resumption.resumes) found.written = search->newest->written;
  found.cuts = search->cuts;
  found.second_job = second_job_after(*plan_, *search);
  for (const auto& checkpoint : circumstances_.cut_short) found.cut_short.push_back(checkpoint.path);
  if (search->newest) last_used_ = search->newest;
  return found;
}

void Checkpoints::look_inside_the_script(const Traces& traces, double since, const std::optional<Lines>& open_files,
                                         Found& found) const {
  if (plan_->recipe || !plan_->patterns.empty() || !plan_->request.resume.empty()) return;
  const auto answer = ask_a_child(search_limit, [&]() -> std::optional<InsideTheScript> {
    const recover::Cookbook cookbook = recover::load_recipes(recover::recipe_folders());
    for (const auto& program : traces.programs) {
      if (program.command.empty()) continue;
      const recover::Plan plan = recover::make_plan(
          {.command = program.command, .folder = program.folder, .input = program.input, .lacks_its_launcher = true},
          cookbook);
      recover::Search search =
          plan.recipe ? recover::find_checkpoint(plan, {.open_files = open_files}) : recover::Search();
      const auto is_old = [since](const recover::Checkpoint& checkpoint) { return checkpoint.written < since; };
      const bool is_new = search.newest && !is_old(*search.newest);
      if (!is_new && std::ranges::all_of(search.cut_short, is_old)) continue;
      return InsideTheScript{is_new && !plan.recipe->resume.by_itself,
                             recover::objection_to_restarting_a_script(plan, search, scripts_in(traces)),
                             plan.recipe->resume.copies_input() && search.obstacle.empty()
                                 ? recover::lines_for_a_second_job(plan, search)
                                 : Lines(),
                             search.cuts};
    }
    return {};
  });
  const auto inside = answer.value_or(std::nullopt);
  if (!inside) return;
  // A script that does not resume would write the same checkpoints in every attempt.
  found.is_new = inside->leaves_it_to_the_script;
  found.second_job = inside->second_job;
  found.cuts = inside->cuts;
  found.script_resumes = inside->leaves_it_to_the_script;
  found.resumption.notes = {
      "The script runs again. Its program has written a checkpoint, from which only the script can resume it."};
  if (!inside->objection.empty()) found.resumption = {.notes = inside->objection};
}

}  // namespace hangdog::supervisor
