// The messages that one rank has sent and another has not yet received. Only their number and the sums of their tags
// and squared tags are known. That settles the tags of one or two messages, or of any number with the same tag, and
// otherwise rules out tags far from the mean.
#pragma once

#include "judge/domain/world.hpp"

namespace hangdog::judge::domain {

class Backlog {
 public:
  // Empty if either rank's record lacks the communicator.
  static Backlog between(const World& world, uint64_t comm, Rank sender, Rank receiver);
  Backlog() = default;
  Backlog(const model::MessageTally& sent, const model::MessageTally& received);

  // Both ends counted every message.
  bool exact() const { return exact_; }
  uint64_t size() const { return sums_.count; }
  // Whether that many messages with the tag can be among them. The tag may be any_value.
  bool may_hold(int32_t tag, uint64_t copies = 1) const;
  // How many surely have the tag.
  uint64_t least(int32_t tag) const;
  // Their distinct tags, where those are settled.
  std::vector<int32_t> tags() const;

 private:
  model::MessageTally sums_;
  bool exact_ = false;
};

}  // namespace hangdog::judge::domain
