#include "support/temporary_folders.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace autotune {
namespace {

// Whoever takes a path out of its slot owns it. The signal handler frees none, so it needs no lock.
std::array<std::atomic<const std::string*>, 64> live_folders;
std::mutex live_folders_mutex;

void remember(const std::string& path) {
  const std::scoped_lock lock(live_folders_mutex);
  for (auto& slot : live_folders) {
    if (slot != nullptr) continue;
    slot = new std::string(path);
    return;
  }
}

void forget(const std::string& path) {
  const std::scoped_lock lock(live_folders_mutex);
  for (auto& slot : live_folders) {
    if (const std::string* held = slot; held != nullptr && *held == path) delete slot.exchange(nullptr);
  }
}

/// fs::remove_all allocates, which a signal handler must not. Follows no link.
void remove_tree(int parent, const char* name) {
  if (unlinkat(parent, name, 0) == 0) return;
  // A compiler that has not died yet may add a file.
  for (int attempt = 0; attempt < 3; ++attempt) {
    const Descriptor folder(openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!folder) return;
    alignas(dirent64) std::array<char, 1024> entries{};
    for (long size = 0; (size = syscall(SYS_getdents64, folder.get(), entries.data(), entries.size())) > 0;) {
      for (long at = 0; at < size;) {
        const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
        if (std::strcmp(entry->d_name, ".") != 0 && std::strcmp(entry->d_name, "..") != 0)
          remove_tree(folder.get(), entry->d_name);
        at += entry->d_reclen;
      }
    }
    if (unlinkat(parent, name, AT_REMOVEDIR) == 0) return;
  }
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  std::string name = fs::absolute((error ? "/tmp" : parent) / "autotune-XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    throw BadInput("cannot make {}: {}; point TMPDIR at a writable folder", name, error_text());
  }
  path_ = name;
  remember(name);
}

TemporaryFolder::~TemporaryFolder() {
  remove_tree(AT_FDCWD, path_.c_str());
  forget(path_.native());
}

void remove_temporary_folders() {
  for (auto& slot : live_folders) {
    if (const std::string* path = slot.exchange(nullptr)) remove_tree(AT_FDCWD, path->c_str());
  }
}

}  // namespace autotune
