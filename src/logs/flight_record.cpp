#include "logs/flight_record.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "model/text.hpp"
#include "sys/file.hpp"

namespace hangdog::logs {
namespace {

using Json = nlohmann::json;

// On each side of the one at which a rank stands.
constexpr ptrdiff_t operations_kept = 32;

// A dump does not hold its rank. PyTorch ends the file's name with it.
std::optional<model::Rank> rank_in_name(const std::string& path) {
  static const RE2 marked(R"((?i)rank[_-]?(\d+))", RE2::Latin1);
  static const RE2 last(R"((\d+)\D*$)", RE2::Latin1);
  const std::string name(model::base_name(path));
  model::Rank rank = 0;
  if (!RE2::PartialMatch(name, marked, &rank) && !RE2::PartialMatch(name, last, &rank)) return std::nullopt;
  return rank < most_torch_ranks ? std::optional(rank) : std::nullopt;
}

const Json& member(const Json& object, const char* key) {
  static const Json nothing;
  return object.contains(key) ? object.at(key) : nothing;
}

// PyTorch's own JSON has some numbers in quotes, which a converted pickle has not.
std::optional<int64_t> count_in(const Json& value) {
  if (value.is_null()) return std::nullopt;
  const auto number = value.is_string() ? model::to_number<int64_t>(value.get<std::string>()) : value.get<int64_t>();
  if (!number || *number > INT64_MAX / 2)
    throw std::runtime_error("it has a count that is no number: " + model::shortened(value.dump(), 40));
  return std::max<int64_t>(*number, 0);
}

model::RankSet ranks_in(const Json& value) {
  std::vector<model::Rank> ranks;
  for (const Json& rank : value.is_string() ? Json::parse(value.get<std::string>(), nullptr, false) : value) {
    if (rank.is_number_unsigned() && rank < most_torch_ranks) ranks.push_back(rank.get<model::Rank>());
  }
  return model::RankSet::of(std::move(ranks));
}

Operation operation_in(const Json& entry) {
  uint64_t elements = 0;
  for (const Json& shape : member(entry, "input_sizes")) {
    uint64_t product = 1;
    for (const Json& extent : shape) product *= extent.get<uint64_t>();
    elements += product;
  }
  const Json& types = member(entry, "input_dtypes");
  const auto name = entry.at("profiling_name").get<std::string>();
  Operation operation = operation_of(count_in(entry.at(entry.contains("seq_id") ? "seq_id" : "collective_seq_id")),
                                     name.substr(name.find(':') + 1), static_cast<int64_t>(elements),
                                     types.empty() ? "" : types.at(0).get<std::string>());
  operation.between_two |= entry.value("is_p2p", false);
  return operation;
}

void add_entry(Standing& standing, const Json& entry) {
  Operation operation = operation_in(entry);
  // Gloo leaves the state at "scheduled", and retires an operation that has failed as well.
  const bool over = entry.value("retired", false) || member(entry, "state") == "completed";
  if (!over && !standing.waits_in) standing.waits_in = operation;
  if (operation.between_two || !operation.number) return;
  standing.enqueued = std::max(standing.enqueued, operation.number);
  if (!standing.waits_in) standing.completed = operation.number;
  // The parts of a coalesced collective share a number.
  if (!standing.recent.empty() && standing.recent.back().number == operation.number) standing.recent.pop_back();
  standing.recent.push_back(std::move(operation));
}

void keep_the_nearest(Standing& standing) {
  std::vector<Operation>& all = standing.recent;
  const auto at = std::ranges::find_if(all, [&](const Operation& one) { return one.number > standing.completed; });
  all = {at - std::min(operations_kept, at - all.begin()), at + std::min(operations_kept, all.end() - at)};
}

struct Dump {
  std::map<std::string, Standing> groups;
  std::map<std::string, model::RankSet> members;
};

Dump dump_in(const Json& document, model::Rank rank) {
  Dump dump;
  const Json& entries = member(document, "entries");
  if (!entries.is_null() && !entries.is_array()) throw std::runtime_error("its `entries` are no list");
  // Each process numbers its groups for itself, so only their names can be compared.
  std::map<std::string, std::string> names{{"0", default_group}};
  for (const Json& entry : entries) {
    const Json& group = entry.at("process_group");
    const std::string name = model::printable(model::shortened(group.at(0).get<std::string>(), 64));
    if (const auto id = count_in(member(entry, "pg_id"))) names[std::to_string(*id)] = name;
    dump.groups[name].purpose = model::printable(model::shortened(group.at(1).get<std::string>(), 80));
    add_entry(dump.groups[name], entry);
  }
  for (const auto& [id, status] : member(document, "pg_status").items()) {
    if (!names.contains(id) || dump.groups.contains(names[id])) continue;
    Standing& standing = dump.groups[names[id]];
    standing.enqueued = count_in(member(status, "last_enqueued_collective"));
    standing.completed = count_in(member(status, "last_completed_collective"));
    if (standing.completed && standing.completed < standing.enqueued)
      standing.waits_in = Operation{*standing.completed + 1};
  }
  // Without a gap in the record, a group that it does not show was never used.
  const bool has_all = entries.empty()
                           ? member(document, "pg_status").empty()
                           : count_in(member(entries.back(), "record_id")) == static_cast<int64_t>(entries.size()) - 1;
  for (const auto& [key, config] : member(document, "pg_config").items()) {
    // Gloo lists all groups under no name, each over the one before.
    if (key.empty() && dump.groups.size() > dump.groups.count(default_group)) continue;
    const std::string name = key.empty() ? default_group : model::printable(model::shortened(key, 64));
    const model::RankSet ranks = ranks_in(member(config, "ranks"));
    if (ranks.empty()) continue;
    if (name == default_group && !ranks.contains(rank))
      throw std::runtime_error(
          fmt::format("its name makes it the dump of rank {}, but the job had only {}", rank, ranks.named()));
    if (!ranks.contains(rank)) continue;
    dump.members[name] = ranks;
    if (Standing& standing = dump.groups[name]; has_all && !standing.enqueued) standing.enqueued = 0;
  }
  if (dump.groups.empty())
    throw std::runtime_error(
        "it is a Flight Recorder dump with nothing recorded: set TORCH_FR_BUFFER_SIZE=2000 in the job");
  return dump;
}

Dump parsed_dump(std::string_view bytes, model::Rank rank) {
  if (bytes.size() > largest_dump)
    throw std::runtime_error(
        fmt::format("it is a Flight Recorder dump of more than {}", model::spoken_bytes(largest_dump)));
  const auto wanted = [](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > 20) throw std::runtime_error("it is nested too deeply for a Flight Recorder dump");
    return event != Json::parse_event_t::key || parsed != "frames";
  };
  try {
    return dump_in(Json::parse(bytes, wanted), rank);
  } catch (const Json::parse_error& error) {
    throw std::runtime_error(
        error.byte > bytes.size()
            ? "it is a Flight Recorder dump that was cut short"
            : fmt::format("it is a Flight Recorder dump whose JSON is broken at byte {}", error.byte));
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw std::runtime_error("it is not laid out as a Flight Recorder dump is: " +
                             model::printable(what.substr(what.find(' ') + 1)));
  }
}

}  // namespace

