#include "job.hpp"
#include "recover/script.hpp"
#include "recover/whole.hpp"

namespace hangdog::recover {
namespace {

using testing::ElementsAre;

std::string saved(const std::string& name = "whole.pt") {
  return sys::read_file(HANGDOG_SOURCE_DIR "/tests/unit/recover/samples/" + name).value();
}

TEST_F(Job, AZipFileIsWholeAtNoLengthButItsOwn) {
  const Shape zip{.format = Format::zip};
  write("a.pt", saved());
  EXPECT_EQ(wholeness_of(path("a.pt"), zip), Wholeness::whole);
  for (size_t length = saved().size(); length-- > 0;) {
    std::filesystem::resize_file(path("a.pt"), length);
    ASSERT_EQ(wholeness_of(path("a.pt"), zip), Wholeness::cut_short) << length;
  }
  const std::string half = saved().substr(0, 700);
  const std::pair<std::string, Wholeness> cases[] = {
      {half + saved(), Wholeness::cut_short},  // cut where a zip file inside it ends
      {half + std::string(saved().size() - half.size(), '\0'), Wholeness::cut_short},
      {saved().substr(0, saved().size() - 2) + std::string("\4\0note", 6), Wholeness::whole},
      {saved("legacy.pt"), Wholeness::unknown},
      {"tokens", Wholeness::foreign},
  };
  for (const auto& [bytes, expected] : cases) {
    write("a.pt", bytes);
    EXPECT_EQ(wholeness_of(path("a.pt"), zip), expected) << bytes.size();
  }
}

TEST_F(Job, TorchrunResumesFromTheLastWholeFile) {
  const std::pair<std::string, std::string> cases[] = {{"", ".pt"},
                                                       {"checkpoints/", ".pth"},
                                                       {"runs/a/", ".pth.tar"},
                                                       {"mine/", ".bin"},
                                                       {"lightning_logs/version_0/checkpoints/", ".ckpt"}};
  for (const auto& [place, ending] : cases) {
    const std::string whole = (place + "1").append(ending);
    const std::string cut = (place + "2").append(ending);
    write(whole, saved());
    write(cut, saved().substr(0, saved().size() - 1));
    write(place + "tokens.bin", "no checkpoint");
    for (const std::string launcher : {"srun -N 2 torchrun", "python3 -m torch.distributed.run"}) {
      const Plan torch = plan(launcher + " --nproc-per-node 2 train.py --output_dir=mine", "", "go {checkpoint}");
      EXPECT_THAT(
          resumption(torch, find_checkpoint(torch, {})).notes,
          ElementsAre("Passed over " + cut + ": cut short, or still being written.", "Resuming from " + whole + "."));
    }
  }
}

TEST_F(Job, ACutZipFileIsPassedOverWithoutARecipe) {
  const Circumstances all_closed{.open_files = {{}}};
  write("step-1/model.pt", saved());
  write("step-2/model.pt", saved().substr(0, 900));
  EXPECT_EQ(newest(plan("python train.py", "step-*/model.pt"), all_closed), "step-1/model.pt");
  EXPECT_EQ(newest(plan("python train.py", "step-*"), all_closed), "step-1");
  EXPECT_EQ(newest(plan("torchrun train.py", "step-*"), all_closed), "step-1");
}

TEST_F(Job, AScriptThatResumesByItselfIsRunAgainAndItsFilesAreKept) {
  write("latest.pt", saved());
  const Plan torch = plan("torchrun train.py");
  const Search search = find_checkpoint(torch, {});
  const Resumption next = resumption(torch, search);
  EXPECT_THAT(next.command, ElementsAre("torchrun", "train.py"));
  EXPECT_THAT(next.notes,
              ElementsAre("The newest whole checkpoint is latest.pt. Without --resume the same command runs "
                          "again, from the beginning unless it resumes by itself."));
  EXPECT_FALSE(next.resumes) << "or its large files would not be copied";
  EXPECT_FALSE(search.newest) << "or a script that begins again would be restarted for ever";
  EXPECT_TRUE(objection_to_restarting_a_script(torch, search, {}).empty());
}

TEST_F(Job, AScriptThatMayLoadACutFileIsNotRunAgain) {
  const Plan torch = plan("torchrun train.py");
  const auto objection = [&] {
    const Search search = find_checkpoint(torch, {});
    const Resumption next = resumption(torch, search);
    EXPECT_TRUE(next.command.empty());
    EXPECT_EQ(objection_to_restarting_a_script(torch, search, {}).at(0), next.notes.at(0));
    return next.notes.at(0);
  };
  const std::string start =
      "Not restarting: rank0.pt is cut short or was still being written, and the script may load it. ";
  const std::string end = " Move that file away before you start the job again.";
  write("rank0.pt", saved().substr(0, 900));
  EXPECT_EQ(objection(), start + "This run has left no whole checkpoint." + end);
  write("rank1.pt", saved());
  EXPECT_EQ(objection(), start + "The last whole checkpoint is rank1.pt." + end);
}

}  // namespace
}  // namespace hangdog::recover
