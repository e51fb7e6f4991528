#include "support/files.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <utility>

#include "support/errors.hpp"

namespace autotune {
namespace {

/// Whether the path names a descriptor, such as /dev/stdout, which may lead to a file that the shell has
/// open.
bool is_descriptor(const fs::path& path) {
  const fs::path folder = path.lexically_normal().parent_path();
  return (folder == "/dev" && path.filename().string().starts_with("std")) || folder == "/dev/fd" ||
         folder == "/proc/self/fd";
}

/// Follows symbolic links. The target need not exist yet.
fs::path behind_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int links = 0; links < most_links && fs::is_symlink(path, error); ++links)
    path = path.parent_path() / fs::read_symlink(path, error);
  return path;
}

/// The permissions that a new file gets. The umask can be read only by setting it, so that is done once.
mode_t new_file_mode() {
  static const mode_t mask = [] {
    const mode_t old = umask(077);  // A file that another thread makes meanwhile is then never too open.
    umask(old);
    return old;
  }();
  return 0666U & ~mask;
}

/// Waits for the lock. Returns false if the file system has no `flock`.
bool take_flock(const Descriptor& file, const std::function<void()>& before_waiting) {
  if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) return false;
  before_waiting();
  while (flock(file.get(), LOCK_EX) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

/// Each node mounts Lustre in its own way, so `flock` may succeed on one and yet not exclude another.
bool is_on_lustre(const Descriptor& file) {
  constexpr long lustre_magic = 0x0BD00BD0;
  struct statfs file_system{};
  return fstatfs(file.get(), &file_system) == 0 && file_system.f_type == lustre_magic;
}

/// Only a lock's holder writes a file with this ending.
constexpr std::string_view locked_draft_suffix = ".autotune.tmp";

void write_and_rename(const fs::path& path, std::string_view text, mode_t mode, Durability durability,
                      const FileLock* held) {
  std::error_code ignored;  // Opening the file says what is wrong.
  const fs::path folder = fs::absolute(path).parent_path();
  fs::create_directories(folder, ignored);
  const auto is_lock_lost = [&] { return held != nullptr && held->is_lost(); };
  if (held != nullptr && !is_lock_lost()) held->remove_drafts(folder);
  const std::string_view suffix = held != nullptr ? locked_draft_suffix : ".tmp";
  std::string draft = folder / fmt::format(".{}.XXXXXX{}", path.filename().string(), suffix);
  const Descriptor file(mkostemps(draft.data(), static_cast<int>(suffix.size()), O_CLOEXEC));
  if (file) fchmod(file.get(), mode);
  const bool synced = durability == Durability::synced;
  // If the lock is lost after it is checked here, its next holder removes the draft and the rename fails.
  if (!file || !write_all(file, text) || (synced && fsync(file.get()) != 0) || is_lock_lost() ||
      rename(draft.c_str(), path.c_str()) != 0) {
    const std::string reason = error_text();
    unlink(draft.c_str());
    throw BadInput(
        "cannot write {}: {}", path.string(),
        is_lock_lost() ? "another writer took the lock while this one was suspended; run it again" : reason);
  }
  if (synced) fsync(Descriptor(open(folder.c_str(), O_RDONLY | O_CLOEXEC)).get());
}

}  // namespace

