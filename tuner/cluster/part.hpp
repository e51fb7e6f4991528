// Splits a job into tasks. The split depends only on the counts, so every machine computes the same one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace autotune {

inline constexpr std::size_t max_parts = 65536;

/// One of `count` disjoint subsets of some numbered items. The default part holds them all.
struct Part {
  std::size_t index = 0;
  std::size_t count = 1;

  bool operator==(const Part&) const = default;

  [[nodiscard]] bool is_whole() const { return count == 1; }
  /// Items are dealt in rounds, one to each part. Each round starts at a pseudo-random part, so that no part
  /// follows a pattern in the numbering.
  [[nodiscard]] bool holds(std::uint64_t number) const;
};

/// Reads `I/N`, where I counts from 1. Throws BadInput.
Part parse_part(std::string_view text);
/// Returns text such as "2/4".
std::string to_string(const Part& part);

/// A kernel, or a part of its space, at all its sizes. The sizes stay together because they share compiles,
/// and because a config that fails at one size must not be chosen for sizes near another.
struct Task {
  std::size_t kernel = 0;
  Part part;

  bool operator==(const Task&) const = default;
};

/// Makes a task for each kernel, and splits their spaces only as far as it takes to give each worker a task.
std::vector<Task> split_job(std::size_t kernels, std::size_t workers);

/// Returns the tasks of one shard. There is at least one, unless there are no kernels.
std::vector<Task> tasks_of(const Part& shard, std::size_t kernels);

}  // namespace autotune
