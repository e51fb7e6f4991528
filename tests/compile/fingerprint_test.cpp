#include "compile/compiling.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;

class Fingerprint : public Compiling {
 protected:
  void check_out(const fs::path& root, const std::string& line_end = "\n") {
    spec.source = write(root / "src/k.cu", "#include \"near.cuh\"" + line_end + "#include <lib/far.cuh>\n");
    write(root / "src/near.cuh", "#include <cuda_runtime.h>\n#include <vector>\n");
    write(root / "include/lib/far.cuh", "#include \"deep.cuh\"\n");
    write(root / "include/lib/deep.cuh", "#include <lib/far.cuh>\n");
    spec.options = {{"--use_fast_math"},
                    {folder() / root / "include", toolkit().include_dirs.back()},
                    {"DATA=\"" + (folder() / root).string() + '"'}};
  }

  [[nodiscard]] KernelProfile entry() const { return {.build = unit().fingerprint(gpu)}; }
};

TEST_F(Fingerprint, HoldsTheUsersFilesAndNotTheToolkits) {
  check_out("a");
  EXPECT_THAT(entry().build.files,
              ElementsAre(Key("k.cu"), Key("lib/deep.cuh"), Key("lib/far.cuh"), Key("near.cuh")));
}

TEST_F(Fingerprint, IsTheSameInAnotherCheckout) {
  check_out("a");
  const KernelProfile before = entry();
  check_out("else where/b", "\r\n");
  EXPECT_THAT(differences(before, entry()), IsEmpty());
}

TEST_F(Fingerprint, SaysWhichHeaderOrFlagChanged) {
  check_out("a");
  const KernelProfile before = entry();
  write("a/include/lib/deep.cuh", "// edited\n");
  spec.options.flags.emplace_back("-G");
  EXPECT_THAT(differences(before, entry()),
              ElementsAre("lib/deep.cuh changed", mentions("flags", "--device-debug")));
}

TEST_F(Fingerprint, IgnoresWhatABuildSystemAddsUnlessTheCodeLooks) {
  const auto flags = [&](std::string_view text) {
    source(text);
    spec.options.flags = {"-O3", "-DNDEBUG", "-Dapp_EXPORTS", "-DTILE=4"};
    spec.rule.macros = {"TILE"};
    return entry().build.flags;
  };
  EXPECT_THAT(flags("void f() {}  // assert"), IsEmpty());
  EXPECT_THAT(flags("void f() { assert(false); }"), ElementsAre("-DNDEBUG"));
}

TEST_F(Fingerprint, ChangesWithWhateverChangesThisGpusCode) {
  source("#ifdef _OPENMP\n#endif\n");
  const KernelProfile plain = entry();
  for (const char* flag : {"-arch=sm_75", "-arch=sm_90a", "-arch=sm_100", "-rdc=true", "-dlto", "-fopenmp",
                           "-U__CUDA_ARCH_FEAT_SM90_ALL"}) {
    spec.options.flags = {flag};
    EXPECT_THAT(differences(plain, entry()), testing::SizeIs(1)) << flag;
  }
  spec.options.flags = {"-gencode=arch=compute_80,code=sm_80", "-arch=sm_90", "-march=native", "-O3"};
  EXPECT_THAT(differences(plain, entry()), IsEmpty());
}

TEST_F(Fingerprint, HoldsTheFlagsInNvccsEnvironment) {
  source("");
  spec.options.flags = {"-DA=2", "-DB=2"};
  set_environment("NVCC_PREPEND_FLAGS", "-DA=1 -DC=1");
  set_environment("NVCC_APPEND_FLAGS", "-DB=3 --use_fast_math");
  EXPECT_THAT(entry().build.flags, ElementsAre("--use_fast_math", "-DA=2", "-DB=3", "-DC=1"));
}

TEST_F(Fingerprint, FollowsIncludesThroughMacrosAndFlags) {
  source("#include FROM_FLAG\n#include FROM_FILE\n#include \"names.h\"\n/* #include \"comment.h\" */");
  write("names.h", "#define FROM_FILE \"b.h\"\n");
  for (const char* name : {"a.h", "b.h", "comment.h"}) write(name, "");
  spec.options.flags = {"-DFROM_FLAG=\"a.h\"", "-include", write("first.h", "")};
  EXPECT_THAT(entry().build.files,
              ElementsAre(Key("a.h"), Key("b.h"), Key("first.h"), Key("kernel.cu"), Key("names.h")));
}

TEST_F(Fingerprint, LeavesOutHeadersMadeFromTheProfile) {
  write("tuned/k.hpp", generated_mark);
  source("#include \"tuned/k.hpp\"\n#include <tuned/not_yet_made.hpp>\n#include <autotune/lookup.hpp>\n");
  spec.options.include_dirs = {source_root() / "tuner/include"};
  EXPECT_THAT(entry().build.files, ElementsAre(Key("kernel.cu")));
}

TEST_F(Fingerprint, HoldsTheUsersHeadersInFoldersNamedLikeOurs) {
  for (const char* name : {"tuned/p.h", "autotune/p.h"}) write(name, "");
  source("#include \"tuned/p.h\"\n#include \"autotune/p.h\"\n");
  EXPECT_THAT(entry().build.files, ElementsAre(Key("autotune/p.h"), Key("kernel.cu"), Key("tuned/p.h")));
}

TEST_F(Fingerprint, HoldsHeadersThatTheEnvironmentFinds) {
  set_environment("CPATH", ":/none:" + write("a/a.h", "").parent_path().string());
  set_environment("CPLUS_INCLUDE_PATH", write("b/b.h", "").parent_path().string());
  source("#include <a.h>\n#include <b.h>\n");
  EXPECT_THAT(entry().build.files, ElementsAre(Key("a.h"), Key("b.h"), Key("kernel.cu")));
}

TEST_F(Fingerprint, ALargeLibraryIsOneEntryThatStillChanges) {
  std::string text;
  for (int i = 0; i < 60; ++i) {
    write(fmt::format("big/{}.h", i), "");
    text += fmt::format("#include \"big/{}.h\"\n", i);
  }
  source(text);
  const KernelProfile before = entry();
  write("big/7.h", "int x;");
  EXPECT_THAT(differences(before, entry()), ElementsAre("big/* changed"));
}

}  // namespace
}  // namespace autotune::test