std::string read_all(const Descriptor& file, std::uint64_t enough, std::string storage) {
  struct stat status{};
  const auto expected = static_cast<std::uint64_t>(fstat(file.get(), &status) == 0 ? status.st_size : 0);
  std::string text = std::move(storage);
  text.resize(std::max<std::uint64_t>(std::min(expected + 1, enough), 1U << 14U));
  std::size_t used = 0;
  while (used < enough) {
    // A string grows by at least double, so a small last step would take twice the memory.
    if (used == text.size()) text.resize(used < enough / 4 ? 2 * used : enough);
    const ssize_t count = read(file.get(), text.data() + used, text.size() - used);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw BadInput("cannot read: {}", error_text());
    used += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
  text.resize(used);
  return text;
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::string read_file(const fs::path& path, std::uint64_t max_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0)
    throw BadInput("cannot read {}: {}", path.string(), error_text());
  if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
    throw BadInput("cannot read {}: it is not a file", path.string());
  if (static_cast<std::uint64_t>(status.st_size) > max_bytes) {
    throw BadInput("{} has {} bytes, and the limit for such a file is {}", path.string(), status.st_size,
                   max_bytes);
  }
  if (S_ISFIFO(status.st_mode)) {
    // Wait as long as needed for a slow writer, but only briefly for a writer to appear.
    constexpr int patience_ms = 500;
    pollfd readable{file.get(), POLLIN, 0};
    poll(&readable, 1, patience_ms);
  }
  fcntl(file.get(), F_SETFL, 0);
  // A pipe has no size to check beforehand.
  std::string text = read_all(file, std::max(max_bytes, max_bytes + 1));
  if (text.size() > max_bytes) {
    throw BadInput("{} has more than {} bytes, the limit for such a file", path.string(), max_bytes);
  }
  if (text.empty() && S_ISFIFO(status.st_mode))
    throw BadInput("cannot read {}: it is a pipe, and nothing wrote to it", path.string());
  return text;
}

std::string read_span(const fs::path& path, std::uint64_t offset, std::uint64_t bytes, std::string storage) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file || lseek(file.get(), static_cast<off_t>(offset), SEEK_SET) < 0)
    throw BadInput("cannot read {}: {}", path.string(), error_text());
  std::string text = read_all(file, bytes, std::move(storage));
  if (text.size() < bytes) throw BadInput("{} is cut short", path.string());
  text.resize(bytes);
  return text;
}

bool write_all(const Descriptor& file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = write(file.get(), text.data(), text.size());
    if (count < 0 && errno != EINTR) return false;
    text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  return true;
}

void replace_file(const fs::path& given, std::string_view text, Durability durability, const FileLock* held) {
  std::error_code ignored;
  if (fs::is_other(given, ignored) || is_descriptor(given)) {
    const Descriptor stream(open(given.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!stream || !write_all(stream, text))
      throw BadInput("cannot write {}: {}", given.string(), error_text());
    return;
  }
  const fs::path path = behind_links(given);
  struct stat old{};
  write_and_rename(path, text, stat(path.c_str(), &old) == 0 ? old.st_mode & 0777U : new_file_mode(),
                   durability, held);
}

void replace_private_file(const fs::path& path, std::string_view text, const FileLock* held) {
  write_and_rename(path, text, S_IRUSR | S_IWUSR, Durability::cached, held);
}

std::vector<fs::path> list_files(const fs::path& folder, std::string_view suffix) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code gone;
    if (entry->path().filename().string().ends_with(suffix) && entry->is_regular_file(gone))
      files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
}

void trim_folder(const fs::path& folder, std::uint64_t max_bytes) {
  struct File {
    fs::file_time_type modified;
    std::uint64_t bytes;
    fs::path path;
  };
  std::vector<File> files;
  std::error_code error;
  for (const fs::path& path : list_files(folder, "")) {
    File file{fs::last_write_time(path, error), fs::file_size(path, error), path};
    if (!error) files.push_back(std::move(file));
  }
  std::ranges::sort(files, std::greater(), &File::modified);
  std::uint64_t kept = 0;
  for (const File& file : files) {
    kept += file.bytes;
    if (kept > max_bytes) fs::remove(file.path, error);
  }
}

FileLock::FileLock(const fs::path& path, const std::function<void()>& before_waiting) {
  // NFS wants a writable file for an exclusive lock. Another user's lock file may only be readable.
  for (const int flags : {O_RDWR, O_RDONLY, O_RDWR | O_CREAT}) {
    if (!file_) file_ = Descriptor(open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, 0666));
  }
  if (!file_) throw BadInput("cannot open the lock {}: {}", path.string(), error_text());
  bool has_waited = false;
  const auto announce_once = [&] {
    if (!std::exchange(has_waited, true) && before_waiting) before_waiting();
  };
  if (take_flock(file_, announce_once) && !is_on_lustre(file_)) return;
  claim_ = std::make_unique<LockClaim>(path.string() + ".held", announce_once);
  // The last holder may only be suspended, and about to rename its draft over what this one will save.
  remove_drafts(fs::absolute(path).parent_path());
}

void FileLock::remove_drafts(const fs::path& folder) const {
  if (std::exchange(swept_folder_, folder) == folder) return;
  for (const fs::path& draft : list_files(folder, locked_draft_suffix)) unlink(draft.c_str());
}

}  // namespace autotune
