#include "report/command_filter.hpp"

#include <gmock/gmock.h>

#include <random>

#include "model/text.hpp"

namespace hangdog::report {
namespace {

bool is_there(std::string_view path) {
  return model::is_one_of(path, {"./", "inputs/", "/usr/include/", "/home/me/", "/home/me/t", "Qx7Zk2pL"});
}

TEST(CommandFilter, KeepsWhatTellsATask) {
  for (const char* script :
       {"./solver --input inputs/case7.dat -n 4 -O2 -I/usr/include/x --tol=1e-6 --grid 64x64 > case7.log 2>&1",
        "OMP_NUM_THREADS=4 gmx_mpi mdrun -deffnm Fe2O3_300K -nsteps 5000000 -pin on",
        "python3 -m torch.distributed.run --nproc_per_node=8 train.py --max-tokens 512 --token-file /home/me/t",
        "cd run17 && simpleFoam -parallel | tee log.simpleFoam", "bwa mem ref.fa SRR1234567_R1.fastq.gz",
        "for n in $(seq 9); do [ -e $n ] || sim {} \"$@\"; done", "sh -c 'sim alpha; sim beta'", "cat Qx7Zk2pL",
        "python3 -c 'import queue; queue.Queue().get()'", "srun -t 01:30:00 --array=0-3,8 pw.x -nk 4",
        "wget https://data.invalid/mesh.tar"})
    EXPECT_EQ(filtered_script(script, is_there), script);
}

TEST(CommandFilter, HidesAllElse) {
  const std::pair<const char*, const char*> cases[] = {
      {"lftp -u me,mine host", "lftp -u *** host"},
      {"smbclient //host/s -U me%mine", "smbclient *** -U ***"},
      {"aws configure set aws_secret_access_key mine; ls here", "aws configure set aws_secret_access_key ***; ls here"},
      {"htpasswd -b users me mine", "htpasswd -b *** *** ***"},
      {"zip -P 12345678 a.zip; unzip -qP mine a.zip", "zip -P *** a.zip; unzip -qP *** a.zip"},
      {"7z x -pmine1 -pMine a.7z", "7z x -p*** -p*** a.7z"},
      {"up --pin=mine --key inputs/mine --auth -mine", "up --pin=*** --key *** --auth ***"},
      {"up --password 'two (plain) words' x", "up --password *** x"},
      {"up --password \\\n mine", "up --password \\\n ***"},
      {"up xK9mP2qR7 0a1b2c3d4e5f abc/def/mine /mine 'ab&cd;ef' dXNlcjpwYXNz= Summer2024",
       "up *** *** *** *** *** *** ***"},
      {"curl https://me:mine@host.invalid/bot1:mine/send?x=1", "curl https://***@host.invalid/***"},
      {"curl -H 'X-Thing: mine'", "curl -H 'X-Thing: ***'"},
      {"echo mine | kinit; kinit <<< mine; echo done", "echo *** | kinit; kinit <<< ***; echo done"},
      {"ftp <<E\nme mine\n", "ftp <<***\n*** ***\n"},
      {"db.open('mine', 'mine'); $p=\"mine\"; p = 'mine'", "db.open(*** ***); ***; p = ***"},
      {"ssh host \"sh -c 'up -w mine'\"", R"(ssh host 'sh -c '\''up -w ***'\''')"},
  };
  for (const auto& [script, shown] : cases) EXPECT_EQ(filtered_script(script, is_there), shown);
}

TEST(CommandFilter, TakesEachArgumentWhole) {
  EXPECT_THAT(filtered_command({"/opt/x/up", "ab;cd", "--pass", "a b", "-c", "up -P mine", "T=300"}, is_there),
              testing::ElementsAre("/opt/x/up", "***", "--pass", "***", "-c", "up -P ***", "T=300"));
}

TEST(CommandFilter, LetsNoRandomTokenThrough) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/";
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string token(20 + round % 30, ' ');
    for (char& letter : token) letter = letters[random() % (round % 3 == 0 ? 16 : letters.size())];
    EXPECT_EQ(filtered_script("up " + token, is_there), "up ***") << token;
  }
}

TEST(CommandFilter, SurvivesAnyNesting) {
  for (const char* piece : {"a=", "-I", "' \" ", "\\", "echo "}) {
    std::string script;
    for (int count = 0; count < 20000; ++count) script += piece;
    EXPECT_THAT(filtered_script(script + " me,mine", is_there), testing::Not(testing::HasSubstr("mine")));
  }
}

}  // namespace
}  // namespace hangdog::report
