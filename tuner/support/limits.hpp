// How much a file may hold. docs/limits.md states these.
#pragma once

#include <cstddef>
#include <cstdint>

namespace autotune {

inline constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20U;

inline constexpr std::uint64_t max_spec_bytes = mebibyte;
inline constexpr std::uint64_t max_profile_bytes = 16 * mebibyte;
inline constexpr std::uint64_t max_trials_bytes = 64 * mebibyte;
inline constexpr std::uint64_t max_run_bytes = 64 * mebibyte;
inline constexpr std::uint64_t max_shard_bytes = 256 * mebibyte;
inline constexpr std::uint64_t max_import_bytes = 512 * mebibyte;
inline constexpr std::uint64_t max_npy_bytes = 65536 * mebibyte;

/// These limit one captured launch: its memory, and the allocations that this is in.
inline constexpr std::uint64_t max_captured_bytes = 16384 * mebibyte;
inline constexpr std::size_t max_captured_regions = 4096;
inline constexpr std::uint64_t max_code_bytes = 1024 * mebibyte;

/// The most that a large gzip file may expand, as a ratio. Recorded times compress by 4 to 10 times.
inline constexpr std::uint64_t max_gzip_ratio = 200;

/// The most members of one list or object, in any file.
inline constexpr std::size_t max_json_members = std::size_t{1} << 20U;

}  // namespace autotune
