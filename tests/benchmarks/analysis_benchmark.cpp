// How the time to read a kernel's PTX and give its verdict grows with the kernel. It needs no GPU.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "analysis/block_analysis.hpp"

namespace autotune::benchmarks {
namespace {

/// An unrolled loop of loads, with a branch in each step. With a shared array, it is also searched for ties.
std::string kernel_of(std::int64_t lines, bool uses_shared_memory) {
  std::string ptx = fmt::format(R"(.version 8.0
    .entry k(.param .u64 y, .param .u32 n) {{
    .reg .b32 %r<{0}>; .reg .b64 %rd<{0}>; .reg .f32 %f<{0}>; .reg .pred %p<{0}>;
    ld.param.u64 %rd0, [y]; ld.param.u32 %r0, [n];
    mov.u32 %r1, %ctaid.x; mov.u32 %r2, %ntid.x; mov.u32 %r3, %tid.x; mul.lo.s32 %r4, %r1, %r2;
    )",
                                lines + 32);
  if (uses_shared_memory)
    ptx +=
        ".shared .b8 tile[256]; mov.u32 %r5, tile; add.s32 %r6, %r5, %r3; st.shared.u8 [%r6], 1; bar.sync "
        "0;\n";
  for (std::int64_t at = 10; at <= lines; at += 10) {
    ptx += fmt::format(R"(add.s32 %r{0}, %r3, {0};
      add.s32 %r{1}, %r{0}, %r4;
      setp.ge.s32 %p{0}, %r{1}, %r0;
      @%p{0} bra skip{0};
      mul.wide.s32 %rd{0}, %r{1}, 4;
      add.s64 %rd{1}, %rd0, %rd{0};
      ld.global.f32 %f{0}, [%rd{1}];
      fma.rn.f32 %f0, %f{0}, %f{0}, %f0;
      st.global.f32 [%rd{1}], %f0;
      skip{0}:
      )",
                       at, at + 1);
  }
  return ptx + "ret; }";
}

void analyze(benchmark::State& state, bool uses_shared_memory) {
  const std::string ptx = kernel_of(state.range(0), uses_shared_memory);
  while (state.KeepRunning()) {
    const analysis::PtxModule module(ptx);
    const BlockAnalysis blocks = analysis::analyze_blocks(analysis::decode_kernel(module, *module.find("k")));
    state.SetLabel(std::string(to_string(blocks.freedom)));
  }
}

void by_lines(benchmark::internal::Benchmark* benchmark) {
  benchmark->RangeMultiplier(10)->Range(1000, 100'000)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(analyze, proved, false)->Apply(by_lines);
BENCHMARK_CAPTURE(analyze, with_shared_memory, true)->Apply(by_lines);

}  // namespace
}  // namespace autotune::benchmarks

BENCHMARK_MAIN();
