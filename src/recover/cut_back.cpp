#include "recover/cut_back.hpp"

#include <re2/re2.h>

#include <cstring>
#include <filesystem>

#include "model/text.hpp"
#include "recover/lammps/outputs.hpp"
#include "recover/resume_input.hpp"
#include "recover/whole.hpp"

namespace hangdog::recover {
namespace {

// The first step that the resumed program writes.
std::optional<int64_t> first_step_after(const Plan& plan, const std::string& checkpoint) {
  if (plan.lammps) return lammps::step_of_checkpoint(checkpoint);
  constexpr size_t start_of_the_file = 1 << 20;
  const auto done = steps_done(plan, bytes_at(checkpoint, 0, start_of_the_file));
  return done ? std::optional(*done + 1) : std::nullopt;
}

// Where the records at the end of a text file begin that are of step `first` or later.
std::optional<uint64_t> start_of_records(const std::string& path, uint64_t size, const std::string& record,
                                         int64_t first) {
  const RE2 start("(?m)" + record, RE2::Latin1);
  std::vector<re2::StringPiece> groups(start.NumberOfCapturingGroups() + 1);
  for (uint64_t window = 1 << 20;; window *= 4) {
    const uint64_t from = size - std::min(size, window);
    const std::string text = bytes_at(path, static_cast<int64_t>(from), size - from);
    std::optional<uint64_t> cut;
    bool has_an_earlier_step = false;
    // The window may open in the middle of a line.
    for (size_t at = from == 0 ? 0 : 1;
         start.Match(text, at, text.size(), RE2::UNANCHORED, groups.data(), groups.size());) {
      std::string digits;
      for (size_t group = 1; group < groups.size(); ++group) digits.append(groups[group].data(), groups[group].size());
      const size_t offset = groups[0].data() - text.data();
      const bool is_earlier = model::to_number<int64_t>(digits).value_or(0) < first;
      cut = is_earlier ? std::nullopt : std::optional(cut.value_or(from + offset));
      has_an_earlier_step |= is_earlier;
      at = offset + std::max<size_t>(groups[0].size(), 1);
      if (at > text.size()) break;
    }
    if (has_an_earlier_step || from == 0) return cut;
  }
}

// The same for a DCD trajectory. That is Fortran's records: three of header, then frames of one size.
std::optional<uint64_t> start_of_frames(const std::string& path, uint64_t size, int64_t first) {
  const auto number_at = [&](uint64_t offset) {
    uint32_t number = 0;
    const std::string bytes = bytes_at(path, static_cast<int64_t>(offset), sizeof number);
    std::memcpy(&number, bytes.data(), bytes.size());
    return int64_t{number};
  };
  constexpr int64_t marks = 8;  // a record has its length before and after it
  constexpr int64_t titles_at = 92;
  constexpr int64_t cell_bytes = 48;
  const int64_t first_step = number_at(12);
  const int64_t interval = number_at(16);
  if (number_at(0) + marks != titles_at || interval == 0) return std::nullopt;
  const int64_t atoms_at = titles_at + number_at(titles_at) + marks;
  const int64_t frame = (number_at(48) != 0 ? cell_bytes + marks : 0) + 3 * (4 * number_at(atoms_at + 4) + marks);
  const int64_t frames = (std::max<int64_t>(first - first_step, 0) + interval - 1) / interval;
  const auto length = static_cast<uint64_t>(atoms_at + 4 + marks + frames * frame);
  return length < size ? std::optional(length) : std::nullopt;
}

}  // namespace

std::vector<Cut> cuts_for(const Plan& plan, const std::string& checkpoint) {
  const auto first = plan.appends.empty() ? std::nullopt : first_step_after(plan, checkpoint);
  std::vector<Cut> cuts;
  if (!first) return cuts;
  for (const AppendRule& rule : plan.appends) {
    for (const std::string& path : paths_matching(rule.files)) {
      std::error_code error;
      const uint64_t size = std::filesystem::file_size(path, error);
      if (error) continue;
      cuts.push_back({path, rule.step.empty() ? start_of_frames(path, size, *first)
                                              : start_of_records(path, size, rule.step, *first)});
    }
  }
  return cuts;
}

}  // namespace hangdog::recover
