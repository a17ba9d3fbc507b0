// The actors of one thing that can be ended by itself: a task, or the job apart from its tasks.
#pragma once

#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "judge/actor.hpp"

namespace hangdog::judge {

using Actors = std::vector<const Actor*>;

class Stage {
 public:
  void reserve(size_t actors) { actors_.reserve(actors); }
  void add(Casting& casting, const model::Node& node, const model::Process& process);

  const std::vector<Actor>& actors() const { return actors_; }
  struct Troupe {
    model::IdSet actors;  // by their place in actors()
    int32_t world_size = 0;
  };
  const std::map<model::Part, Troupe>& troupes() const { return troupes_; }
  // None if it is not on this stage.
  std::span<const Actor> actors_of(const model::Node& node, model::Pid pid) const;
  const Actor* find_thread(const Actor& near, model::Pid tid) const;
  std::vector<model::Pid> children_of(const model::Node& node, model::Pid parent) const;
  // Those that it waits for, if it names one; else all.
  std::vector<model::Pid> children_of(const Actor& parent) const;
  bool descends_from(const Actor& actor, model::Pid ancestor) const;

  // Follows who waits for whom from `start`, to those that wait for nobody here, or only for one another.
  Actors roots_from(const Actors& start) const;

 private:
  // The actors of each process of a node, built for the nodes that are asked about.
  using Index = std::map<model::Pid, std::span<const Actor>>;
  const Index& index_of(const model::Node& node) const;
  std::vector<size_t> successors(size_t vertex) const;

  std::vector<Actor> actors_;
  std::map<model::Part, Troupe> troupes_;
  std::unordered_map<const model::Node*, std::pair<size_t, size_t>> ranges_;
  mutable std::map<const model::Node*, Index> indices_;
};

}  // namespace hangdog::judge
