#include "supervisor/restart/keeper.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "model/text.hpp"
#include "supervisor/checkpoints/ask_a_child.hpp"
#include "supervisor/console/console.hpp"
#include "supervisor/reporting/report_folder.hpp"
#include "sys/file.hpp"
#include "sys/home.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {
namespace {

// A large folder on a parallel file system can take this long to list.
constexpr sys::Seconds listing_limit{60};
constexpr double least_bytes_a_second = 10e6;
constexpr double least_files_a_second = 20;

void leave_out_our_own(recover::Leavings& leavings, const std::string& report_folder) {
  for (const std::string& name : sys::list_folder(report_folder)) {
    if (name.starts_with("attempt-") || is_of_a_report(name))
      leavings.left_out.push_back(fmt::format("{}/{}", report_folder, name));
  }
  if (sys::variable("HOME") || sys::variable("HANGDOG_HOME")) leavings.left_out.push_back(sys::hangdog_home());
}

std::string new_folder_for(const std::string& report_folder, size_t attempt) {
  std::string target = fmt::format("{}/attempt-{}", report_folder, attempt);
  for (int number = 2; access(target.c_str(), F_OK) == 0; ++number)
    target = fmt::format("{}/attempt-{}-{}", report_folder, attempt, number);
  return target;
}

}  // namespace

bool Keeper::keep(recover::Leavings leavings, const std::string& job_folder, const std::string& report_folder,
                  size_t attempt) {
  try {
    if (report_folder.empty()) throw std::runtime_error("there is no report folder");
    const auto at_risk = ask_a_child(listing_limit, [&] {
      leave_out_our_own(leavings, report_folder);
      return recover::find_files_at_risk(leavings);
    });
    if (!at_risk) throw std::runtime_error("its folders do not answer");
    if (!at_risk->searched_all)
      say("Its folders hold too many files to search them all, so those far below are not kept.");
    found_ = *at_risk;
    if (at_risk->files.empty()) return true;
    limit_ = listing_limit +
             sys::Seconds(at_risk->bytes / least_bytes_a_second + at_risk->files.size() / least_files_a_second);
    const auto kept = ask_a_child(limit_, [&] {
      const std::string target = new_folder_for(report_folder, attempt);
      return std::pair(recover::keep_files(*at_risk, job_folder, target), target);
    });
    if (!kept) throw std::runtime_error("the copy was not done in " + model::spoken(limit_));
    std::tie(copies_, target_) = *kept;
    say(fmt::format(
        "Kept {} that this attempt wrote ({}) in {}/. A copy stays only if the next attempt overwrites its file.",
        model::counted(copies_.size(), "file"), model::spoken_bytes(at_risk->bytes), target_));
    return true;
  } catch (const std::runtime_error& error) {
    say(fmt::format("Not restarting: that could overwrite what this attempt wrote, which hangdog cannot keep: {}.",
                    error.what()));
    return false;
  }
}

bool Keeper::cut_back(const std::vector<recover::Cut>& cuts) const {
  namespace fs = std::filesystem;
  if (cuts.empty()) return true;
  try {
    const auto names = ask_a_child(listing_limit, [&] {
      std::vector<std::string> done;
      for (const recover::Cut& cut : cuts) {
        const auto is_its_copy = [&](const auto& copy) {
          std::error_code error;
          return fs::equivalent(copy.first, cut.path, error);
        };
        if (!cut.length || std::ranges::none_of(copies_, is_its_copy)) continue;
        fs::resize_file(cut.path, *cut.length);
        done.emplace_back(model::base_name(cut.path));
      }
      return done;
    });
    if (!names) throw std::runtime_error("it does not answer");
    if (!names->empty()) say(fmt::format("Set {} back to the checkpoint.", model::listed(*names)));
    return true;
  } catch (const std::runtime_error& error) {
    say(fmt::format(
        "Not restarting: the program would append steps a second time to a file that hangdog cannot set back: {}.",
        error.what()));
    return false;
  }
}

void Keeper::drop_needless_copies() {
  if (copies_.empty()) return;
  sys::in_child(limit_, [this] {
    recover::drop_needless_copies(copies_, target_);
    return std::string();
  });
  copies_.clear();
}

}  // namespace hangdog::supervisor
