#include "report/json.hpp"

#include <charconv>
#include <nlohmann/json.hpp>

#include "model/host_list.hpp"
#include "report/observation_json.hpp"
#include "report/vetoes.hpp"
#include "report/wording.hpp"

namespace hangdog::report {
namespace {

using Json = nlohmann::ordered_json;

template <typename Items, typename Convert>
Json array_of(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json seconds_of(const std::optional<model::Seconds>& length) {
  return length ? Json(std::round(length->count() * 10) / 10) : Json();
}

Json frame_json(const model::Frame& frame) {
  Json json = place_json(frame.place);
  if (frame.python) {
    json["python"] = true;
  } else {
    json["module"] = frame.module.path;
    json["offset"] = frame.offset;
  }
  return json;
}

Json group_json(const model::Group& group) {
  return {{"ranks", group.ranks.text()},
          {"pids", group.pids},
          {"program", group.program},
          {"hosts", model::compress_hosts(group.hosts)},
          {"doing", group.doing},
          {"activity", observation_json(group.activity)},
          {"culprit", group.culprit},
          {"where", place_json(group.where)},
          {"stack", array_of(group.stack->frames, frame_json)}};
}

Json ground_json(const std::optional<model::Ground>& ground) { return ground ? Json(model::name_of(*ground)) : Json(); }

Json exemptions_json(const std::vector<model::Exemption>& exemptions) {
  return array_of(exemptions, [](model::Exemption exemption) { return Json(model::name_of(exemption)); });
}

Json veto_json(const std::optional<model::Veto>& veto) {
  if (!veto) return {};
  return {{"reason", model::name_of(veto->reason)},
          {"who", veto->who.size() == 0 ? Json() : Json(in_words(veto->who))},
          {"process", who_json(veto->who)},
          {"about", observation_json(veto->what)},
          {"within_seconds", seconds_of(veto->within)},
          {"text", explain_veto(*veto)}};
}

Json held_back_json(const model::Verdict& verdict) {
  if (!verdict.held_back) return {};
  const model::HeldBack& held = *verdict.held_back;
  return {{"by", model::name_of(held.by)},
          {"ranks", held.ranks.ids()},
          {"hosts", held.hosts},
          {"waiting", std::round(held.waiting * 100) / 100},
          {"where", place_json(verdict.where)}};
}

Json task_json(const model::TaskVerdict& task) {
  return {{"number", task.number},
          {"state", model::name_of(task.state)},
          {"command", task.command},
          {"folder", task.folder},
          {"rule", task.rule.name.empty() ? Json() : Json(task.rule.name)},
          {"output", task.rule.output.empty() ? Json() : Json(task.rule.output)},
          {"host", task.host},
          {"cause", task.finding ? Json(model::name_of(task.finding->cause)) : Json()},
          {"summary", task.finding ? Json(task.finding->summary) : Json()},
          {"facts", task.finding ? task.finding->facts : std::vector<std::string>()},
          {"observations", task.finding ? observations_json(task.finding->observations) : Json::array()},
          {"ground", ground_json(task.ground)},
          {"exemptions", exemptions_json(task.exemptions)},
          {"veto", veto_json(task.veto)},
          {"where", place_json(task.where)},
          {"age_seconds", seconds_of(task.age)},
          {"silence_seconds", seconds_of(task.silence)}};
}

// Fills in a member of "culprits" that was left null. As a tree, a million numbers would take longer than the verdict.
// No string can pass for the member, since a line break within a string is escaped.
std::string with_list(std::string_view text, std::string_view member, const std::vector<int32_t>& numbers) {
  constexpr std::string_view blank = "null";
  constexpr size_t widest_number = 11;
  const std::string start = std::string("\n    \"").append(member).append("\": ");
  const size_t at = text.find(start) + start.size();
  std::string filled;
  filled.reserve(text.size() + numbers.size() * (widest_number + 2));
  filled.append(text.substr(0, at)).push_back('[');
  for (const int32_t& number : numbers) {
    char digits[widest_number];
    if (&number != numbers.data()) filled += ", ";
    filled.append(digits, std::to_chars(digits, std::end(digits), number).ptr);
  }
  filled.append("]").append(text.substr(at + blank.size()));
  return filled;
}

}  // namespace

std::string json_report(const model::Incident& incident) {
  const model::Verdict& verdict = incident.verdict;
  const model::Culprits& culprits = verdict.culprits;
  const model::Job& job = incident.job;
  const Json json = {
      {"format", 1},
      {"state", model::name_of(verdict.state)},
      {"proven", verdict.proven},
      {"cause", verdict.cause ? Json(model::name_of(*verdict.cause)) : Json()},
      {"ground", ground_json(verdict.ground)},
      {"exemptions", exemptions_json(verdict.exemptions)},
      {"veto", veto_json(verdict.veto)},
      {"summary", verdict.summary},
      {"culprits",
       {{"ranks", nullptr},
        {"hosts", culprits.hosts},
        {"tasks", culprits.tasks.ids()},
        {"pids", nullptr},
        {"paths", culprits.paths},
        {"devices", culprits.devices}}},
      {"where", place_json(verdict.where)},
      {"held_back", held_back_json(verdict)},
      {"differences", array_of(verdict.differences,
                               [](const auto& difference) {
                                 return Json{{"attribute", difference.attribute},
                                             {"culprits", difference.culprits},
                                             {"others", difference.others}};
                               })},
      {"advice", verdict.advice},
      {"facts", verdict.facts},
      {"observations", observations_json(verdict.observations)},
      {"unseen", verdict.unseen},
      {"quotes", array_of(verdict.quotes,
                          [](const auto& quote) {
                            return Json{{"file", quote.file},
                                        {"line", quote.line == 0 ? Json() : Json(quote.line)},
                                        {"text", quote.text}};
                          })},
      {"checkpoints", incident.checkpoint_advice},
      {"action", incident.action},
      {"silence_seconds", seconds_of(verdict.silence)},
      {"job",
       {{"id", job.id},
        {"command", job.command},
        {"folder", job.folder},
        {"hosts", model::compress_hosts(job.hosts)},
        {"cores", job.cores},
        {"age_seconds", seconds_of(job.age)},
        {"time_left_seconds", seconds_of(job.time_left)},
        {"mpi", job.mpi_library}}},
      {"tasks", array_of(verdict.tasks, task_json)},
      {"groups", array_of(verdict.groups, group_json)},
  };
  // In ASCII, so that no control character of any kind reaches a terminal.
  const std::string text = json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
  return with_list(with_list(text, "pids", culprits.pids), "ranks", culprits.ranks.ids());
}

}  // namespace hangdog::report
