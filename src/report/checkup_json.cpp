#include <nlohmann/json.hpp>

#include "model/host_list.hpp"
#include "report/checkup.hpp"
#include "report/observation_json.hpp"
#include "report/wording.hpp"

namespace hangdog::report {
namespace {

using Json = nlohmann::ordered_json;

// In the order of model::Probe.
constexpr const char* probe_names[] = {"answer", "folder", "gpu", "fabric",       "memory",
                                       "shm",    "strays", "cpu", "memory-speed", "ptrace"};

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json remarks_json(const std::vector<model::Remark>& remarks) {
  Json list = Json::array();
  for (const model::Remark& remark : remarks) {
    list.push_back({{"host", remark.host.empty() ? Json() : Json(remark.host)},
                    {"probe", probe_names[static_cast<size_t>(remark.probe)]},
                    {"text", in_words(remark.observation)},
                    {"observation", observation_json(remark.observation)}});
  }
  return list;
}

Json health_json(const model::Health& node) {
  Json json = {{"host", node.host},
               {"cpu_share", node.speed.share},
               {"cpu_steps_per_second", node.speed.steps},
               {"memory_bytes_per_second", or_null(node.speed.bytes_copied)},
               {"memory_total", or_null(node.memory_total)},
               {"memory_available", or_null(node.memory_available)},
               {"shm_total", or_null(node.shm_total)},
               {"shm_free", or_null(node.shm_free)},
               {"ptrace_scope", or_null(node.ptrace_scope)}};
  for (const char* list : {"folders", "gpus", "ports", "strays"}) json[list] = Json::array();
  for (const model::FolderHealth& folder : node.folders) {
    json["folders"].push_back({{"path", folder.path},
                               {"seconds", folder.answered_in ? Json(folder.answered_in->count()) : Json()},
                               {"error", folder.error.empty() ? Json() : Json(folder.error)}});
  }
  for (const model::Gpu& gpu : node.hardware.gpus) {
    json["gpus"].push_back({{"index", gpu.index},
                            {"name", gpu.name},
                            {"pci", gpu.bus},
                            {"lost", gpu.lost},
                            {"use_percent", or_null(gpu.use)},
                            {"watts", or_null(gpu.watts)},
                            {"memory_used", or_null(gpu.memory_used)},
                            {"uncorrected_errors", or_null(gpu.uncorrected_errors)}});
  }
  for (const model::Port& port : node.hardware.ports) {
    Json counters = Json::object();
    for (const model::ErrorCounter& counter : port.counters) counters[counter.name] = counter.total;
    json["ports"].push_back(
        {{"name", port.name}, {"up", or_null(port.up)}, {"gigabits", or_null(port.gigabits)}, {"counters", counters}});
  }
  for (const model::Stray& stray : node.strays)
    json["strays"].push_back(
        {{"pid", stray.pid}, {"program", stray.program}, {"job", stray.job}, {"cpus", stray.cpus}});
  return json;
}

}  // namespace

std::string checkup_json(const model::Checkup& checkup) {
  const auto avoid = hosts_to_avoid(checkup);
  Json json = {{"format", 1},
               {"exclude", model::compress_hosts(avoid)},
               {"suspects", Json::array()},
               {"problems", remarks_json(checkup.problems)},
               {"notes", remarks_json(checkup.notes)},
               {"unchecked", checkup.unchecked},
               {"nodes", Json::array()}};
  for (const auto& host : avoid) json["suspects"].push_back({{"host", host}});
  for (const model::Health& node : checkup.nodes) json["nodes"].push_back(health_json(node));
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace hangdog::report
