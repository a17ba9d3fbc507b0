#include "judge/domain/graph.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace hangdog::judge::domain {
namespace {

// Where each node's share begins, when the needs are ordered by `key`.
std::vector<uint32_t> shares(const std::vector<Need>& needs, size_t nodes, Node Need::*key) {
  std::vector<uint32_t> first(nodes + 1);
  for (const Need& need : needs) ++first[need.*key + 1];
  std::partial_sum(first.begin(), first.end(), first.begin());
  return first;
}

}  // namespace

Node Graph::add_node() {
  required_.push_back(1);
  return static_cast<Node>(required_.size() - 1);
}

void Graph::seal() {
  first_ = shares(needs_, size(), &Need::from);
  auto next = first_;
  // In place, since fresh memory is what costs most here.
  std::vector<uint32_t> places(needs_.size());
  for (uint32_t i = 0; i < needs_.size(); ++i) places[i] = next[needs_[i].from]++;
  for (uint32_t i = 0; i < needs_.size(); ++i) {
    for (uint32_t place = places[i]; place != i; place = std::exchange(places[place], place))
      std::swap(needs_[i], needs_[place]);
  }

  next = first_release_ = shares(needs_, size(), &Need::release);
  releases_ = std::move(places);
  for (uint32_t i = 0; i < needs_.size(); ++i) releases_[next[needs_[i].release]++] = i;
}

std::span<const Need> Graph::needs_of(Node node) const {
  return {needs_.data() + first_[node], needs_.data() + first_[node + 1]};
}

Graph::Outcome Graph::resolve(bool proof) const {
  auto missing = required_;
  for (const Need& need : needs_) missing[need.from] -= proof && !need.certain;
  Outcome outcome{std::vector<bool>(size(), true), proof};
  std::vector<Node> going;
  for (size_t node = 0; node < size(); ++node) {
    if (missing[node] <= 0) going.push_back(static_cast<Node>(node));
  }
  while (!going.empty()) {
    const Node node = going.back();
    going.pop_back();
    outcome.stuck[node] = false;
    for (uint32_t i = first_release_[node]; i < first_release_[node + 1]; ++i) {
      const Need& need = needs_[releases_[i]];
      if ((need.certain || !proof) && --missing[need.from] == 0) going.push_back(need.from);
    }
  }
  return outcome;
}

// Tarjan's components, without recursion, as a cycle may run through a million ranks.
std::vector<std::vector<Node>> Graph::ends(const Outcome& outcome, const std::vector<Node>& starts) const {
  constexpr int32_t closed = INT32_MAX;
  struct Step {
    Node node;
    uint32_t need;
    int32_t low;
    bool leads_out;
  };
  std::vector<std::vector<Node>> found;
  std::vector<int32_t> order(size());
  std::vector<Node> open;
  std::vector<Step> path;
  open.reserve(size());
  path.reserve(size());
  int32_t visits = 0;
  const auto enter = [&](Node node) {
    order[node] = ++visits;
    open.push_back(node);
    path.push_back({node, first_[node], visits, false});
  };
  for (const Node start : starts) {
    if (!order[start]) enter(start);
    while (!path.empty()) {
      if (Step& step = path.back(); step.need < first_[step.node + 1]) {
        const Need& need = needs_[step.need++];
        if (!outcome.holds(need)) continue;
        step.leads_out |= order[need.blame] == closed;
        if (order[need.blame]) {
          step.low = std::min(step.low, order[need.blame]);
        } else {
          enter(need.blame);
        }
        continue;
      }
      const Step done = path.back();
      path.pop_back();
      const bool is_root = done.low == order[done.node];
      if (is_root) {
        const auto first = std::find(open.rbegin(), open.rend(), done.node).base() - 1;
        for (auto node = first; node != open.end(); ++node) order[*node] = closed;
        if (!done.leads_out) found.emplace_back(first, open.end());
        open.erase(first, open.end());
      }
      if (path.empty()) break;
      path.back().leads_out |= is_root || done.leads_out;
      path.back().low = std::min(path.back().low, done.low);
    }
  }
  return found;
}

std::vector<bool> Graph::awaited(const Outcome& outcome, std::vector<Node> starts) const {
  std::vector<bool> reached(size());
  for (const Node node : starts) reached[node] = true;
  while (!starts.empty()) {
    const Node node = starts.back();
    starts.pop_back();
    for (const Need& need : needs_of(node)) {
      const Node next = outcome.stuck[need.blame] ? need.release : need.blame;
      if (outcome.stuck[next] || reached[next]) continue;
      reached[next] = true;
      starts.push_back(next);
    }
  }
  return reached;
}

}  // namespace hangdog::judge::domain
