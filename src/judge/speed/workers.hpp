// The ranks, or other busy processes, of a moving job, each with where its time goes.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "judge/part_view.hpp"

namespace hangdog::judge::speed {

enum class Use : uint8_t { computing, waiting, files, paging, gpu, loader, stopped, asleep };
inline constexpr std::array all_uses{Use::computing, Use::waiting, Use::files,   Use::paging,
                                     Use::gpu,       Use::loader,  Use::stopped, Use::asleep};

// One sample, and the share of the worker's time that it stands for.
struct Spot {
  Use use = Use::computing;
  double share = 0;
  const model::ProfileSample* sample = nullptr;
  const model::Frame* own = nullptr;
  std::string call;  // in which it waits for other ranks
};

struct Worker {
  const model::Node* node = nullptr;
  const model::Process* process = nullptr;
  model::Rank rank = -1;
  std::array<double, all_uses.size()> shares{};
  double error = 0;  // the standard error of its share of waiting, at worst
  std::vector<Spot> spots;

  double& operator[](Use use) { return shares[static_cast<size_t>(use)]; }
  double operator[](Use use) const { return shares[static_cast<size_t>(use)]; }
  const model::Profile& profile() const { return *process->profile; }
  // Of the time in which it wants a CPU, the share in which it gets none.
  double contention() const;
};
using Workers = std::vector<const Worker*>;

// Those that were sampled enough.
std::vector<Worker> ranks_of(const PartView& part);
std::vector<Worker> busy_processes_of(const model::Evidence& evidence);

// 0 for nobody.
double mean(const Workers& workers, const std::function<double(const Worker&)>& figure);
double mean(const Workers& workers, Use use);
Workers those_that(const Workers& workers, const std::function<bool(const Worker&)>& test);
Workers all_but(const Workers& workers, const Workers& left_out);

model::Who who_are(const Workers& workers);
std::vector<std::string> hosts_of(const Workers& workers);

// A typical sample of the function in which `workers` spend the most time beyond what `others` spend there, in one use
// or else in any but waiting. Null if no sample shows.
const Spot* telling_spot(const Workers& workers, const Workers& others, std::optional<Use> use);
std::optional<model::Place> place_at(const Spot* spot);
// How much of their work is in the same functions, from 0 to 1.
double likeness_of_work(const Workers& some, const Workers& others);

}  // namespace hangdog::judge::speed
