// Random kernels, each of whose verdicts is held against runs of the same threads in other blocks.
#include <fmt/format.h>

#include <random>

#include "analysis/block_proof.hpp"
#include "analysis/coverage.hpp"
#include "core/gpu.hpp"
#include "helpers/matchers.hpp"
#include "support/text.hpp"

namespace autotune::test {
namespace {

using analysis::ProvedBlocks;

/// Writes PTX that builds its global index in one of many ways, with a mistake now and then. Each value that
/// it computes ends in the address of a store, so that a trace shows it.
class KernelGenerator {
 public:
  explicit KernelGenerator(unsigned seed) : random_(seed) {}

  std::string ptx() {
    for (int steps = 2 + pick(4); steps > 0; --steps) add_statement();
    store(values_.back());
    return fmt::format(R"(.version 8.0
      .func (.param .b32 sum) plus(.param .b32 a, .param .b32 b) {{
        .reg .b32 %r<3>; ld.param.b32 %r0, [a]; ld.param.b32 %r1, [b]; add.s32 %r2, %r0, %r1; st.param.b32 [sum], %r2; ret;
      }}
      .entry k(.param .u64 y, .param .u32 n) {{
        .reg .b32 %r<999>; .reg .b64 %rd<3>; .reg .b16 %h; .reg .pred %p;
        ld.param.u64 %rd0, [y]; ld.param.u32 %r0, [n];
        {}
        ret;
      }})",
                       body_);
  }

 private:
  int pick(std::size_t count) { return static_cast<int>(random_() % count); }
  template <class Items>
  auto one_of(const Items& items) {
    return items[static_cast<std::size_t>(pick(items.size()))];
  }
  bool errs() { return pick(14) == 0; }
  std::string constant() {
    return one_of(
        std::array{"1", "2", "3", "5", "31", "32", "63", "255", "1023", "65537", "-1", "1073741824"});
  }

  std::string emit(std::string_view op, std::string_view inputs) {
    std::string result = fmt::format("%r{}", ++registers_);
    body_ += fmt::format("{} {}, {};\n", op, result, inputs);
    return result;
  }

  std::string special(std::string name, char axis) {
    if (errs()) name = one_of(std::array{"tid", "ntid", "ctaid", "nctaid"});
    return emit("mov.u32", fmt::format("%{}.{}", name, errs() ? one_of(std::string("xy")) : axis));
  }

  /// Cuts a value to 16 bits and extends it again.
  std::string narrowed(const std::string& value) {
    body_ += fmt::format("cvt.u16.u32 %h, {};\n", value);
    return emit(one_of(std::array{"cvt.u32.u16", "cvt.s32.s16", "cvt.u32.u8"}), "%h");
  }

  std::string sum(const std::string& a, const std::string& b) {
    switch (pick(4)) {
      case 0: return emit("sub.s32", a + ", " + emit("neg.s32", b));
      case 1: {
        std::string result = fmt::format("%r{}", ++registers_);
        body_ += fmt::format(
            R"({{ .param .b32 p0; .param .b32 p1; .param .b32 r; st.param.b32 [p0], {}; st.param.b32 [p1], {};
          call.uni (r), plus, (p0, p1); ld.param.b32 {}, [r]; }})",
            a, b, result);
        return result;
      }
      default:
        return emit(errs() ? one_of(std::array{"or.b32", "xor.b32", "sub.s32", "max.s32"}) : "add.s32",
                    a + ", " + b);
    }
  }

  std::string global_index() {
    const char axis = one_of(std::string("xxy"));
    std::string thread = special("tid", axis);
    const std::string block = special("ctaid", axis);
    std::string first = emit(errs() ? "mul.hi.u32" : "mul.lo.s32", block + ", " + special("ntid", axis));
    if (pick(3) == 0) {
      const std::string factor = pick(2) == 0 ? constant() : any_value();
      thread = emit("mul.lo.s32", thread + ", " + factor);
      first = emit("mul.lo.s32", first + ", " + (errs() ? any_value() : factor));
    }
    if (pick(6) == 0) thread = emit("and.b32", thread + ", " + constant());
    if (pick(8) == 0) thread = narrowed(thread);
    if (errs()) first = narrowed(first);
    if (pick(3) == 0) first = sum(first, any_value());
    if (pick(4) == 0) maybe_change(pick(2) == 0 ? first : thread, any_value());
    return sum(first, thread);
  }

  /// Tests the global index as the compiler does, by comparing its two parts.
  std::string is_one_thread() {
    const std::string block = special("ctaid", 'x');
    const std::string first = emit("mul.lo.s32", block + ", " + special("ntid", 'x'));
    const std::string rest = emit("sub.s32", "130, " + special("tid", 'x'));
    body_ +=
        fmt::format("setp.{} %p, {}, {};\n", one_of(std::array{"eq.s32", "ne.s32", "lt.u32"}), first, rest);
    return emit("selp.b32", "1, 2, %p");
  }

  std::string all_threads() {
    const std::string blocks = special("nctaid", 'x');
    return emit("mul.lo.s32", blocks + ", " + special("ntid", 'x'));
  }

  std::string any_value() { return errs() ? special("tid", 'x') : one_of(values_); }

  /// Gives a register a second assignment, in a branch or in a loop.
  void maybe_change(const std::string& target, const std::string& amount) {
    const std::string op = errs() ? one_of(std::array{"mul.lo.s32", "xor.b32", "min.s32"}) : "add.s32";
    const std::string change = fmt::format("{0} {1}, {1}, {2};\n", op, target, amount);
    const std::string counter = emit("and.b32", any_value() + ", 3");
    if (pick(2) == 0) {
      body_ += fmt::format("setp.eq.s32 %p, {}, 1; @%p {}", counter, change);
    } else {
      body_ += fmt::format("L{0}: {1} sub.s32 {2}, {2}, 1; setp.gt.s32 %p, {2}, 0; @%p bra L{0};\n",
                           registers_, change, counter);
    }
  }

  void store(const std::string& value) {
    body_ += fmt::format("cvt.u64.u32 %rd1, {}; add.s64 %rd2, %rd0, %rd1; st.global.u8 [%rd2], 1;\n", value);
  }

  void add_statement() {
    const std::string value = any_value();
    const std::string other = any_value();
    const char* op =
        one_of(std::array{"add.s32", "mul.lo.s32", "shr.s32", "shl.b32", "and.b32", "min.u32", "sub.s32"});
    switch (pick(8)) {
      case 0: values_.push_back(all_threads()); break;
      case 1: values_.push_back(emit(op, value + ", " + (pick(2) == 0 ? other : constant()))); break;
      case 2: maybe_change(value, other); break;
      case 3: store(value); break;
      case 5: values_.push_back(is_one_thread()); break;
      case 4: values_.push_back(emit("and.b32", special("tid", 'x') + ", " + constant())); break;
      default: values_.push_back(global_index());
    }
  }

  std::mt19937 random_;
  std::string body_;
  std::vector<std::string> values_{"%r0"};
  int registers_ = 0;
};

