#include "compile/declarations.hpp"

#include "compile/ptx.hpp"
#include "compile/tokens.hpp"
#include "helpers/matchers.hpp"
#include "helpers/property.hpp"
#include "helpers/scratch.hpp"
#include "support/errors.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

TEST(Tokens, CommentsGoAndLiteralsStayWhole) {
  EXPECT_THAT(tokenize("a::b /* x */ \"s // \\\" t\" '}' // y\n1'000 R\"x(a)\")x\";"),
              ElementsAre("a", "::", "b", "\"s // \\\" t\"", "'}'", "1'000", "R\"x(a)\")x\"", ";"));
}

TEST(Tokens, ADirectiveEndsAtItsLastLine) {
  EXPECT_THAT(tokenize("#define A \\\n 1\nb\n#error can't"),
              ElementsAre("#", "define", "A", "1", "\n", "b", "#", "error", "can", "'", "t", "\n"));
}

class Declarations : public Scratch {
 protected:
  std::vector<Declaration> kernels(std::string_view text) {
    return declared_kernels(Sources(write("k.cu", text), {}));
  }
};

TEST_F(Declarations, AreFoundInEveryKindOfScope) {
  std::vector<std::string> signatures;
  for (const Declaration& kernel : kernels(R"(
    #define NOT_ONE __global__ void macro() {
    // __global__ void comment() {}
    namespace a::b { namespace { static __global__ void __launch_bounds__(128, 2) one(void) { if (1) {} } } }
    namespace c { template <class T, int N = 2> __global__ void two(Pair<T, N> p, T* y); }
    extern "C" { __global__ void three(int n = 3) noexcept {} }
    __device__ void helper() {})")) {
    signatures.push_back(kernel.signature());
  }
  EXPECT_THAT(signatures, ElementsAre("a::b::one()", "c::two(Pair<T,N>, T*)", "three(int)"));
}

TEST_F(Declarations, ParametersHaveTheirDefinitionsNames) {
  const auto found = kernels(R"(
    __global__ void k(const float*, unsigned int, const Options, std::size_t, float[]);
    __global__ void k(const float* __restrict__ x, unsigned int, const Options, std::size_t n, float y[]) {})");
  ASSERT_EQ(found.size(), 1U);
  EXPECT_THAT(found[0].parameters, ElementsAre(FieldsAre("const float*", "x"), FieldsAre("unsigned int", ""),
                                               FieldsAre("const Options", ""), FieldsAre("std::size_t", "n"),
                                               FieldsAre("float[]", "y")));
}

TEST_F(Declarations, ANameWithoutItsNamespaceIsCompleted) {
  EXPECT_THAT(explain_unresolved(KernelName("add"), kernels("namespace ops { __global__ void add() {} }")),
              mentions("did you mean 'ops::add'?"));
}

TEST(KernelName, TakesWhatAProfilerPrints) {
  const KernelName name("void (anonymous namespace)::ops::add<float, 2>(float*, int)");
  EXPECT_EQ(name.plain, "ops::add");
  EXPECT_EQ(kernel_addresses(name)[0], "static_cast<void (*)(float*, int)>(&ops::add<float, 2>)");
}

TEST(KernelName, IsNothingButAName) {
  for (const char* text : {"", "k; int x", "k // c", "k)(", "k\n#include <x>", "k{}"}) {
    EXPECT_THAT([&] { return KernelName(text); }, fails_with<BadInput>("not a kernel's name")) << text;
  }
}

RC_GTEST_FIXTURE_PROP(Declarations, AnyTextIsReadSafely, ()) {
  const auto word = rc::gen::element<std::string>(
      "__global__", "void", "k", "(", ")", "{", "}", ";", "::", ",", "[", "]", "=", "namespace", "#", "\n",
      "include", "define", "\"", "R\"", "/*", "<", ">", ".", "entry", "autotune_marker", "%", " ", "\\");
  std::string text;
  for (const std::string& next : *rc::gen::container<std::vector<std::string>>(word)) text += next + ' ';
  for (const Declaration& kernel : kernels(text)) RC_ASSERT(!kernel.name.empty());
  RC_ASSERT_THROWS_AS(read_ptx(text), BadInput);
}

}  // namespace
}  // namespace autotune::test
