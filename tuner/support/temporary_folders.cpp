#include "support/temporary_folders.hpp"

#include <cstdlib>
#include <list>
#include <mutex>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace autotune {
namespace {

struct LiveFolders {
  std::mutex mutex;
  std::list<fs::path> paths;
};

/// It is never destroyed, because a signal may come while the process is exiting.
LiveFolders& live_folders() {
  static auto* const folders = new LiveFolders;
  return *folders;
}

void remove_tree(const fs::path& path) {
  // A compiler that has not died yet may add a file.
  std::error_code error;
  for (int attempt = 0; attempt == 0 || (error && attempt < 3); ++attempt) fs::remove_all(path, error);
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  make(fs::absolute((error ? "/tmp" : parent) / "autotune-XXXXXX"), "point TMPDIR at a writable folder");
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::error_code ignored;  // `make` says what is wrong.
  fs::create_directories(parent, ignored);
  make(fs::absolute(parent / ".autotune-XXXXXX"), "name a writable folder");
}

void TemporaryFolder::make(std::string name, std::string_view fix) {
  if (mkdtemp(name.data()) == nullptr) throw BadInput("cannot make {}: {}; {}", name, error_text(), fix);
  path_ = name;
  // Nothing is allocated under the lock, because running out of memory takes it too.
  std::list<fs::path> own{path_};
  const std::scoped_lock lock(live_folders().mutex);
  live_folders().paths.splice(live_folders().paths.end(), own);
}

TemporaryFolder::~TemporaryFolder() {
  remove_tree(path_);
  const std::scoped_lock lock(live_folders().mutex);
  live_folders().paths.remove(path_);
}

void remove_temporary_folders() try {
  const std::scoped_lock lock(live_folders().mutex);
  for (const fs::path& path : live_folders().paths) remove_tree(path);
} catch (const std::bad_alloc&) {
  return;  // With no memory left, they stay.
}

}  // namespace autotune
