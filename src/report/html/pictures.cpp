#include "report/html/pictures.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "model/host_list.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"
#include "report/html/time_use.hpp"
#include "report/phrases.hpp"

namespace hangdog::report {
namespace {

using Data = nlohmann::json;

// A task that moves has been silent for less.
constexpr model::Seconds silence_worth_showing{1};

constexpr size_t most_groups_drawn = 24;
constexpr size_t most_frames_drawn = 48;
constexpr size_t most_tiles = 60;
constexpr size_t most_cells = 2048;
constexpr size_t most_bars = 300;
constexpr size_t most_marks = 300;
constexpr int no_group = -1;

std::string brief(std::string_view text, size_t limit) { return model::printable(model::shortened(text, limit)); }

std::string hosts_in_brief(const std::vector<std::string>& hosts) {
  const std::string list = model::compress_hosts(hosts);
  return list.size() > 32 && hosts.size() > 1 ? model::counted(hosts.size(), "node") : brief(list, 64);
}

// The places of at most `most` items, in their order. Those that matter come first, up to three quarters of all.
template <typename Items, typename Test>
std::vector<size_t> choose(const Items& items, size_t most, Test matters) {
  std::vector<size_t> places(items.size());
  std::iota(places.begin(), places.end(), 0);
  const auto others =
      std::stable_partition(places.begin(), places.end(), [&](size_t at) { return matters(items[at]); });
  const size_t from_others = std::min<size_t>(places.end() - others, most / 4);
  if (static_cast<size_t>(others - places.begin()) > most - from_others)
    places.erase(places.begin() + (most - from_others), others);
  places.resize(std::min(places.size(), most));
  std::sort(places.begin(), places.end());
  return places;
}

// Outermost first. Of a very deep stack, both ends.
Data stack_data(const model::Group& group) {
  std::vector<model::Frame> frames = group.stack->frames;
  std::erase_if(frames, [](const model::Frame& frame) {
    return model::library_of(frame.module.path) == model::Library::recorder &&
           !model::starts_with_any(frame.place.function, {"MPI", "PMPI"});
  });
  // How the system starts a program tells nothing, and would keep a stack that was cut short from merging.
  const auto only_starts = [](const model::Frame& frame) {
    return !frame.python &&
           (frame.place.function == "_start" || model::library_of(frame.module.path) == model::Library::system);
  };
  while (frames.size() > 1 && only_starts(frames.back())) frames.pop_back();
  Data list = Data::array();
  for (size_t depth = 0; depth < frames.size(); ++depth) {
    if (frames.size() > most_frames_drawn && depth == most_frames_drawn / 4) {
      const size_t skipped = frames.size() - most_frames_drawn;
      list.push_back({{"name", model::counted(skipped, "more call")}, {"at", ""}, {"library", true}});
      depth += skipped;
    }
    const model::Frame& frame = frames[frames.size() - 1 - depth];
    const model::Place place = model::place_of(frame);
    const bool library = !frame.python && model::library_of(frame.module.path) != model::Library::own;
    const std::string at =
        library || place.line == 0 ? std::string(model::base_name(frame.module.path)) : file_and_line(place);
    list.push_back({{"name", brief(place.function, 120)},
                    {"at", place.function.starts_with(at + "+") ? "" : brief(at, 60)},
                    {"library", library},
                    {"own", place == group.where}});
  }
  return list;
}

class DrawnGroups {
 public:
  explicit DrawnGroups(const model::Verdict& verdict)
      : verdict_(verdict),
        drawn_(choose(verdict.groups, most_groups_drawn, [](const auto& group) { return group.culprit; })) {
    for (size_t shown = 0; shown < drawn_.size(); ++shown) {
      for (const auto& [first, last] : verdict.groups[drawn_[shown]].ranks.ranges)
        runs_[first] = {last, static_cast<int>(shown)};
    }
  }

  int group_of(model::Rank rank) const {
    const auto after = runs_.upper_bound(rank);
    return after == runs_.begin() || std::prev(after)->second.first < rank ? no_group : std::prev(after)->second.second;
  }

