// A graph of who needs whom, which knows nothing of MPI. A node goes on once enough of its needs are met, and a need is
// met once the node that can release it goes on. Everything here takes time in proportion to the graph's size.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/domain.hpp"

namespace hangdog::judge::domain {

using Node = int32_t;

struct Need {
  Node from = 0;
  Node release = 0;  // whatever could possibly meet it
  Node blame = 0;    // what it is waiting for, within that
  bool certain = true;
  bool in_collective = false;  // of `op`, which lies far off in memory
  const model::Operation* op = nullptr;
};

class Graph {
 public:
  explicit Graph(size_t nodes) : required_(nodes, 1) { needs_.reserve(2 * nodes + 1); }

  // With no needs, a node that requires one never goes on, and one that requires none always does.
  Node add_node();
  void require(Node node, int32_t needs) { required_[node] = needs; }
  void add(const Need& need) { needs_.push_back(need); }
  // After the last addition, and before any question.
  void seal();

  size_t size() const { return required_.size(); }
  std::span<const Need> needs_of(Node node) const;

  // Which nodes never go on. For a proof, doubtful needs count as met.
  struct Outcome {
    std::vector<bool> stuck;
    bool proof = false;
    bool holds(const Need& need) const { return stuck[need.release] && (need.certain || !proof); }
  };
  Outcome resolve(bool proof) const;

  // Where the blame ends, from these stuck nodes: each cycle that leads nowhere else, and each node without needs.
  std::vector<std::vector<Node>> ends(const Outcome& outcome, const std::vector<Node>& starts) const;
  // The nodes that these, which are not stuck, wait for directly or through others.
  std::vector<bool> awaited(const Outcome& outcome, std::vector<Node> starts) const;

 private:
  std::vector<int32_t> required_;
  std::vector<Need> needs_;         // once sealed, by `from`
  std::vector<uint32_t> first_;     // of each node's needs
  std::vector<uint32_t> releases_;  // needs, by `release`
  std::vector<uint32_t> first_release_;
};

}  // namespace hangdog::judge::domain
