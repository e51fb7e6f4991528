// How a job is split. It depends on nothing but the counts, so every machine splits it the same way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace autotune {

inline constexpr std::size_t max_parts = 65536;

/// One of `count` disjoint shares of some numbered things. By default, the only one.
struct Part {
  std::size_t index = 0;
  std::size_t count = 1;

  bool operator==(const Part&) const = default;

  [[nodiscard]] bool is_whole() const { return count == 1; }
  /// Things are dealt in rounds, one to each part. Each round starts at a random part, so that no share
  /// follows a pattern in the numbering.
  [[nodiscard]] bool holds(std::uint64_t number) const;
};

/// Reads `I/N`, where I counts from 1. Throws BadInput.
Part parse_part(std::string_view text);
/// "2/4".
std::string to_string(const Part& part);

/// A kernel, or a part of its space, at all its sizes. Sizes stay together: they share compiles, and a config
/// that fails at one must not serve those near another.
struct Task {
  std::size_t kernel = 0;
  Part part;

  bool operator==(const Task&) const = default;
};

/// A task for each kernel. Spaces are split only as far as it takes to have a task for each worker.
std::vector<Task> split_job(std::size_t kernels, std::size_t workers);

/// The tasks of one shard: at least one, if there is a kernel.
std::vector<Task> tasks_of(const Part& shard, std::size_t kernels);

}  // namespace autotune
