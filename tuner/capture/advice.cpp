#include "capture/advice.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "support/text.hpp"

namespace autotune {
namespace {

struct Ratio {
  Ratio(std::uint64_t above, std::uint64_t below)
      : times(above / std::gcd(above, below)), over(below / std::gcd(above, below)) {}

  /// C++ that multiplies `name` by the ratio.
  [[nodiscard]] std::string applied_to(const std::string& name, bool rounds_up) const {
    std::string product = times == 1 ? name : fmt::format("{} * {}", name, times);
    if (over == 1) return product;
    return rounds_up ? fmt::format("({} + {}) / {}", product, over - 1, over)
                     : fmt::format("{} / {}", product, over);
  }

  std::uint64_t times;
  std::uint64_t over;
};

class AdviceWriter {
 public:
  AdviceWriter(const Capture& capture, const WorkDivision& division, const Launch& winner, Retuning& advice)
      : capture_(capture),
        own_(capture.launches.front().shape),
        division_(division),
        winner_(winner),
        doublings_(value_of(winner.config.params, grid_doublings).value_or(0)),
        advice_(advice) {}

  void write(const BlockAnalysis& blocks, bool has_made_up_data) {
    const Dims& block = winner_.config.block;
    const std::string grid = division_.kind == WorkDivision::Kind::by_thread ? grid_code() : "grid";
    const std::string shared = shared_code();
    advice_.reason =
        fmt::format("wherever the block is {}, write <<<{}, {}{}>>>, in which {} what the program has now",
                    to_string(own_.block), grid, as_code(block), shared,
                    shared.empty() ? "grid is" : "grid and shared are");
    const bool keeps_launch = shape_of(winner_) == own_;
    if (winner_.config.bounds.are_set()) add_bounds(keeps_launch);
    advice_.is_proved = doublings_ == 0 && (keeps_launch || blocks.proves(block, own_.block)) &&
                        threads_of(winner_.grid, block) == threads_of(own_.grid, own_.block);
    advice_.evidence = advice_.is_proved ? proof(blocks) : tests(blocks, has_made_up_data);
    if (keeps_launch) advice_.evidence = "proved, because the same threads run the same PTX";
    add_other_needs(blocks.proves(block, own_.block));
  }

 private:
  void add_bounds(bool keeps_launch) {
    const LaunchBounds& bounds = winner_.config.bounds;
    advice_.reason = fmt::format(
        "declare the kernel with {}{}{}", as_attribute(bounds),
        bounds.spills_to_shared ? R"(, and start it with asm volatile(".pragma \"enable_smem_spilling\";"))"
                                : "",
        keeps_launch ? "" : "; and " + advice_.reason);
    advice_.needs.push_back(
        fmt::format("no launch of the kernel may have more than {} threads in a block", bounds.max_threads));
  }

  std::string grid_code() {
    const auto threads = threads_of(own_.grid, own_.block);
    const int rank = threads[2] > 1 ? 3 : 1 + static_cast<int>(threads[1] > 1);
    std::vector<std::string> sides;
    for (int axis = 0; axis < rank; ++axis) {
      const std::uint64_t before = sides_of(own_.block).at(axis);
      const std::uint64_t after = sides_of(winner_.config.block).at(axis);
      const std::int64_t doublings = axis == 0 ? doublings_ : 0;
      const Ratio ratio(before << static_cast<unsigned>(std::max<std::int64_t>(doublings, 0)),
                        after << static_cast<unsigned>(std::max<std::int64_t>(-doublings, 0)));
      const std::string name = rank == 1 ? "grid" : fmt::format("grid.{}", axis_name(axis));
      const bool may_round = division_.has_bounds_check.at(axis);
      sides.push_back(ratio.applied_to(name, may_round));
      adds_threads_ = adds_threads_ || (ratio.over > 1 && may_round);
      if (ratio.over > 1 && !may_round) {
        advice_.needs.push_back(fmt::format("the threads along {}, {} * {}, must be a multiple of {}",
                                            axis_name(axis), name, before, after));
      }
      if (axis > 0 && ratio.times > ratio.over)
        advice_.needs.push_back(sides.back() + " must be at most 65535");
    }
    return rank == 1 ? sides.front() : fmt::format("dim3({})", fmt::join(sides, ", "));
  }

