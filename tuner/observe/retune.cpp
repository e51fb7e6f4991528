#include "observe/retune.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "search/race.hpp"
#include "search/search.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

using Verdict = Retuning::Verdict;

constexpr double shortest_single_block_us = 10;

class Retuner {
 public:
  Retuner(const Intercepted& launch, Replayer& replayer, const Journal& journal, Budget budget,
          std::uint64_t seed)
      : launch_(launch), own_(launch.own), replays_(launch, replayer, journal), options_{budget, seed} {}

  Retuning run() try {
    (void)passes(own_.grid, own_.block);
    if (!repeats()) return unverifiable();
    if (own_.grid.volume() == 1 && trials().front().time_us() < shortest_single_block_us)
      return result(Verdict::kept, "it is too short for another shape to gain");

    const Division division = find_division();
    if (division == Division::by_thread && may_ignore_thread_x_unseen())
      return result(Verdict::kept, "a wider block cannot be checked, as half of its blocks change nothing");
    const Reshaping reshaping(launch_, division);
    Space space = reshaping.space();
    const std::optional<Point> neighbour = reshaping.neighbour();
    if (!neighbour && division != Division::by_stride)
      return result(Verdict::kept, "no other block covers the same threads");
    Launch other = reshaping.launch_at(neighbour.value_or(reshaping.own_point()));
    if (division == Division::by_stride) other.grid = own_.grid;
    const std::string tie = tie_to_block(other);
    if (!tie.empty()) {
      if (division != Division::by_stride) return result(Verdict::tied, tie);
      for (std::size_t axis = 0; axis < 3; ++axis)
        space.parameters[axis].values = {reshaping.own_point()[axis]};
    }

    replays_.follow(reshaping);
    options_.first = {reshaping.own_point()};
    (void)search(space, replays_, options_);
    Race race{0, {std::vector<std::size_t>(trials().size() - 1)}};
    std::iota(race.classes[0].begin(), race.classes[0].end(), 1);
    const std::optional<std::size_t> best =
        run_race(std::bind_front(&Replays::sample, &replays_), trials(), race).winners.front();
    if (trials().front().status != Status::ok) return unverifiable();
    if (best) return result(Verdict::faster, reshaping.explain(trials()[*best].launch), best);
    return tie.empty() ? result(Verdict::kept, "no other shape is faster by more than the noise")
                       : result(Verdict::tied, tie);
  } catch (const FatalLaunch& fatal) {
    return result(Verdict::fatal,
                  fmt::format("the trial of {} ended the program ({})",
                              to_string(shape_of(trials()[replays_.last_tried()].launch)), fatal.what()));
  }

 private:
  std::vector<Trial>& trials() { return replays_.trials(); }

  Retuning result(Verdict verdict, std::string reason, std::optional<std::size_t> best = std::nullopt) {
    return {verdict, std::move(reason), trials(), best};
  }

  Retuning unverifiable() {
    trials().front().timing.reset();
    return result(Verdict::unverifiable,
                  "its own launch does not repeat bit for bit, as with atomics on floats or a race");
  }

  bool passes(Dims grid, Dims block) {
    const std::size_t index = replays_.verify({{block}, grid, own_.shared_bytes});
    return trials()[index].status == Status::ok;
  }

  bool repeats() {
    for (int again = 0; again < 2 && trials().front().status == Status::ok; ++again)
      trials().front().take(replays_.sample(std::array<std::size_t, 1>{0}, again * 3).front());
    return trials().front().status == Status::ok;
  }