  Data groups() const {
    Data list = Data::array();
    for (const size_t at : drawn_) {
      const model::Group& group = verdict_.groups[at];
      const model::Place place = group.where.value_or(model::Place{});
      std::vector<size_t> awaited;
      for (size_t shown = 0; shown < drawn_.size(); ++shown) {
        if (group.waits_for.contains(static_cast<int32_t>(drawn_[shown]))) awaited.push_back(shown);
      }
      list.push_back({{"name", brief(members_of(group), 80)},
                      {"size", group.ranks.size() + group.pids.size()},
                      {"hosts", hosts_in_brief(group.hosts)},
                      {"doing", brief(group.doing, 60)},
                      {"function", brief(place.function, 120)},
                      {"at", brief(file_and_line(place), 60)},
                      {"culprit", group.culprit},
                      {"waitsFor", awaited},
                      {"stack", stack_data(group)}});
    }
    return list;
  }

 private:
  const model::Verdict& verdict_;
  std::vector<size_t> drawn_;
  std::map<model::Rank, std::pair<model::Rank, int>> runs_;  // by first rank: the last, and the group as drawn
};

// One node or, where there are many, all those whose ranks do the same.
struct Tile {
  std::vector<std::string> hosts;
  const model::RankSet* ranks;  // of the first
  std::map<int, size_t> shares;
  bool culprit;
};

std::vector<Tile> tiles_of(const model::Verdict& verdict, const DrawnGroups& drawn) {
  const std::vector<std::string>& blamed = verdict.held_back ? verdict.held_back->hosts : verdict.culprits.hosts;
  const std::set<std::string> culprits(blamed.begin(), blamed.end());
  std::vector<Tile> tiles;
  std::map<std::pair<bool, std::map<int, size_t>>, size_t> alike;
  for (const auto& [host, ranks] : verdict.placement) {
    Tile tile{{}, &ranks, {}, culprits.contains(host)};
    for (const model::Rank rank : ranks.ids()) ++tile.shares[drawn.group_of(rank)];
    const size_t at = verdict.placement.size() <= most_tiles
                          ? tiles.size()
                          : alike.try_emplace({tile.culprit, tile.shares}, tiles.size()).first->second;
    if (at == tiles.size()) tiles.push_back(std::move(tile));
    tiles[at].hosts.push_back(host);
  }
  const auto first_rank = [](const Tile& tile) { return tile.ranks->empty() ? INT32_MAX : tile.ranks->front(); };
  std::stable_sort(tiles.begin(), tiles.end(),
                   [&](const Tile& a, const Tile& b) { return first_rank(a) < first_rank(b); });
  return tiles;
}

Data map_data(const model::Verdict& verdict, const DrawnGroups& drawn) {
  const std::vector<Tile> tiles = tiles_of(verdict, drawn);
  size_t ranks = 0;
  for (const auto& node : verdict.placement) ranks += node.second.size();
  size_t left_out = verdict.placement.size();
  Data list = Data::array();
  for (const size_t at : choose(tiles, most_tiles, [](const Tile& tile) { return tile.culprit; })) {
    const Tile& tile = tiles[at];
    left_out -= tile.hosts.size();
    Data data = {{"hosts", hosts_in_brief(tile.hosts)},
                 {"count", tile.hosts.size()},
                 {"ranks", tile.ranks->empty() ? "no ranks seen" : tile.ranks->named()},
                 {"culprit", tile.culprit},
                 {"shares", tile.shares}};
    if (ranks <= most_cells && tile.hosts.size() == 1) {
      for (const model::Rank rank : tile.ranks->ids()) data["cells"].push_back({rank, drawn.group_of(rank)});
    }
    list.push_back(std::move(data));
  }
  return {{"tiles", list}, {"more", left_out}};
}

const char* event_name(model::EventKind kind) {
  switch (kind) {
    case model::EventKind::start:
      return "start";
    case model::EventKind::progress:
      return "progress";
    case model::EventKind::checkpoint:
      return "checkpoint";
    case model::EventKind::suspect:
      return "suspect";
    case model::EventKind::moving_again:
      return "moving again";
    case model::EventKind::ended_task:
      return "task ended";
    case model::EventKind::ended_job:
      return "job ended";
    case model::EventKind::restart:
      break;
  }
  return "restart";
}

Data timeline_data(const model::Incident& incident) {
  const auto is_progress = [](const model::Event& event) { return event.kind == model::EventKind::progress; };
  model::Seconds end = incident.watched_for.value_or(model::Seconds(0));
  std::vector<model::Event> moments;
  for (const model::Event& event : incident.timeline) {
    const bool then_silent = is_progress(event) && !incident.watched_for && incident.verdict.tasks.empty();
    end = std::max(end,
                   event.to + (then_silent ? incident.verdict.silence.value_or(model::Seconds(0)) : model::Seconds(0)));
    if (!is_progress(event)) moments.push_back(event);
  }
  // Gaps too narrow to see are closed.
  std::vector<std::pair<double, double>> stretches;
  for (const model::Event& event : incident.timeline) {
    if (!is_progress(event)) continue;
    if (stretches.empty() || event.from.count() - stretches.back().second > end.count() / 1000)
      stretches.emplace_back(event.from.count(), 0);
    stretches.back().second = std::max(stretches.back().second, event.to.count());
  }
  Data marks = Data::array();
  for (const size_t at :
       choose(moments, most_marks, [](const auto& event) { return event.kind != model::EventKind::checkpoint; })) {
    marks.push_back({{"kind", event_name(moments[at].kind)},
                     {"at", moments[at].from.count()},
                     {"when", model::spoken(moments[at].from)},
                     {"text", brief(moments[at].text, 160)}});
  }
  return {{"end", end.count()},
          {"length", model::spoken(end)},
          {"watched", incident.watched_for.has_value()},
          {"progress", stretches},
          {"marks", marks},
          {"more", moments.size() - marks.size()}};
}

Data bar_data(const model::TaskVerdict& task, std::string_view state, bool culprit) {
  const model::Place place = task.where.value_or(model::Place{});
  std::string times = task.age ? "ran " + model::spoken(*task.age) : "";
  if (task.silence >= silence_worth_showing)
    times += (task.age ? ", silent for " : "silent for ") + model::spoken(*task.silence);
  return {{"number", task.number},
          {"state", state},
          {"culprit", culprit},
          {"command", brief(task.command, 200)},
          {"host", brief(task.host, 40)},
          {"age", task.age.value_or(model::Seconds(0)).count()},
          {"silence", task.silence.value_or(model::Seconds(0)).count()},
          {"times", times},
          {"why", task.finding ? brief(task.finding->summary, 240) : ""},
          {"at", brief(model::trim(place.function + " " + file_and_line(place)), 100)}};
}

// A look takes in only the tasks that have stalled. The others are known by their pulses.
std::vector<model::TaskVerdict> with_running_tasks(std::vector<model::TaskVerdict> tasks,
                                                   const model::Evidence& evidence) {
  std::set<std::string> listed;
  for (const model::TaskVerdict& task : tasks) listed.insert(task.part);
  for (const auto& [part, pace] : evidence.paces) {
    const auto known = evidence.tasks.find(part.task);
    if (known == evidence.tasks.end() || !listed.insert(part.task).second) continue;
    tasks.push_back(
        {.number = known->second.number, .command = known->second.command, .age = pace.age, .silence = pace.silence});
  }
  return tasks;
}

// Finished tasks take the room that the others leave, and at least a quarter.
Data farm_data(const model::Verdict& verdict, const model::Evidence& evidence) {
  const auto tasks = with_running_tasks(verdict.tasks, evidence);
  const auto& finished = evidence.farm.first_finished;
  const auto matters = [&](const model::TaskVerdict& task) { return is_culprit(task, verdict); };
  Data bars = Data::array();
  for (const size_t at : choose(tasks, most_bars - std::min(finished.size(), most_bars / 4), matters)) {
    const model::TaskVerdict& task = tasks[at];
    bars.push_back(
        bar_data(task, task.state == model::TaskState::moving ? "running" : name_of(task.state), matters(task)));
  }
  for (const auto& [task, length] : finished) {
    if (bars.size() < most_bars)
      bars.push_back(bar_data({.number = task.number, .command = task.command, .age = length}, "finished", false));
  }
  return {{"tasks", bars}, {"more", std::ssize(tasks) + evidence.farm.finished - static_cast<int64_t>(bars.size())}};
}

}  // namespace

std::string pictures_json(const model::Incident& incident, const model::Evidence& evidence) {
  const model::Verdict& verdict = incident.verdict;
  const DrawnGroups drawn(verdict);
  Data data = {{"groups", drawn.groups()},
               {"cycle", Data::array()},
               {"map", map_data(verdict, drawn)},
               {"time", time_use_data(verdict)},
               {"timeline", timeline_data(incident)},
               {"farm", farm_data(verdict, evidence)}};
  data["moreGroups"] = verdict.groups.size() - data["groups"].size();
  for (const model::Rank rank : verdict.cycle) data["cycle"].push_back({rank, drawn.group_of(rank)});
  std::string json;
  for (const char letter : data.dump(-1, ' ', false, Data::error_handler_t::replace)) {
    if (letter == '<') {
      json += "\\u003c";
    } else {
      json += letter;
    }
  }
  return json;
}

}  // namespace hangdog::report
