#include "compile/cache.hpp"

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"

namespace autotune {
namespace {

/// The checksum covers the key too, so that an intact file under the wrong name is a miss.
std::string checksum(const std::string& key, std::string_view bytes) { return hash(key + hash(bytes)); }

}  // namespace

CubinCache::CubinCache(fs::path folder, std::uint64_t max_bytes)
    : folder_(std::move(folder)), max_bytes_(max_bytes) {}

CubinCache::~CubinCache() {
  if (grew_) trim_folder(folder_, max_bytes_);
}

std::optional<std::string> CubinCache::find(const std::string& key) const {
  std::error_code missing;
  if (!folder_.empty()) fs::last_write_time(folder_ / key, fs::file_time_type::clock::now(), missing);
  if (folder_.empty() || missing == std::errc::no_such_file_or_directory) return std::nullopt;
  try {
    const std::string file = read_file(folder_ / key);
    const std::size_t newline = file.find('\n');
    if (newline == std::string::npos) return std::nullopt;
    std::string bytes = file.substr(newline + 1);
    if (file.substr(0, newline) == checksum(key, bytes)) return bytes;
    return std::nullopt;
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

void CubinCache::store(const std::string& key, std::string_view bytes) try {
  if (folder_.empty()) return;
  replace_file(folder_ / key, fmt::format("{}\n{}", checksum(key, bytes), bytes));
  grew_ = true;
} catch (const BadInput&) {
  return;
}

}  // namespace autotune
