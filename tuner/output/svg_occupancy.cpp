#include <functional>

#include "core/architectures.hpp"
#include "core/occupancy.hpp"
#include "output/svg_figures.hpp"
#include "support/errors.hpp"

namespace autotune::page {
namespace {

using Fraction = std::function<double(int)>;

/// The occupancy at each multiple of `step` from `first` to `last`, as a staircase, with `current` marked.
Html staircase(std::string_view title, Axis x, int first, int last, int step, const Fraction& fraction,
               Xy current, const Html& caption = {}) {
  std::vector<Xy> corners;
  for (int value = first; value <= last; value += step) {
    const Xy corner{static_cast<double>(value), 100 * fraction(value)};
    if (corners.empty() || corner.y != corners.back().y) {
      // A value between two samples is rounded up to the second, as warps and allocations are.
      const double edge = corners.empty() ? corner.x : corner.x - step;
      if (!corners.empty()) corners.push_back({edge, corners.back().y});
      corners.push_back({edge, corner.y});
    }
  }
  corners.push_back({static_cast<double>(last), corners.back().y});
  Plot plot(std::move(x), occupancy_axis());
  plot.line(corners);
  plot.mark(current, Role::best, fmt::format("{:g}: {:.0f}%", current.x, current.y));
  return plot.figure(title, caption);
}

}  // namespace

Html computed_occupancy(const GpuModel& model, const Trial& trial) try {
  const std::optional<Gpu> gpu = describe_architecture(model.compute_capability);
  if (!gpu) return {};
  constexpr int kib = 1024;
  constexpr int max_registers = 255;
  const KernelConfig& config = trial.launch.config;
  const auto fraction = [&](const Resources& kernel, Dims block, std::int64_t shared_bytes) {
    return occupancy_of(*gpu, kernel, block, shared_bytes, config.carveout).fraction;
  };
  const Fraction by_threads = [&](int threads) {
    return fraction(trial.resources, {static_cast<unsigned>(threads)}, trial.launch.shared_bytes);
  };
  const Fraction by_registers = [&](int registers) {
    Resources kernel = trial.resources;
    kernel.registers = registers;
    return fraction(kernel, config.block, trial.launch.shared_bytes);
  };
  const Fraction by_shared_kib = [&](int shared_kib) {
    Resources kernel = trial.resources;
    kernel.static_shared_bytes = 0;
    return fraction(kernel, config.block, std::int64_t{shared_kib} * kib);
  };

  const double now = 100 * by_registers(trial.resources.registers);
  const double shared_kib = (static_cast<double>(trial.launch.shared_bytes) +
                             static_cast<double>(trial.resources.static_shared_bytes)) /
                            kib;
  const auto most_kib = static_cast<int>(gpu->max_shared_bytes_per_block() / kib);
  Html caption = trial.launch.shared_bytes > 0 ? "Shared memory is held at the best config's. " : "";
  if (trial.resources.max_threads < max_threads_per_block)
    caption += html("<code>__launch_bounds__</code> allows {} threads.", trial.resources.max_threads);
  return staircase("Occupancy against block size",
                   stepped_axis("block size (threads)", max_threads_per_block + warp_size, 256), warp_size,
                   max_threads_per_block, warp_size, by_threads,
                   {static_cast<double>(config.block.volume()), now}, caption) +
         staircase("Occupancy against registers", stepped_axis("registers a thread", max_registers + 1, 32),
                   1, max_registers, 1, by_registers, {static_cast<double>(trial.resources.registers), now}) +
         staircase("Occupancy against shared memory",
                   stepped_axis("shared memory a block (KiB)", most_kib, most_kib > 100 ? 32 : 16), 0,
                   most_kib, 1, by_shared_kib, {shared_kib, now});
} catch (const Error&) {
  return {};  // The toolkit does not know the architecture, or no GPU takes this launch.
}

}  // namespace autotune::page
