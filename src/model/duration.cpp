#include "model/duration.hpp"

#include <fmt/core.h>

#include <cmath>

#include "model/text.hpp"

namespace hangdog::model {
namespace {

constexpr double minute = 60;
constexpr double hour = 3600;
constexpr double day = 86400;

std::optional<double> plain_number(std::string_view text) {
  if (text.find_first_not_of("0123456789.") != std::string_view::npos) return std::nullopt;
  return to_number<double>(text);
}

std::optional<double> clock_seconds(std::string_view text) {
  double total = 0;
  const size_t dash = text.find('-');
  const bool has_days = dash != std::string_view::npos;
  if (has_days) {
    const auto days = plain_number(text.substr(0, dash));
    if (!days) return std::nullopt;
    total = *days * day;
    text.remove_prefix(dash + 1);
  }
  const auto parts = split(text, ':');
  if (parts.size() > 3) return std::nullopt;
  double unit = has_days || parts.size() == 3 ? hour : minute;
  for (const auto part : parts) {
    const auto value = plain_number(part);
    if (!value) return std::nullopt;
    total += *value * unit;
    unit /= 60;
  }
  return total;
}

std::optional<double> unit_seconds(std::string_view text) {
  static constexpr std::pair<std::string_view, double> units[] = {
      {"ms", 1e-3}, {"s", 1}, {"min", minute}, {"m", minute}, {"h", hour}, {"d", day}, {"", 1}};
  for (const auto& [suffix, length] : units) {
    if (!text.ends_with(suffix)) continue;
    if (const auto value = plain_number(text.substr(0, text.size() - suffix.size()))) return *value * length;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Seconds> parse_duration(std::string_view text) {
  const auto seconds = text.find_first_of(":-") == std::string_view::npos ? unit_seconds(text) : clock_seconds(text);
  if (!seconds || *seconds > 36500 * day) return std::nullopt;
  return Seconds(*seconds);
}

std::string spoken(Seconds length) {
  const double s = length.count();
  if (s < 0.95) return fmt::format("{:.1f} s", s);
  if (s < 2 * minute) return fmt::format("{:.0f} s", s);
  const long minutes = std::lround(s / minute);
  if (minutes < 60) return fmt::format("{} min", minutes);
  if (s >= 3 * day) return fmt::format("{:.0f} days", s / day);
  return minutes % 60 == 0 ? fmt::format("{} h", minutes / 60) : fmt::format("{} h {} min", minutes / 60, minutes % 60);
}

std::string as_option(Seconds length) {
  const double s = length.count();
  if (s <= minute) return fmt::format("{:.0f}s", std::ceil(s));
  if (s <= 1.5 * hour) return fmt::format("{:.0f}m", std::ceil(s / minute));
  return fmt::format("{:.0f}h", std::ceil(s / hour));
}

}  // namespace hangdog::model
