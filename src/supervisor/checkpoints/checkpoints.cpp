#include "supervisor/checkpoints/checkpoints.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <span>

#include "model/settings.hpp"
#include "model/text.hpp"
#include "recover/advice.hpp"
#include "recover/resume_input.hpp"
#include "recover/script.hpp"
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
  if (!search.newest || !plan.recipe || !plan.recipe->resume.copies_input() || !plan.request.resume.empty()) return "";
  std::string path = fmt::format("{}/hangdog-resume-{}-{}.in", plan.line.folder, getppid(), number);
  sys::write_file(path, recover::resuming_input(plan, search.newest->path));
  return path;
}

Lines advise(const std::function<recover::Plan()>& make_plan, recover::Circumstances circumstances,
             const model::Evidence& evidence, const model::Verdict& verdict) {
  if (!verdict.tasks.empty() || verdict.state == model::State::finished) return {};
  if (evidence.occasion != model::Occasion::crash) circumstances.open_files = evidence.files_being_written();
  const auto search = [&] {
    const recover::Plan plan = make_plan();
    return recover::checkpoint_advice(
        plan, recover::find_checkpoint(plan, circumstances),
        {evidence.taken_at, evidence.job.age, verdict.silence.value_or(Seconds(0)),
         verdict.state == model::State::timed_out && evidence.occasion != model::Occasion::crash});
  };
  try {
    return ask_a_child(advice_limit, search)
        .value_or(Lines{"The job's folder does not answer, so hangdog cannot look for checkpoints."});
  } catch (const std::runtime_error& error) {
    return {error.what()};
  }
}

}  // namespace

Lines checkpoint_advice_from(const model::Evidence& evidence, const model::Verdict& verdict) {
  const auto make_plan = [&] {
    const recover::Cookbook cookbook = recover::load_recipes(recover::recipe_folders());
    for (const model::Process& process :
         evidence.nodes.empty() ? std::span<const model::Process>() : evidence.nodes[0].processes) {
      const std::string* folder = model::setting_of(process, "working-folder");
      if (process.command->empty() || folder == nullptr) continue;
      if (recover::Plan plan = recover::make_plan({*process.command, *folder}, cookbook); plan.recipe) return plan;
    }
    return recover::Plan{};
  };
  return advise(make_plan, {}, evidence, verdict);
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
}

Lines Checkpoints::advice(const model::Evidence& evidence, const model::Verdict& verdict) const {
  // The program may be inside a script.
  if (!plan_ || (!plan_->recipe && plan_->patterns.empty())) {
    // One that has crashed is in no snapshot. The restart knows it from earlier, and tells of its checkpoint.
    const bool left_to_the_restart = plan_ && plan_->request.restart && evidence.occasion == model::Occasion::crash;
    return left_to_the_restart ? Lines() : checkpoint_advice_from(evidence, verdict);
  }
  return advise([this] { return *plan_; }, circumstances_, evidence, verdict);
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
  for (const auto& checkpoint : circumstances_.cut_short) found.cut_short.push_back(checkpoint.path);
  if (search->newest) last_used_ = search->newest;
  return found;
}

void Checkpoints::look_inside_the_script(const Traces& traces, double since, const std::optional<Lines>& open_files,
                                         Found& found) const {
  if (plan_->recipe || !plan_->patterns.empty() || !plan_->request.resume.empty()) return;
  // Whether the program leaves it to the script to resume, and what stands in the way.
  const auto answer = ask_a_child(search_limit, [&]() -> std::optional<std::pair<bool, Lines>> {
    const recover::Cookbook cookbook = recover::load_recipes(recover::recipe_folders());
    for (const auto& program : traces.programs) {
      if (program.command.empty()) continue;
      const recover::Plan plan =
          recover::make_plan({.command = program.command, .folder = program.folder, .input = program.input}, cookbook);
      recover::Search search =
          plan.recipe ? recover::find_checkpoint(plan, {.open_files = open_files}) : recover::Search();
      const auto is_old = [since](const recover::Checkpoint& checkpoint) { return checkpoint.written < since; };
      const bool is_new = search.newest && !is_old(*search.newest);
      if (!is_new && std::ranges::all_of(search.cut_short, is_old)) continue;
      return std::pair(is_new && !plan.recipe->resume.by_itself,
                       recover::objection_to_restarting_a_script(plan, search, scripts_in(traces)));
    }
    return {};
  });
  const auto inside = answer.value_or(std::nullopt);
  if (!inside) return;
  // A script that does not resume would write the same checkpoints in every attempt.
  found.is_new = inside->first;
  found.resumption.notes = {
      "The script runs again. Its program has written a checkpoint, from which only the script can resume it."};
  if (!inside->second.empty()) found.resumption = {.notes = inside->second};
}

}  // namespace hangdog::supervisor
