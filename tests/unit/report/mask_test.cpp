#include "report/mask.hpp"

#include <gmock/gmock.h>

namespace hangdog::report {
namespace {

TEST(Mask, HidesASecretAndKeepsWhatIsAroundIt) {
  const std::pair<const char*, const char*> cases[] = {
      {"train.py --token abc123 --epochs 5", "train.py --token *** --epochs 5"},
      {"train.py --hf_token=abc123 -v", "train.py --hf_token=*** -v"},
      {"sh -c 'up --db-password \"two words\" x'", "sh -c 'up --db-password \"***\" x'"},
      {"AWS_SECRET_ACCESS_KEY=ab/c+d9 aws s3 ls", "AWS_SECRET_ACCESS_KEY=*** aws s3 ls"},
      {"postgres://me:p@ss@db.invalid/x", "postgres://me:***@db.invalid/x"},
      {"https://host.invalid/f?v=2&sig=x%2By&n=1", "https://host.invalid/f?v=2&sig=***&n=1"},
      {"curl -H 'Authorization: Bearer abc.def.ghi' -u me:mine", "curl -H 'Authorization: *** ***' -u me:***"},
      {R"(os.environ["WANDB_API_KEY"] = "0123abcd")", R"(os.environ["WANDB_API_KEY"] = "***")"},
      {R"({"user": "me", "dbPassword": "a b"})", R"({"user": "me", "dbPassword": "***"})"},
      {R"(run(["tool", "--api-key", "k1k2k3"]))", R"(run(["tool", "--api-key", "***"]))"},
      {R"(static const char token[] = "k1k2";)", R"(static const char token[] = "***";)"},
      {R"(password: str = 'mine')", R"(password: str = '***')"},
      {"#define API_KEY \"k1\"", "#define API_KEY \"***\""},
      {"Error: login failed: password=mine", "Error: login failed: password=***"},
      {"got hf_abcdefghijklmnopqrstuv.", "got ***."},
      {"--OPENAIKEY k1k2 --password $MINE1", "--OPENAIKEY *** --password ***"},
      {"machine h login me password mine", "machine h login me password ***"},
      {"?[36mpassword?[0m=?[35mmine", "?[36mpassword?[0m=?[35m***"},
      {R"(os.getenv("API_KEY") or "k1")", R"(os.getenv("API_KEY") or "***")"},
      {"mysql -u me -pmine db", "mysql -u me -p*** db"},
  };
  for (const auto& [text, masked] : cases) EXPECT_EQ(Mask().text(text), masked);
}

TEST(Mask, LeavesInnocentTextAlone) {
  for (const char* text :
       {"gen --max-tokens 512 --tokenizer gpt2 --token-file /home/me/t", "for (pass = 0; pass < 9; ++pass)",
        "token = next_token(line)", "token_ring (messages.c:114)", "auth::check_key", "/etc/passwd: Permission denied",
        "PWD=/scratch/me", "git clone ssh://git@host.invalid:22/x", "mpirun -n 4 -x HF_TOKEN ./a.out",
        "up --token $TOKEN", "srun -u -p gpu ./solver", "lj --sig 3.405e-10 -pw si.scf.in",
        "Rank 2 waits in MPI_Recv for a message from rank 1 with tag 9."})
    EXPECT_EQ(Mask().text(text), text);
}

TEST(Mask, FollowsASecretThatItHasMetEvenWhereThatIsCutShort) {
  Mask mask;
  mask.learn_variables({{"MY_TOKEN", "0a1b2c3d4e5f"}, {"SORT_KEY", "density"}, {"CACHE_KEY", "solver.py"}});
  mask.learn_command({"tool", "--password", "two words"});
  EXPECT_EQ(mask.text("refused 0a1b2c3d4e5f, two words, 0a1b2c3d... density solver.py"),
            "refused ***, ***, ***... density solver.py");
}

TEST(Mask, HidesInAdviceWhatTheFilterHasWithheldButNotInOutput) {
  Mask mask;
  mask.learn_withheld({"sh", "-c", "up -u me,mine; solver case.ini"}, {"sh", "-c", "up -u ***; solver case.ini"});
  EXPECT_EQ(mask.advice("Run: up -u 'me,mine'; solver case.ini --resume"),
            "Run: up -u '***'; solver case.ini --resume");
  EXPECT_EQ(mask.text("refused me,mine"), "refused me,mine");
}

TEST(Mask, ReachesAllOfAnIncident) {
  model::Saved saved;
  saved.evidence.job.command = {"tool", "--pass", "abc"};
  model::Node& node = saved.evidence.nodes.emplace_back();
  node.secrets = {"Zz9Zz9Zz9"};
  node.processes.emplace_back().command = std::vector<std::string>{"tool", "Zz9Zz9Zz9"};
  saved.incident.verdict.quotes = {{"log", 0, "refused Zz9Zz9Zz9"}};
  saved.incident.verdict.tasks.emplace_back().invocation.variables["X"] = "unknown-kind";
  Mask().apply_to(saved);
  const std::string stored = model::to_stored(saved);
  for (const char* secret : {"abc", "Zz9", "unknown-kind"})
    EXPECT_THAT(stored, testing::Not(testing::HasSubstr(secret)));
  EXPECT_EQ(saved.incident.verdict.quotes[0].text, "refused ***");
}

}  // namespace
}  // namespace hangdog::report
