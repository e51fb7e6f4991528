#pragma once

#include <cstdint>
#include <string>

#include <autotune/detail/driver.hpp>
#include <autotune/dims.hpp>

namespace autotune {

inline constexpr int warp_size = 32;
inline constexpr int max_threads_per_block = 1024;
inline constexpr int max_block_z = 64;
inline constexpr int max_waves = 65536;
inline constexpr std::int64_t shared_bytes_without_opt_in = 49152;

/// The conventional block for one to three dimensions, which is the default baseline.
constexpr Dims usual_block(int rank) {
  if (rank == 1) return {256};
  return rank == 2 ? Dims{16, 16} : Dims{8, 8, 4};
}

using detail::GpuModel;

/// A GPU that is present, or one described from its architecture.
struct Gpu {
  GpuModel model;
  int max_threads_per_sm = 0;
  int registers_per_sm = 65536;
  std::int64_t shared_bytes_per_sm = 0;
  std::int64_t reserved_shared_bytes = 0;  // of each block, by the driver

  // Known only of a GPU that is present.
  std::string uuid;
  std::string driver;
  bool addresses_host_memory = false;  // A kernel can use a pointer from malloc, as on Grace Hopper.
  bool shares_host_memory = false;     // It has no memory of its own, as on GB10 and Jetson.

  [[nodiscard]] std::int64_t max_shared_bytes_per_block() const {
    const bool can_opt_in = model.compute_capability >= 70;
    return can_opt_in ? shared_bytes_per_sm - reserved_shared_bytes : shared_bytes_without_opt_in;
  }
  [[nodiscard]] int max_registers_per_block() const {
    return model.compute_capability == 53 || model.compute_capability == 62 ? registers_per_sm / 2
                                                                            : registers_per_sm;
  }
  [[nodiscard]] std::string architecture() const { return "sm_" + std::to_string(model.compute_capability); }
};

/// What a compiled kernel asks of an SM.
struct Resources {
  int registers = 0;
  std::int64_t static_shared_bytes = 0;
  std::int64_t local_bytes = 0;  // stack and spills, per thread
  int barriers = 1;
  int max_threads = max_threads_per_block;  // from __launch_bounds__
  Dims cluster;

  bool operator==(const Resources&) const = default;
};

/// The arguments of `__launch_bounds__`. The compiler gives each thread as many registers as still let
/// `min_blocks` blocks of `max_threads` threads share an SM.
struct LaunchBounds {
  int max_threads = 0;  // It is 0 if there are no bounds.
  int min_blocks = 0;
  // What does not fit the registers goes to shared memory, and not to local memory.
  bool spills_to_shared = false;

  auto operator<=>(const LaunchBounds&) const = default;

  [[nodiscard]] bool are_set() const { return max_threads > 0; }
  [[nodiscard]] bool forbid(const Dims& block) const {
    return are_set() && block.volume() > static_cast<std::uint64_t>(max_threads);
  }
};

struct Occupancy {
  int blocks_per_sm = 0;
  double fraction = 0;  // of the SM's warps
  std::string limiter;
  std::string obstacle;  // why no block fits, if none does
};

}  // namespace autotune
