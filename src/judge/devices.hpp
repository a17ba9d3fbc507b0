// What the readings of a GPU or a port say of its health, for the causes and for `check` alike.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/evidence.hpp"

namespace hangdog::judge {

model::Observation identity_of(const model::Gpu& gpu);
// Nothing if it has not failed. An Xid older than `within` is taken to have been got over.
std::optional<model::Observation> failure_of(const model::Gpu& gpu, model::Seconds within);
// How old a fault may be that explains this standstill.
model::Seconds age_of_telling_faults(const model::Pace& pace);
bool is_user_of(const model::Process& process, const model::Gpu& gpu);
// It has users that we cannot name, as from another pid namespace, so anyone may be among them.
bool has_unnamed_users(const model::Node& node, const model::Gpu& gpu);
model::Observations errors_of(const model::Gpu& gpu);
// A kernel runs all the time, yet the device draws little power and leaves its memory alone.
bool only_spins(const model::Gpu& gpu);

// It was up, and is down now or has been since.
bool went_down(const model::Port& port);
model::Observations errors_of(const model::Port& port);

// Many nodes have ports with no cable, so one that is down means something only beside the same port on other nodes.
class PortCensus {
 public:
  void add(const model::Hardware& hardware);
  bool is_down_alone(const model::Port& port) const;
  // On how many nodes.
  size_t down_on(const model::Port& port) const { return ports_.at(port.name).down; }
  // The speed of most other nodes' port, if this one is slower.
  std::optional<double> is_slower_than(const model::Port& port) const;
  // RDMA ports that most other nodes have up, and that this one lacks.
  std::vector<std::string> missing_from(const model::Hardware& hardware) const;

 private:
  struct Tally {
    size_t up = 0;
    size_t down = 0;
    bool rdma = false;
    std::map<double, size_t> speeds;
  };
  bool is_most_others(size_t count) const { return count * 2 > nodes_ - 1; }

  size_t nodes_ = 0;
  std::map<std::string, Tally> ports_;
};

}  // namespace hangdog::judge
