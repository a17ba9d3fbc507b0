#pragma once

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>

#include "model/text.hpp"
#include "recover/advice.hpp"
#include "recover/resume.hpp"
#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::recover {

// A job's folder, with an awkward name.
class Job : public testing::Test {
 protected:
  Job() : folder(testing::TempDir() + "run [1] $x.XXXXXX") { folder = mkdtemp(folder.data()); }
  ~Job() override { std::filesystem::remove_all(folder); }

  std::string path(const std::string& name) const { return folder + "/" + name; }

  // Each file is ten seconds newer than the one before.
  void write(const std::string& name, const std::string& bytes) {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    sys::write_file(path(name), bytes);
    const timespec times[2] = {{clock += 10, 0}, {clock, 0}};
    utimensat(AT_FDCWD, path(name).c_str(), times, 0);
  }

  Plan plan(const std::string& command, const std::string& glob = "", const std::string& resume = "") const {
    const auto words = model::words(command);
    return make_plan({{words.begin(), words.end()}, folder, glob, resume, true},
                     load_recipes({HANGDOG_SOURCE_DIR "/recipes"}));
  }

  static std::string newest(const Plan& plan, const Circumstances& circumstances = {}) {
    const Search search = find_checkpoint(plan, circumstances);
    return search.newest ? shown(plan, search.newest->path) : "none";
  }

  static std::vector<std::string> next_command(const Plan& plan) {
    return resumption(plan, find_checkpoint(plan, {})).command;
  }

  // Gives its output.
  std::string run(const std::vector<std::string>& command) const {
    const std::string line =
        "cd " + model::shell_quoted(folder) + " && OMP_NUM_THREADS=1 " + model::shell_line(command);
    const auto done = sys::capture({.command = {"/bin/sh", "-c", line}}, sys::Seconds(120)).value();
    EXPECT_EQ(done.status, 0) << line << done.errors << done.output;
    return done.output;
  }

  std::string folder;
  time_t clock = 1000;
};

}  // namespace hangdog::recover
