#include "supervisor/reporting/report_folder.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

class ReportFolder : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  bool write(const std::string& text) const { return write_report(folder_, {{"report.txt", text}}, "{}", true); }
  std::string path_of(const std::string& name) const { return folder_ + "/" + name; }

  std::string folder_ = testing::TempDir() + "report-XXXXXX";
};

TEST_F(ReportFolder, ReplacesItsOwnFilesAndLeavesNoDrafts) {
  EXPECT_TRUE(write("first"));
  EXPECT_TRUE(write("second"));
  EXPECT_EQ(sys::read_file(path_of("report.txt")), "second");
  EXPECT_THAT(sys::list_folder(folder_), testing::UnorderedElementsAre("report.txt", "evidence.json"));
}

TEST_F(ReportFolder, KeepsWhatTheJobWroteSinceTheFolderWasFoundFree) {
  for (const char* name : {"report.txt", "rerun.txt", "evidence.json"}) {
    for (const bool after_a_report : {false, true}) {
      std::filesystem::remove_all(folder_);
      sys::make_folder(folder_);
      ASSERT_TRUE(!after_a_report || write("first"));
      ASSERT_EQ(folder_free_for_a_report(folder_, "inner"), folder_);
      sys::write_file(path_of(name), "the job's");
      EXPECT_FALSE(write("second")) << name;
      EXPECT_EQ(sys::read_file(path_of(name)), "the job's") << name;
    }
  }
}

}  // namespace
}  // namespace hangdog::supervisor
