#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace autotune {

/// Writes the `data/` of one or more captures. Each piece of data is a private file that is named by its
/// hash.
class ChunkStore {
 public:
  explicit ChunkStore(const std::filesystem::path& folder) : data_(folder / "data") {}

  /// Throws Refusal unless the disk can take that many bytes and still leave the program some.
  void require_room(std::uint64_t bytes) const;

  /// Returns the hash. Throws BadInput if the file cannot be written. Several threads may call it at once.
  std::string add(std::string_view bytes);

  /// Deletes all other files.
  void keep_only(const std::set<std::string>& hashes);

  /// Lends memory to read a chunk into. It is kept from one capture to the next, since fresh pages are slow
  /// to touch. Only one thread may borrow and return buffers.
  std::vector<std::uint64_t> borrow_buffer(std::size_t bytes);
  void return_buffer(std::vector<std::uint64_t> buffer) { spare_buffers_.push_back(std::move(buffer)); }

 private:
  std::filesystem::path data_;
  std::mutex mutex_;  // It guards `hashes_`.
  std::set<std::string> hashes_;
  std::vector<std::vector<std::uint64_t>> spare_buffers_;
};

}  // namespace autotune
