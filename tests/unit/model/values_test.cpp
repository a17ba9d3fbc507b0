#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <set>

#include "model/host_list.hpp"
#include "model/runtimes.hpp"
#include "model/settings.hpp"
#include "model/stored.hpp"
#include "model/text.hpp"

namespace hangdog::model {
namespace {

using Names = std::vector<std::string>;

TEST(Duration, ReadsEveryForm) {
  for (const auto& [text, seconds] : {std::pair("90s", 90.0),
                                      {"5m", 300.0},
                                      {"1.5h", 5400.0},
                                      {"2d", 172800.0},
                                      {"1-02:03:04", 93784.0},
                                      {"02:03", 123.0}}) {
    EXPECT_EQ(parse_duration(text), Seconds(seconds)) << text;
  }
  for (const char* text : {"", "soon", "-5s", "5x", "1:2:3:4", "nan", "infs", "UNLIMITED"})
    EXPECT_FALSE(parse_duration(text)) << text;
}

TEST(IdSet, BehavesLikeASet) {
  EXPECT_TRUE(rc::check([](const std::vector<uint8_t>& added, const std::vector<uint8_t>& removed) {
    IdSet set;
    for (const int id : added) set.add(id);
    std::set<int32_t> expected(added.begin(), added.end());
    for (const int id : removed) expected.erase(id);
    set = set.without(IdSet::of({removed.begin(), removed.end()}));
    RC_ASSERT(set.ids() == std::vector<int32_t>(expected.begin(), expected.end()));
    RC_ASSERT(set.empty() || IdSet::parse(set.text()) == set);
  }));
}

TEST(HostList, Expands) {
  EXPECT_EQ(expand_hosts("n[01-03,7],gpu[1-2]-ib"), (Names{"n01", "n02", "n03", "n7", "gpu1-ib", "gpu2-ib"}));
  EXPECT_EQ(expand_hosts("r[1-2]n[9-10]"), (Names{"r1n9", "r1n10", "r2n9", "r2n10"}));
  for (const char* list : {"n[3-", "n[3-1]", "n[]", "n]", "n[a]", "n[1-99999999]", "n[1-9999]m[1-9999]"})
    EXPECT_FALSE(expand_hosts(list)) << list;
}

TEST(HostList, CompressesWithoutLoss) {
  EXPECT_EQ(compress_hosts({"n3", "n1", "login", "n10", "n9", "n1"}), "login,n[1,3,9-10]");
  EXPECT_TRUE(rc::check([] {
    const auto name = rc::gen::map(rc::gen::container<std::string>(rc::gen::elementOf(std::string("n0019-"))),
                                   [](const auto& rest) { return std::string("n").append(rest); });
    const auto hosts = *rc::gen::container<Names>(rc::gen::resize(4, name));
    RC_ASSERT(expand_hosts(compress_hosts(hosts)) == sorted_hosts(hosts));
  }));
}

TEST(HostList, SurvivesAnyText) {
  EXPECT_TRUE(rc::check([] {
    const auto hosts =
        expand_hosts(*rc::gen::container<std::string>(rc::gen::elementOf(std::string("n[[]]--,, 0199"))));
    RC_ASSERT(!hosts || hosts->size() <= most_hosts);
  }));
}

TEST(Text, NothingUnsafeIsPrintable) {
  EXPECT_EQ(printable("a\x1b[2J\xc2\x9b\xff\xc3\xa9"), "a?[2J???\xc3\xa9");
  EXPECT_EQ(shell_line({"echo", "it's $HOME"}), "echo 'it'\\''s $HOME'");
}

Frame native(const char* module, const char* function, const char* file = "", int line = 0) {
  return {{module}, 1, {function, file, line}};
}

TEST(Runtimes, FindTheCallAndTheUsersFrame) {
  const Stack stack{{native("/lib/libopen-pal.so", "opal_progress"), native("/lib/libmpi.so", "PMPI_Allreduce"),
                     native("/lib/libmpi.so", "PMPI_Comm_split"),
                     native("/home/a/md", "std::thread::join", "/usr/include/c++/12/thread", 3),
                     native("/home/a/md", "run", "run.c", 7)}};
  EXPECT_EQ(mpi_call_of(stack), "MPI_Comm_split");
  EXPECT_EQ(own_frame(stack)->place.function, "run");
}

TEST(Runtimes, ALibraryIsKnownByItsWholeName) {
  for (const char* path : {"/lib/libdl.so.2", "/lib/libdl-2.17.so", "/lib/libc.so.6", "/lib/libgfortran-040039e1.so.5"})
    EXPECT_EQ(library_of(path), Library::system) << path;
  for (const char* path : {"/opt/libdlpoly.so", "/opt/libpthreadpool.so", "/opt/libffield.so", "/opt/libmpidyn.so"})
    EXPECT_EQ(library_of(path), Library::own) << path;
}

TEST(Runtimes, AThreadServesOnlyIfNoneOfItIsTheUsers) {
  const Frame start = native("/lib/libc.so.6", "start_thread");
  EXPECT_FALSE(is_service_thread(
      {{native("/lib/libc.so.6", "sleep"), native("/lib/libgomp.so.1", ""), start}, {}, true}, false));
  EXPECT_FALSE(is_service_thread({{native("/home/a/libevent_generator.so", ""), start}, {}, true}, false));
  for (const char* own :
       {"/envs/mpi4py/lib/libdaq.so", "/envs/mpi4py/bin/python3", "/home/a/mca_acquire", "/lib/libevent_core-2.1.so.7"})
    EXPECT_FALSE(is_service_thread({{native(own, ""), start}, {}, true}, false)) << own;
  EXPECT_TRUE(is_service_thread({{native("/lib/openmpi/mca_btl_tcp.so", ""), start}, {}, true}, false));
  EXPECT_TRUE(is_service_thread({{native("/lib/libpmix.so.2", ""), start}, {}, true}, false));
  EXPECT_FALSE(
      is_service_thread({{native("/home/a/md", "force"), native("/lib/libgomp.so.1", ""), start}, {}, true}, false));
  EXPECT_FALSE(is_service_thread({{native("/lib/libopenblas.so.0", "dgemm_kernel"), start}, {}, true}, false));
}

TEST(Settings, MergingLosesNothing) {
  EXPECT_TRUE(rc::check([] {
    const auto letter = rc::gen::element<std::string>("a", "b", "c");
    const auto all = *rc::gen::container<std::vector<Settings>>(rc::gen::map(
        rc::gen::container<std::vector<std::pair<std::string, std::string>>>(rc::gen::pair(letter, letter)),
        [](const auto& pairs) { return Settings(pairs.begin(), pairs.end()); }));
    std::vector<Process> processes(all.size());
    for (size_t at = 0; at < all.size(); ++at) processes[at].settings = all[at];
    merge_settings(processes);
    for (size_t at = 0; at < all.size(); ++at) {
      RC_ASSERT(all_settings_of(processes[at]) == all[at]);
      RC_ASSERT((setting_of(processes[at], "a") != nullptr) == all[at].contains("a"));
    }
  }));
}

TEST(Stored, KeepsSharedValuesSharedAndIgnoresNewMembers) {
  Saved saved;
  const Shared<Settings> settings = Settings{{"cpu-affinity", "0-5"}};
  saved.evidence.nodes = {
      {.host = "n1", .processes = {{.pid = 7, .settings = settings}, {.pid = 8, .settings = settings}}}};
  saved.evidence.rules.max_silence = Seconds(2.5);
  const std::string text = to_stored(saved);
  const Saved read = from_stored(std::string("{\"from_a_later_release\": 1,").append(text.substr(1)));
  EXPECT_EQ(to_stored(read), text);
  EXPECT_EQ(read.evidence.nodes[0].processes[0].settings.get(), read.evidence.nodes[0].processes[1].settings.get());
}

TEST(Stored, RefusesWhatItCannotRead) {
  for (const char* text :
       {"", "[]", "{\"format\": 2}",
        R"({"format": 1, "shared": [], "evidence": {"nodes": [{"processes": [{"settings": 5}]}]}})"}) {
    EXPECT_THROW(from_stored(text), std::runtime_error) << text;
  }
}

}  // namespace
}  // namespace hangdog::model
