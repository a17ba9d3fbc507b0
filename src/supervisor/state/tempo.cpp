#include "supervisor/state/tempo.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace hangdog::supervisor {
namespace {

// A rate over less says more about the machine than about the job.
constexpr model::Seconds shortest_stretch{0.5};
constexpr ptrdiff_t stretches_in_the_patience = 4;
constexpr ptrdiff_t fewest_earlier_stretches = 3;
constexpr size_t most_stretches = 256;

}  // namespace

Tempo::Tempo(const model::Rules& rules)
    : stretch_length_(std::max(rules.patience / stretches_in_the_patience, shortest_stretch)) {}

void Tempo::hear(const std::vector<model::PartPulse>& parts) {
  // The tasks of a farm each have a pace of their own, and fewer run towards its end.
  for (const model::PartPulse& part : parts) {
    if (!part.part.task.empty() || !part.active) continue;
    present_.operations += static_cast<double>(part.operations);
    present_.written += static_cast<double>(part.written);
  }
}

void Tempo::advance(model::Seconds elapsed) {
  if ((into_stretch_ += elapsed) < stretch_length_) return;
  const double length = std::exchange(into_stretch_, {}).count();
  const Stretch whole = std::exchange(present_, {});
  if (!past_.empty() || whole.operations + whole.written > 0)
    past_.push_back({whole.operations / length, whole.written / length});
  if (past_.size() > most_stretches) past_.pop_front();
}

std::optional<double> Tempo::fall_of(double Stretch::*measure) const {
  std::vector<double> rates;
  rates.reserve(past_.size());
  for (const Stretch& stretch : past_) rates.push_back(stretch.*measure);
  const auto recent = rates.end() - stretches_in_the_patience;
  // The upper quartile, so that the slow time does not soon pass for the usual.
  const auto usual = rates.begin() + (recent - rates.begin() - 1) * 3 / 4;
  std::nth_element(rates.begin(), usual, recent);
  const bool still_moves = rates.back() + rates[rates.size() - 2] > 0;
  if (!still_moves || *std::max_element(recent, rates.end()) >= *usual / 3) return std::nullopt;
  return std::accumulate(recent, rates.end(), 0.0) / stretches_in_the_patience / *usual;
}

std::optional<double> Tempo::fell_to() const {
  if (std::ssize(past_) < fewest_earlier_stretches + stretches_in_the_patience) return std::nullopt;
  const bool has_ranks = std::ranges::any_of(past_, [](const Stretch& stretch) { return stretch.operations > 0; });
  return fall_of(has_ranks ? &Stretch::operations : &Stretch::written);
}

}  // namespace hangdog::supervisor
