// Whether a pending send or receive has found its other half.
#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "judge/domain/backlog.hpp"

namespace hangdog::judge::domain {

struct Match {
  enum Kind {
    found,     // it needs no new step of any rank, and may be over already
    lacking,   // it cannot finish as things stand
    unneeded,  // a send with no receive, which MPI may have buffered
  } kind;
  Rank peer;     // any_value for a receive from anyone that nobody has sent to
  bool certain;  // every count that this rests on is exact
};

class Matcher {
 public:
  explicit Matcher(const World& world) : world_(world) {}

  // `op` is one of the rank's own, on a communicator that it knows.
  Match match(Rank rank, const Operation& op);

 private:
  using Envelope = std::tuple<uint64_t, Rank, int32_t>;
  // A rank's pending receives. Those with the same envelope are served in the order of posting.
  struct Posted {
    std::map<Envelope, uint64_t> counts;
    std::vector<uint64_t> ahead;  // for each of its operations
  };
  // All that is under way on one communicator.
  struct Traffic {
    std::unordered_map<Rank, std::vector<std::pair<Rank, Backlog>>> to;
    bool exact = true;
  };

  Match match_send(Rank rank, const Operation& op);
  Match match_receive(Rank rank, const Operation& op);
  uint64_t receives_for(Rank receiver, Rank sender, const Operation& send);
  const Posted& posted(Rank rank);
  const Traffic& traffic(const Comm& comm);

  const World& world_;
  std::unordered_map<Rank, Posted> posted_;
  std::unordered_map<uint64_t, Traffic> traffic_;
};

}  // namespace hangdog::judge::domain