  std::string shared_code() {
    if (own_.shared_bytes == 0) return {};
    if (winner_.shared_bytes == own_.shared_bytes) return ", shared";
    const std::string code =
        Ratio(winner_.config.block.volume(), own_.block.volume()).applied_to("shared", true);
    advice_.needs.push_back(code +
                            " must be within the kernel's cudaFuncAttributeMaxDynamicSharedMemorySize");
    return ", " + code;
  }

  [[nodiscard]] std::string proof(const BlockAnalysis& blocks) const {
    return fmt::format(
        "proved for launches that keep their threads, because {}{}",
        blocks.freedom == BlockFreedom::any ? blocks.reason : "its threads work together only within warps",
        adds_threads_
            ? "; where the grid is rounded up, a trace and a test show that the extra threads do nothing"
            : "");
  }

  [[nodiscard]] std::string tests(const BlockAnalysis& blocks, bool has_made_up_data) const {
    const std::size_t launches = capture_.launches.size();
    return fmt::format(
        "tested on {}{}, with floats equal to within rounding; it is not proved, because "
        "{}",
        launches == 1 ? "the captured launch" : fmt::format("{} captured launches", launches),
        has_made_up_data ? " and on made-up data" : ", but on no other data",
        blocks.proves(winner_.config.block, own_.block) ? "it changes the number of threads" : blocks.reason);
  }

  void add_other_needs(bool has_proof) {
    const CapturedLaunch& timed = capture_.launches.front();
    if (doublings_ < 0) {
      advice_.needs.push_back(
          fmt::format("a thread does {} times as much, which its counters and sums must hold",
                      1U << static_cast<unsigned>(-doublings_)));
    }
    if (adds_threads_ && !has_proof) {
      advice_.needs.emplace_back("the kernel must check each thread's index, since the grid is rounded up");
    }
    if (timed.is_cooperative)
      advice_.needs.emplace_back("all blocks of a cooperative grid must fit on the GPU at once");
    if (timed.cluster != Dims{})
      advice_.needs.push_back(
          fmt::format("the grid must be a multiple of the cluster, {}", to_string(timed.cluster)));
    if (std::ranges::any_of(timed.regions, &CapturedRegion::is_on_host))
      advice_.needs.emplace_back(
          "time it in the program, since its pinned host memory was on the GPU in the replay");
  }

  const Capture& capture_;
  const Shape& own_;
  const WorkDivision& division_;
  const Launch& winner_;
  std::int64_t doublings_;
  Retuning& advice_;
  bool adds_threads_ = false;  // At some size, the new launch has more threads than the old one.
};

}  // namespace

Retuning advise(const Capture& capture, const BlockAnalysis& blocks, const WorkDivision& division,
                const SizeReport& report, bool has_made_up_data) {
  using enum Retuning::Verdict;
  Retuning advice{.verdict = faster, .trials = report.trials, .site = capture.launches.front().site};
  std::swap(advice.trials.front(), advice.trials[report.baseline]);
  const auto passing = std::ranges::count(report.trials, Status::ok, &Trial::status);
  if (report.best != report.baseline) {
    advice.best = report.best == 0 ? report.baseline : report.best;
    AdviceWriter(capture, division, report.trials[report.best].launch, advice)
        .write(blocks, has_made_up_data);
  } else if (report.needed_budget > 0) {
    advice.verdict = skipped;
    advice.reason = report.lack_of_time();
  } else if (division.kind == WorkDivision::Kind::unclear || !report.unverifiable.empty()) {
    advice.verdict = unverifiable;
    advice.reason =
        !report.unverifiable.empty()
            ? report.unverifiable
            : "half of its grid gives the same results, so no test could show that work is skipped";
  } else if (passing == 1) {
    advice.verdict = tied;
    advice.reason =
        fmt::format("it is tied to its block of {}, as no other was seen to give the same results",
                    to_string(advice.baseline().launch.config.block));
  } else {
    advice.verdict = kept;
    advice.reason =
        passing == 2 ? "the only other launch is not faster by more than the noise"
                     : fmt::format("none of {} other launches is faster by more than the noise", passing - 1);
  }
  return advice;
}

}  // namespace autotune
