// The tuner's machine code is the code that nvcc gives a program.
#include "analysis/elf.hpp"
#include "analysis/symbol_names.hpp"
#include "compile/compiling.hpp"
#include "compile/ptx.hpp"
#include "compile/source_provider.hpp"
#include "helpers/program.hpp"
#include "spec/spec_file.hpp"

namespace autotune::test {
namespace {

using testing::ElementsAre;
using testing::Key;

class SameCode : public Compiling {
 protected:
  /// The machine code of `entry`, when nvcc alone compiles with these `arguments`.
  std::string by_nvcc(std::vector<std::string> arguments, const std::string& entry) const {
    arguments.insert(arguments.begin(), {toolkit().nvcc, "-cubin", "-o", "program.cubin"});
    const Ran ran = run_command(arguments, {folder()});
    EXPECT_EQ(ran.status, 0) << ran;
    return code_of(read_file(folder() / "program.cubin"), entry);
  }

  /// With -rdc, a static kernel's name depends on its file, so the names are compared as C++ has them.
  static std::string code_of(const std::string& cubin, const std::string& entry) {
    const Elf elf(cubin);
    for (std::size_t i = 1; !elf.section_name(i).empty(); ++i) {
      const std::string name(elf.section_name(i));
      if (name.starts_with(".text.") && demangle(name.substr(6)) == demangle(entry))
        return std::string(elf.contents(name));
    }
    throw std::out_of_range("the cubin has no " + entry);
  }
};

struct BuildKind {
  const char* name;
  std::vector<std::string> program_flags;
  std::vector<std::string> flags_for_its_code_on_sm_90;
};

class BuiltIns : public SameCode, public testing::WithParamInterface<BuildKind> {};
INSTANTIATE_TEST_SUITE_P(
    , BuiltIns,
    testing::Values(BuildKind{"Plain", {"-arch=sm_90"}, {"-arch=sm_90"}},
                    BuildKind{
                        "Relocatable", {"-arch=sm_90", "-rdc=true"}, {"-arch=sm_90", "-rdc=true", "-dlink"}},
                    BuildKind{"FromOlderPtx", {"-arch=compute_75"}, {"-arch=compute_75", "-code=sm_90"}}),
    [](const auto& test) { return test.param.name; });

TEST_P(BuiltIns, AreWhatNvccMakesOfThem) {
  const std::vector<fs::path> files = list_files(source_root() / "kernels", ".tune.json");
  ASSERT_GE(files.size(), 14U);
  for (const fs::path& file : files) {
    spec = parse_spec(read_json(file, max_spec_bytes), file.parent_path(), file).front();
    spec.options.flags = GetParam().program_flags;
    const Compiled compiled = build(spec.kernel, spec.baseline);
    std::vector<std::string> arguments = GetParam().flags_for_its_code_on_sm_90;
    arguments.push_back(
        write("program.cu",
              fmt::format("#include \"{}\"\nvoid launch() {{ cudaLaunchKernel((void*)&{}, 1, 1, 0, 0, 0); }}",
                          spec.source, spec.function_name(spec.baseline))));
    EXPECT_TRUE(code_of(compiled.cubin, compiled.kernel.entry) == by_nvcc(arguments, compiled.kernel.entry))
        << spec.name;
  }
}

TEST_F(SameCode, NamingAKernelThatCallsAFunctionDoesNotChangeIt) {
  source("__global__ void k(float* y) { y[threadIdx.x] = sqrtf(y[0]) / (y[1] + 3); }");
  EXPECT_TRUE(code_of(build("k").cubin, "_Z1kPf") == by_nvcc({"-arch=sm_90", spec.source}, "_Z1kPf"));
}

TEST_F(SameCode, AnOlderTargetRunsItsOwnSideOfTheArchitectureTestFromPtx) {
  spec.options.flags = {"-arch=sm_75"};
  source("__global__ void k(int* y) { __shared__ volatile char s[__CUDA_ARCH__]; *y = s[*y]; }");
  const Compiled compiled = build("k");
  EXPECT_EQ(compiled.kernel.resources.static_shared_bytes, 750);
  EXPECT_FALSE(compiled.jit_image.empty());
}

TEST_F(SameCode, AGpuThatTheBuildHasNoCodeForIsNamed) {
  spec.options.flags = {"-arch=sm_100"};
  source("__global__ void k() {}");
  EXPECT_THAT([&] { return build("k"); }, fails_with<BadInput>("built for sm_100", "add sm_90"));
}

class DeviceLink : public SameCode {
 protected:
  DeviceLink() {
    source(R"(
      extern __device__ float smooth(float);
      extern __device__ int unrelated();
      static __constant__ float scale;
      static __global__ void k(float* y) { y[threadIdx.x] = smooth(y[0]) * scale; }
      __global__ void other(int* y) { *y = unrelated(); })");
    spec.link = {write("weights.cu", "__constant__ float weights[8];"),
                 write("broken.cu", "#error not needed"), write("smooth.cu", R"(
      extern __constant__ float weights[];
      __device__ float smooth(float x) {
        __shared__ volatile float s[100];
        s[threadIdx.x] = x;
        return s[blockIdx.y] * weights[threadIdx.x];
      })")};
  }
};

TEST_F(DeviceLink, TakesTheFilesThatDefineWhatTheKernelUses) {
  for (const char* flag : {"-rdc=true", "-dlto"}) {
    spec.options.flags = {flag};
    const Compiled compiled = build("k");
    EXPECT_EQ(compiled.kernel.resources.static_shared_bytes, 400) << flag;
    EXPECT_EQ(compiled.kernel.blocks.block_rank, 2) << flag;
    EXPECT_THAT(compiled.kernel.symbols,
                testing::UnorderedElementsAre(testing::FieldsAre("scale", testing::_, 4, true, false),
                                              testing::FieldsAre("weights", "weights", 32, true, false)));
    EXPECT_THAT(unit().fingerprint(gpu, compiled.linked).files,
                ElementsAre(Key("kernel.cu"), Key("smooth.cu"), Key("weights.cu")));
  }
}

TEST_F(DeviceLink, SeesAnEditToALinkedFile) {
  spec.options.flags = {"-rdc=true"};
  const std::string before = build("k").kernel.code_hash;
  write("smooth.cu", "__device__ float smooth(float x) { return x + 1; }");
  EXPECT_NE(build("k").kernel.code_hash, before);
}

TEST_F(DeviceLink, NamesWhatIsMissing) {
  EXPECT_THAT([&] { return build("k"); }, fails_with<BadInput>("\"link\"", "-rdc=true"));
  spec.options.flags = {"-rdc=true"};
  spec.link.clear();
  EXPECT_THAT([&] { return build("k"); }, fails_with<BadInput>("smooth(float)", "\"link\""));
}

TEST_F(SameCode, ADeviceSideLaunchIsRefusedAndItsChildIsNot) {
  spec.options.flags = {"-rdc=true"};
  source("__global__ void child(int* y) { *y = 1; }\n__global__ void parent(int* y) { child<<<1, 1>>>(y); }");
  EXPECT_THAT([&] { return build("parent"); }, fails_with<BadInput>("device-side launch"));
  EXPECT_EQ(build("child").kernel.entry, "_Z5childPi");
}

TEST_F(SameCode, AMacroInAnUnrollPragmaGetsTheRemedy) {
  spec.rule.macros = {"UNROLL"};
  source("__global__ void k(int* y) {\n#pragma unroll UNROLL\nfor (int i = 0; i < *y; ++i) y[i] = i; }");
  EXPECT_THAT([&] { return build("k", {.params = {{"UNROLL", 2}}}); },
              fails_with<BadInput>("constexpr int unroll = UNROLL"));
}

/// `pow(float, int)` is a float under NVRTC and a double under nvcc, so the two differ where N is 2.
class TwoCompilers : public Compiling {
 protected:
  TwoCompilers() {
    source(
        "template <int N> __global__ void k(float* y) { if constexpr (N == 2) *y = pow(*y, N); else *y += N; "
        "}");
    spec.kernel = "k<N>";
    spec.rule.params = {"N"};
  }

