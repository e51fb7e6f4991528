#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace autotune {

/// Keeps compiled kernels on disk, one file for each key, so that a later run need not compile them again.
/// Call `find` before a compile and `store` after it. The key must cover everything that affects the result.
/// The cache only saves time: a damaged or missing file is a miss, and an unwritable folder is no error.
class CubinCache {
 public:
  static constexpr std::uint64_t default_max_bytes = std::uint64_t{512} << 20U;

  /// An empty `folder` caches nothing.
  explicit CubinCache(std::filesystem::path folder, std::uint64_t max_bytes = default_max_bytes);
  /// Deletes the least recently used files until the folder is within `max_bytes`.
  ~CubinCache();

  [[nodiscard]] std::optional<std::string> find(const std::string& key) const;
  void store(const std::string& key, std::string_view bytes);

 private:
  std::filesystem::path folder_;
  std::uint64_t max_bytes_;
  std::atomic<bool> grew_ = false;
};

}  // namespace autotune