  // A probe that drops threads proves nothing where those had nothing to change, as in the first step of a
  // graph search. So each conclusion below also needs a sign that they had.
  Division find_division() {
    const bool is_flat = own_.block.y == 1 && own_.block.z == 1;
    if (own_.grid.volume() == 1) {
      if (!passes(own_.grid, other_block())) return Division::by_thread;
      return is_flat && passes({2}, own_.block) ? Division::by_stride : Division::by_block;
    }
    const Dims few_blocks{std::max(own_.grid.x / 16, 1U), own_.grid.y, own_.grid.z};
    const bool changes_much = launch_.changed_words >= 4 * few_blocks.volume() * own_.block.volume();
    if (is_flat && own_.grid.x > 1 && changes_much && passes(few_blocks, own_.block))
      return Division::by_stride;

    const Reshaping by_thread(launch_, Division::by_thread);
    if (by_thread.grid_follows_block()) return Division::by_thread;
    if (const auto neighbour = by_thread.neighbour();
        neighbour && other_block().volume() > own_.block.volume()) {
      // Wider blocks on the same grid would run such a kernel off its data.
      const auto pair = first_threads(by_thread.launch_at(*neighbour));
      if (!pair || replays_.compare(pair->first, pair->second).status == Status::ok)
        return Division::by_thread;
    }
    Dims but_the_last = own_.grid;
    --(own_.grid.x > 1 ? but_the_last.x : own_.grid.y > 1 ? but_the_last.y : but_the_last.z);
    return !passes(but_the_last, own_.block) && passes(own_.grid, other_block()) ? Division::by_block
                                                                                 : Division::by_thread;
  }

  /// A kernel that is one thread wide may never read threadIdx.x. A wider block would then drop at least the
  /// upper half of the grid, which shows only if those blocks change something.
  bool may_ignore_thread_x_unseen() {
    return own_.block.x == 1 && own_.grid.x > 1 &&
           passes({(own_.grid.x + 1) / 2, own_.grid.y, own_.grid.z}, own_.block);
  }

  /// Narrower if it can be. Less than a warp would give some loops a stride of 0.
  [[nodiscard]] Dims other_block() const {
    Dims block = own_.block;
    unsigned& side = block.y > 1 ? block.y : block.x;
    if (const auto warps = static_cast<unsigned>(block.volume() / warp_size); warps >= 2 && side > 1) {
      side = std::max(side / std::min(warps, 4U), 1U);
    } else {
      side = block.volume() < warp_size && block.y == 1 ? warp_size : 2 * side;
    }
    return block;
  }

  /// The program's launch and `other`, both cut down to the same first threads so that neither has more
  /// blocks than the program's. Empty if `other` has the same grid, or the grid is too small to cut.
  [[nodiscard]] std::optional<std::pair<Launch, Launch>> first_threads(const Launch& other) const {
    Launch own{{own_.block}, own_.grid, own_.shared_bytes};
    Launch cut = other;
    if (other.grid == own.grid) return std::nullopt;
    for (const auto side : {&Dims::x, &Dims::y, &Dims::z}) {
      const std::uint64_t own_side = own.config.block.*side;
      const std::uint64_t other_side = cut.config.block.*side;
      if (own_side == other_side) continue;
      const std::uint64_t step = std::lcm(own_side, other_side);
      const std::uint64_t threads = own.grid.*side * std::min(own_side, other_side) / step * step;
      if (threads == 0) return std::nullopt;
      own.grid.*side = static_cast<unsigned>(threads / own_side);
      cut.grid.*side = static_cast<unsigned>(threads / other_side);
    }
    return std::pair(own, cut);
  }

  /// How another block fails, if it does. The rest are then left untried, as they could end the program.
  std::string tie_to_block(const Launch& other) {
    // If the block is written into the kernel, the larger grid of a smaller one would run off the end of its
    // data.
    Outcome outcome;
    if (const auto pair = first_threads(other)) outcome = replays_.compare(pair->first, pair->second);
    if (outcome.status == Status::ok) {
      const std::size_t index = replays_.verify(other);
      outcome = {trials()[index].status, trials()[index].reason, {}};
    }
    if (outcome.status == Status::ok) return {};
    return fmt::format("it is tied to its block of {}; with {}, {}", to_string(own_.block),
                       to_string(other.config.block), outcome.reason);
  }

  const Intercepted& launch_;
  const Shape& own_;
  Replays replays_;
  SearchOptions options_;
};

}  // namespace

Retuning retune(const Intercepted& launch, Replayer& replayer, const Journal& journal, Budget budget,
                std::uint64_t seed) {
  return Retuner(launch, replayer, journal, budget, seed).run();
}

Retuning untried(const Shape& own, Verdict verdict, std::string reason) {
  return {verdict, std::move(reason), {Trial{{{own.block}, own.grid, own.shared_bytes}}}};
}

}  // namespace autotune
