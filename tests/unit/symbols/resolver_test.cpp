#include "symbols/resolver.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <cstdlib>

#include "symbols/elf_file.hpp"
#include "symbols/names.hpp"
#include "sys/fd.hpp"
#include "sys/process.hpp"

namespace hangdog::symbols {
namespace {

using model::Place;
using testing::ElementsAre;
using testing::IsEmpty;

// Builds small programs with the real compilers, each as `program` in a folder of its own.
class Resolving : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { shell("rm -r \"$PWD\""); }

  std::string shell(const std::string& line) {
    const auto result = sys::capture({.command = {"sh", "-c", "cd \"$0\" && " + line, folder_}}, sys::Seconds(120));
    EXPECT_EQ(result.value().status, 0) << result->errors;
    return result->output;
  }
  void build(const std::string& compiler, const std::string& source) {
    shell(compiler + " -o program '" + source + "'");
  }
  uint64_t address_of(const std::string& symbol) {
    return std::stoull(shell("nm program | grep ' " + symbol + "$'"), nullptr, 16);
  }
  model::Module module() { return {folder_ + "/program", ElfFile::open(folder_ + "/program")->build_id()}; }
  std::vector<Place> places_at(uint64_t address) { return Resolver().resolve(module(), getpid(), {address}).at(0); }

  const std::string cpp_ = SYMBOLS_PROGRAMS "/inlined.cc";
  const std::string fortran_ = SYMBOLS_PROGRAMS "/modules.f90";
  const std::string refine_ = "_ZN4mesh6refineEi";

 private:
  std::string folder_ = testing::TempDir() + "symbols.XXXXXX";
};

TEST_F(Resolving, InlinedCallsComeInnermostFirst) {
  for (const char* compiler : {"g++ -O2 -g", "g++ -O2 -gdwarf-4 -gz -no-pie", "clang++ -O2 -g"}) {
    build(std::string(compiler) + " -fcf-protection=none", cpp_);
    const uint64_t start = address_of(refine_);
    std::vector<std::vector<Place>> seen;
    for (uint64_t at = start; at < start + 12; ++at) seen.push_back(places_at(at));
    EXPECT_THAT(
        seen, testing::Contains(ElementsAre(Place{"mesh::Grid<int>::touch", cpp_, 7}, Place{"mesh::refine", cpp_, 11})))
        << compiler;
  }
}

TEST_F(Resolving, FortranNamesReadAsInTheSource) {
  build("gfortran -g", fortran_);
  EXPECT_THAT(places_at(address_of("__halo_MOD_exchange")), ElementsAre(Place{"halo::exchange", fortran_, 3}));
  EXPECT_THAT(places_at(address_of("relax_")), ElementsAre(Place{"relax", fortran_, 8}));
  EXPECT_THAT(places_at(address_of("MAIN__")), ElementsAre(Place{"heat", fortran_, 12}));
}

TEST_F(Resolving, WithoutDebugInformationOnlyTheFunctionAndStrippedNothing) {
  build("g++ -O2", cpp_);
  const uint64_t address = address_of(refine_);
  EXPECT_THAT(places_at(address), ElementsAre(Place{"mesh::refine"}));
  shell("strip program");
  EXPECT_THAT(places_at(address), IsEmpty());
}

TEST_F(Resolving, ADebugFileBesideTheProgramIsUsed) {
  build("g++ -g", cpp_);
  const uint64_t address = address_of(refine_);
  shell("objcopy --only-keep-debug program lines && strip program && objcopy --add-gnu-debuglink=lines program");
  EXPECT_THAT(places_at(address), ElementsAre(Place{"mesh::refine", cpp_, 10}));
}

TEST_F(Resolving, AnotherBuildAtTheSamePathGivesNoNames) {
  build("g++ -g", cpp_);
  const auto old = module();
  const uint64_t address = address_of(refine_);
  Resolver resolver;
  EXPECT_EQ(resolver.resolve(old, getpid(), {address}).at(0).size(), 1);
  shell(": > program");
  EXPECT_THAT(resolver.resolve(old, getpid(), {address + 1}).at(0), IsEmpty());
  build("g++ -g -O1", cpp_);
  EXPECT_THAT(resolver.resolve(old, getpid(), {address + 2}).at(0), IsEmpty());
}

TEST_F(Resolving, AHugeFileIsNotReadWhole) {
  build("g++ -g", cpp_);
  const uint64_t address = address_of(refine_);
  shell("truncate -s 4G program");
  EXPECT_EQ(places_at(address).at(0).line, 10);

  // Whatever has been read is in the page cache.
  const sys::Fd file(open(module().path.c_str(), O_RDONLY | O_CLOEXEC));
  void* last_page = mmap(nullptr, 1, PROT_READ, MAP_SHARED, file.get(), (off_t{4} << 30) - getpagesize());
  unsigned char cached = 1;
  ASSERT_EQ(mincore(last_page, 1, &cached), 0);
  EXPECT_EQ(cached & 1, 0);
  munmap(last_page, 1);
}

TEST(ReadableName, CoversEachCompilersScheme) {
  const std::pair<const char*, const char*> cases[] = {
      {"main._omp_fn.0", "main"},
      {"pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait"},
      {"_ZNK4mesh4Grid4sizeEv.cold", "mesh::Grid::size"},
      {"_Z5solveIdESt6vectorIT_SaIS1_EEi", "solve<double>"},
      {"_ZZ4mainENKUlvE_clEv", "main::{lambda()#1}::operator()"},
      {"_ZN12_GLOBAL__N_14stepEv", "(anonymous namespace)::step"},
      {"__halo_MOD_exchange", "halo::exchange"},
      {"halo_mp_exchange_", "halo::exchange"},
      {"_QMhaloPexchange", "halo::exchange"},
      {"_Znonsense", "_Znonsense"},
      {"", ""},
  };
  for (const auto& [symbol, name] : cases) EXPECT_EQ(readable_name(symbol), name);
}

}  // namespace
}  // namespace hangdog::symbols
