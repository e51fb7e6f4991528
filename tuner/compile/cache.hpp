#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace autotune {

/// Compiled kernels on disk, one file a key. It only ever saves time: a damaged or missing file is a miss,
/// and a folder that cannot be written is no error.
class CubinCache {
 public:
  static constexpr std::uint64_t default_max_bytes = std::uint64_t{512} << 20U;

  /// An empty `folder` caches nothing.
  explicit CubinCache(std::filesystem::path folder, std::uint64_t max_bytes = default_max_bytes);
  /// Drops the least recently used files that are over the bound.
  ~CubinCache();

  [[nodiscard]] std::optional<std::string> find(const std::string& key) const;
  void store(const std::string& key, std::string_view bytes);

 private:
  std::filesystem::path folder_;
  std::uint64_t max_bytes_;
  std::atomic<bool> grew_ = false;
};

}  // namespace autotune