DumpForm dump_form(std::string_view start) {
  start = start.substr(0, 4096);
  if (start.starts_with('\x80'))
    return model::contains_any(start, {"pg_config", "entries"}) ? DumpForm::pickle : DumpForm::none;
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
  const bool has_keys = model::contains_any(start, {R"("pg_config")", R"("pg_status")", R"("collective_seq_id")",
                                                    R"("comm_lib_version")", R"("profiling_name")"});
  return has_keys && model::trim(start).starts_with('{') ? DumpForm::json : DumpForm::none;
}

std::vector<std::string> dumps_in(const std::string& folder) {
  std::map<DumpForm, std::vector<std::string>> paths;
  std::vector<std::string> names = sys::list_folder(folder);
  std::ranges::sort(names);
  for (const std::string& name : names) {
    const std::string path = std::filesystem::path(folder) / name;
    // PyTorch may leave named pipes beside its dumps.
    if (std::error_code error; !std::filesystem::is_regular_file(path, error)) continue;
    const std::string start = sys::read_file(path, 4096).value_or("");
    paths[dump_form(start)].push_back(path);
  }
  if (paths[DumpForm::json].empty() && !paths[DumpForm::pickle].empty()) return {paths[DumpForm::pickle].front()};
  return paths[DumpForm::json];
}

void read_dump(const std::string& name, std::string_view bytes, Standings& standings) {
  const auto rank = rank_in_name(name);
  if (rank && !standings.dumped.contains(*rank)) standings.unreadable.add(*rank);
  if (dump_form(bytes) == DumpForm::pickle) {
    throw std::runtime_error(
        "it is a pickled Flight Recorder dump, and hangdog reads only JSON. If you trust the file, convert it with: "
        "python3 -c 'import json, pickle, sys; json.dump(pickle.load(sys.stdin.buffer), sys.stdout)' < FILE > "
        "FILE.json");
  }
  if (!rank)
    throw std::runtime_error(
        "a Flight Recorder dump does not say whose it is: give it as a file whose name ends in the rank, such as "
        "trace_3.json");
  if (standings.dumped.contains(*rank))
    throw std::runtime_error(fmt::format("by its name it is a second dump of rank {}: give one for each rank", *rank));
  Dump dump = parsed_dump(bytes, *rank);
  standings.unreadable = standings.unreadable.without({*rank});
  standings.dumped.add(*rank);
  for (const auto& [group, ranks] : dump.members) standings.members[group].add(ranks);
  for (auto& [group, standing] : dump.groups) {
    standing.rank = rank;
    standing.group = group;
    standing.from_dump = true;
    standing.quote = {name, 1};
    keep_the_nearest(standing);
    standings.all.push_back(std::move(standing));
  }
}

}  // namespace hangdog::logs