  static KernelConfig with(int n) { return {.params = {{"N", n}}}; }
  std::string code_by_nvcc(int n) { return build("k<N>", with(n)).kernel.code_hash; }
};

TEST_F(TwoCompilers, ADifferenceInTheBaselineRulesNvrtcOut) {
  const SourceUnit source = unit();
  const KernelConfig baseline = with(2);
  SourceProvider program(source, baseline, pool, target());
  EXPECT_EQ(program.function(baseline).kernel.code_hash, code_by_nvcc(2));
  const KernelConfig other = with(3);
  EXPECT_EQ(program.function(other).cubin, build("k<N>", other).cubin);
}

TEST_F(TwoCompilers, ADifferenceInAnotherFunctionIsFoundWhenItIsConfirmed) {
  const SourceUnit source = unit();
  const KernelConfig baseline = with(1);
  SourceProvider program(source, baseline, pool, target());
  EXPECT_TRUE(program.confirm(std::array{with(3)}));
  EXPECT_NE(program.function(with(2)).kernel.code_hash, code_by_nvcc(2));
  EXPECT_FALSE(program.confirm(std::array{with(2)}));
  EXPECT_EQ(program.function(with(2)).kernel.code_hash, code_by_nvcc(2));
  EXPECT_TRUE(program.confirm(std::array{with(2)}));
}

TEST_F(TwoCompilers, ASpaceWithACoreForEachFunctionGoesToNvccAtOnce) {
  const SourceUnit source = unit();
  const KernelConfig baseline = with(1);
  for (const unsigned cores : {1, 2}) {
    CompilePool own_pool(helper(), {}, cores);
    SourceProvider program(source, baseline, own_pool, target());
    program.prefetch_space(std::array{baseline, with(2), with(2)});
    EXPECT_EQ(program.function(with(2)).kernel.code_hash == code_by_nvcc(2), cores == 2);
  }
}

}  // namespace
}  // namespace autotune::test
