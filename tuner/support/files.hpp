// Failures throw BadInput, naming the path.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/descriptor.hpp"
#include "support/lock_claim.hpp"

namespace autotune {

namespace fs = std::filesystem;

/// Whether `path` leads to a regular file. False, too, where that cannot be told.
bool is_file(const fs::path& path);

std::string read_file(const fs::path& path, std::uint64_t max_bytes = std::uint64_t{1} << 30U);

/// Reads exactly `bytes` from that offset of a file. An earlier result can be passed as `storage`, to use its
/// memory again.
std::string read_span(const fs::path& path, std::uint64_t offset, std::uint64_t bytes,
                      std::string storage = {});

/// Reads to the end of a pipe or a file, or until it has at least `enough` bytes.
std::string read_all(const Descriptor& file, std::uint64_t enough = UINT64_MAX, std::string storage = {});
/// False on failure, with errno set.
bool write_all(const Descriptor& file, std::string_view text);

enum class Durability : std::uint8_t { cached, synced };

class FileLock;

/// Replaces a file atomically: readers see the old contents or the new. Makes the folder if need be. A link
/// is followed, and a device or a pipe is written to.
///
/// Pass `held` if that lock guards the file. The drafts that killed holders left in the folder are then
/// removed, and the write fails if the lock has been lost.
void replace_file(const fs::path& given, std::string_view text, Durability durability = Durability::cached,
                  const FileLock* held = nullptr);

/// The same, for a file that only its owner may read.
void replace_private_file(const fs::path& path, std::string_view text, const FileLock* held = nullptr);

/// The files in `folder` whose names end in `suffix`, sorted. Empty if it cannot be read.
std::vector<fs::path> list_files(const fs::path& folder, std::string_view suffix);

/// Deletes the least recently modified files until `folder` holds at most `max_bytes`.
void trim_folder(const fs::path& folder, std::uint64_t max_bytes);

/// An exclusive lock on a file, among processes. It ends with its holder, however that ends.
/// Where `flock` is not enough, it also takes a LockClaim, in a folder whose name is the file's and ".held".
class FileLock {
 public:
  /// Calls `before_waiting` if another process holds it.
  explicit FileLock(const fs::path& path, const std::function<void()>& before_waiting = {});

  /// Whether another process took the claim while this one was suspended.
  [[nodiscard]] bool is_lost() const { return claim_ && claim_->is_lost(); }

  /// Removes the drafts that killed holders left in this folder, unless this lock has just done so.
  void remove_drafts(const fs::path& folder) const;

 private:
  mutable fs::path swept_folder_;
  Descriptor file_;
  std::unique_ptr<LockClaim> claim_;
};

/// A folder that only its owner can read. It is removed with this object, or when the process is interrupted.
class TemporaryFolder {
 public:
  TemporaryFolder();
  /// Makes a hidden one in `parent`, from which files can be renamed to their places.
  explicit TemporaryFolder(const fs::path& parent);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  void make(std::string name, std::string_view fix);

  fs::path path_;
};

}  // namespace autotune
