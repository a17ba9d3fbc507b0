#include "report/observation_json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "model/host_list.hpp"

namespace hangdog::report {
namespace {

using Json = nlohmann::ordered_json;

double to_thousandths(double figure) { return std::round(figure * 1000) / 1000; }

struct ValueToJson {
  Json operator()(std::monostate /*none*/) const { return {}; }
  Json operator()(double figure) const { return to_thousandths(figure); }
  Json operator()(model::Seconds length) const { return to_thousandths(length.count()); }
  Json operator()(model::Share share) const { return to_thousandths(share.of_one); }
  Json operator()(model::Bytes bytes) const { return bytes.count; }
  Json operator()(const model::IdSet& ids) const { return ids.text(); }
  Json operator()(const model::Hosts& hosts) const { return model::compress_hosts(hosts.names); }
  Json operator()(const model::Who& who) const { return who_json(who); }
  Json operator()(const model::Place& place) const { return place_json(place); }
  Json operator()(const model::Observations& items) const { return observations_json(items); }
  Json operator()(const auto& plain) const { return plain; }
};

}  // namespace

Json observation_json(const model::Observation& observation) {
  if (observation.kind.empty()) return {};
  Json json = {{"kind", observation.kind}};
  for (const model::Field& field : observation.fields) json[field.name] = std::visit(ValueToJson(), field.value);
  return json;
}

Json observations_json(const model::Observations& observations) {
  Json list = Json::array();
  for (const model::Observation& observation : observations) list.push_back(observation_json(observation));
  return list;
}

Json place_json(const std::optional<model::Place>& place) {
  if (!place) return {};
  return {{"function", place->function},
          {"file", place->file.empty() ? Json() : Json(place->file)},
          {"line", place->line == 0 ? Json() : Json(place->line)}};
}

Json who_json(const model::Who& who) {
  if (who.size() == 0) return {};
  return {{"ranks", who.ranks.text()},
          {"pids", who.pids},
          {"programs", who.programs},
          {"hosts", model::compress_hosts(who.hosts)},
          {"thread", who.thread == 0 ? Json() : Json(who.thread)}};
}

}  // namespace hangdog::report