/// The offsets that some threads store to, in a launch of 1920 x 12 threads.
std::vector<std::int64_t> stores_with(const analysis::KernelCode& code, Dims block) {
  const auto bytes_of = [](auto value) {
    return std::string(reinterpret_cast<const char*>(&value), sizeof value);
  };
  const analysis::TracedLaunch launch{
      {1920 / block.x, 12 / block.y}, block, {bytes_of(analysis::buffer_address(0)), bytes_of(1001)}};
  std::vector<std::int64_t> offsets;
  for (const std::int64_t x : {0, 37, 130, 701, 1023, 1919}) {
    const analysis::ThreadTrace trace =
        analysis::trace_at(analysis::Tracer(code), launch, {x, x % 12, 0}, {});
    EXPECT_TRUE(trace.is_complete && !trace.has_guesses);
    for (const analysis::TracedAccess& access : trace.accesses) offsets.push_back(access.offset.value());
  }
  return offsets;
}

TEST(Proof, EveryProvedKernelRunsTheSameThreadsInOtherBlocks) {
  constexpr unsigned kernels = 2000;
  std::map<ProvedBlocks, unsigned> proved;
  unsigned dependent = 0;
  for (unsigned seed = 0; seed < kernels; ++seed) {
    const std::string ptx = KernelGenerator(seed).ptx();
    const analysis::PtxModule module(ptx);
    const analysis::KernelCode code = analysis::decode_kernel(module, *module.find("k"));
    ASSERT_EQ(code.not_understood, "") << ptx;
    const std::vector<std::int64_t> usual = stores_with(code, {128});
    const auto differs = [&](Dims block) { return stores_with(code, block) != usual; };
    const bool differs_by_warps = std::ranges::any_of(std::array<Dims, 3>{{{32}, {96}, {640}}}, differs);
    const bool differs_at_all =
        differs_by_warps || std::ranges::any_of(std::array<Dims, 3>{{{1}, {20, 3}, {64, 4}}}, differs);
    dependent += differs_at_all ? 1 : 0;
    for (const ProvedBlocks blocks : {ProvedBlocks::all, ProvedBlocks::whole_warps}) {
      if (!analysis::obstacle_to_proof(code, blocks).empty()) continue;
      ++proved[blocks];
      ASSERT_FALSE(blocks == ProvedBlocks::all ? differs_at_all : differs_by_warps) << "seed " << seed << '\n'
                                                                                    << ptx;
    }
  }
  // The test means something only if there are many kernels of each kind.
  EXPECT_GT(proved[ProvedBlocks::all], kernels / 10);
  EXPECT_GT(proved[ProvedBlocks::whole_warps], proved[ProvedBlocks::all] + kernels / 50);
  EXPECT_GT(dependent, kernels / 4);
}

}  // namespace
}  // namespace autotune::test
