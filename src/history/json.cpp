#include <nlohmann/json.hpp>

#include "history/wording.hpp"

namespace hangdog::history {

std::string findings_json(const Findings& findings, model::Seconds expiry, const std::vector<std::string>& skipped) {
  using Json = nlohmann::ordered_json;
  const auto compared = [](Json object, Counts own, Counts elsewhere, std::optional<double> chance) {
    object.update({{"runs", own.runs},
                   {"failures", own.failures},
                   {"other_runs", elsewhere.runs},
                   {"other_failures", elsewhere.failures},
                   {"chance", chance ? Json(*chance) : Json()}});
    return object;
  };
  Json suspects = Json::array();
  for (const Suspect& suspect : findings.suspects) {
    Json evidence = Json::array();
    for (const Sighting& sighting : suspect.sightings)
      evidence.push_back({{"job", sighting.job}, {"ended", sighting.ended}, {"cause", name_of(sighting.cause)}});
    suspects.push_back(compared({{"host", suspect.host}, {"direct_evidence", evidence}, {"alike", suspect.alike}},
                                suspect.own, suspect.elsewhere, suspect.chance));
  }
  const auto& build = findings.build;
  const Json document = {
      {"format", 1},
      {"summary", summary_of(findings)},
      {"suspects", suspects},
      {"mpi_build",
       build ? compared({{"name", build->mpi_library}}, build->own, build->elsewhere, build->chance) : Json()},
      {"runs", findings.all.runs},
      {"failures", findings.all.failures},
      {"left_out", findings.left_out},
      {"nodes", findings.nodes},
      {"days", expiry.count() / 86400},
      {"skipped", skipped}};
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace hangdog::history
