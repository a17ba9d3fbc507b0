#include "supervisor/state/symbolizer.hpp"

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "model/python_merge.hpp"

namespace hangdog::supervisor {

std::map<std::string, link::Resolve> Symbolizer::questions(const std::vector<model::Node>& nodes) const {
  struct Wanted {
    const model::Node* node;
    model::Pid pid;
    std::set<uint64_t> offsets;
  };
  std::map<model::Module, Wanted> wanted;
  std::unordered_set<const model::Stack*> seen;
  const auto add = [&](const model::Node& node, model::Pid pid, const model::Stack& stack) {
    if (!seen.insert(&stack).second) return;
    for (const model::Frame& frame : stack.frames) {
      const auto known = places_.find(frame.module);
      if (frame.module.path.empty() || (known != places_.end() && known->second.contains(frame.offset))) continue;
      wanted.try_emplace(frame.module, Wanted{&node, pid}).first->second.offsets.insert(frame.offset);
    }
  };
  for (const model::Node& node : nodes) {
    for (const model::Process& process : node.processes) {
      for (const model::Thread& thread : process.threads) {
        for (const auto& sample : thread.samples) add(node, process.pid, *sample);
      }
      if (process.last_sends) {
        for (const model::LastSend& send : *process.last_sends) add(node, process.pid, *send.caller);
      }
      if (!process.profile) continue;
      for (const model::ProfileSample& sample : process.profile->samples) add(node, process.pid, *sample.stack);
    }
  }
  std::map<std::string, link::Resolve> questions;
  for (const auto& [module, from] : wanted) {
    questions[from.node->host].lookups.push_back({module, from.pid, {from.offsets.begin(), from.offsets.end()}});
  }
  return questions;
}

void Symbolizer::learn(const link::Resolve& answer) {
  for (const link::Lookup& lookup : answer.lookups) {
    if (lookup.places.size() != lookup.offsets.size()) continue;
    for (size_t index = 0; index < lookup.offsets.size(); ++index)
      places_[lookup.module][lookup.offsets[index]] = lookup.places[index];
  }
}

model::Stack Symbolizer::named(const model::Stack& stack) const {
  model::Stack result{{}, stack.python, stack.complete};
  for (const model::Frame& frame : stack.frames) {
    const auto module = places_.find(frame.module);
    const bool known =
        module != places_.end() && module->second.contains(frame.offset) && !module->second.at(frame.offset).empty();
    if (!known) {
      result.frames.push_back(frame);
      continue;
    }
    for (const model::Place& place : module->second.at(frame.offset)) result.frames.emplace_back(frame).place = place;
  }
  return model::merge_python(std::move(result));
}

void Symbolizer::name_frames(std::vector<model::Node>& nodes) const {
  using SharedStack = model::Shared<model::Stack>;
  // The first of each pair keeps the address from being used again.
  std::unordered_map<const model::Stack*, std::pair<SharedStack, SharedStack>> by_address;
  std::map<model::Stack, SharedStack> by_value;
  const auto replace = [&](SharedStack& sample) {
    const auto [entry, is_new] = by_address.try_emplace(sample.get());
    if (is_new) {
      const auto [alike, is_first] = by_value.try_emplace(*sample);
      if (is_first) alike->second = named(*sample);
      entry->second = {sample, alike->second};
    }
    sample = entry->second.second;
  };
  for (model::Node& node : nodes) {
    for (model::Process& process : node.processes) {
      for (model::Thread& thread : process.threads) {
        for (auto& sample : thread.samples) replace(sample);
      }
      if (process.last_sends) {
        for (model::LastSend& send : *process.last_sends) replace(send.caller);
      }
      if (!process.profile) continue;
      for (model::ProfileSample& sample : process.profile->samples) replace(sample.stack);
    }
  }
}

}  // namespace hangdog::supervisor
