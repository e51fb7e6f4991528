// Compares two sets of profiles, A and B, by GPU, kernel and size.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile_folder.hpp"

namespace autotune {

/// How B compares with A. `unlike` means that they were timed in different ways, so neither is called faster.
enum class Change : std::uint8_t { slower, faster, same, unlike, only_a, only_b };

/// One size in one profile.
struct ComparedSide {
  SizeResult result;
  KernelConfig config;  // of the fastest winner, or else of the baseline
  Timing timing;
};

struct ComparedSize {
  Values size;
  std::optional<ComparedSide> a;
  std::optional<ComparedSide> b;
  Change change = Change::same;
  std::vector<std::string> remarks;
};

struct ComparedKernel {
  std::string name;
  std::optional<GpuModel> gpu_a;
  std::optional<GpuModel> gpu_b;
  std::vector<std::string> differences;  // in how it was built
  std::vector<ComparedSize> sizes;
};

/// How far apart the medians of two separate runs must be to differ.
double margin_us(const Timing& a, const Timing& b);

/// Pairs the profiles by GPU. If each side has only one, they are paired whatever their GPUs.
std::vector<ComparedKernel> compare_profiles(const std::vector<Profile>& a, const std::vector<Profile>& b);

std::size_t count_of(const std::vector<ComparedKernel>& kernels, Change change);

std::string format_comparison(const std::vector<ComparedKernel>& kernels);
Json comparison_json(const std::vector<ComparedKernel>& kernels);

}  // namespace autotune
