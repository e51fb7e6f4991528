#include "capture/chunk_store.hpp"

#include <sys/resource.h>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune {

void ChunkStore::require_room(std::uint64_t bytes) const {
  constexpr std::uint64_t left_for_the_program = 256 * mebibyte;
  std::error_code error;
  const std::uint64_t free = fs::space(data_.parent_path(), error).available;
  if (error) throw Refusal("{} cannot be used: {}", data_.parent_path().string(), error.message());
  if (free >= bytes + left_for_the_program) return;
  throw Refusal("it needs {} in {}, which has {} free; make room, or use another folder",
                format_bytes(bytes + left_for_the_program), data_.parent_path().string(), format_bytes(free));
}

std::string ChunkStore::add(std::string_view bytes) {
  // A write past this limit would end the program with a signal.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur)
    throw BadInput("it needs a file of {}, which `ulimit -f` forbids", format_bytes(bytes.size()));
  std::string name = hash(bytes);
  if (const std::scoped_lock lock(mutex_); hashes_.contains(name)) return name;
  require_room(bytes.size());
  replace_private_file(data_ / name, bytes);
  const std::scoped_lock lock(mutex_);
  hashes_.insert(name);
  return name;
}

std::vector<std::uint64_t> ChunkStore::borrow_buffer(std::size_t bytes) {
  std::vector<std::uint64_t> buffer;
  if (!spare_buffers_.empty()) {
    buffer = std::move(spare_buffers_.back());
    spare_buffers_.pop_back();
  }
  buffer.resize(std::max(buffer.size(), bytes / sizeof(std::uint64_t) + 1));
  return buffer;
}

void ChunkStore::keep_only(const std::set<std::string>& hashes) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(hashes_, [&](const std::string& name) {
    std::error_code ignored;
    return !hashes.contains(name) && fs::remove(data_ / name, ignored);
  });
}

}  // namespace autotune
