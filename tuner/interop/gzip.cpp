#include "interop/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <cstddef>
#include <memory>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

bool is_gzipped(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

/// Returns the inflated size. `text` gets all of the contents only if that is at most `kept`.
std::uint64_t inflate_into(std::string& text, std::uint64_t kept, std::string_view packed,
                           const fs::path& path) {
  z_stream stream{};
  constexpr int gzip_window = 16 + MAX_WBITS;
  if (inflateInit2(&stream, gzip_window) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_streamp)> owner(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());

  std::string chunk(std::size_t{1} << 18U, '\0');
  for (std::uint64_t size = 0; size <= max_import_bytes;) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = static_cast<uInt>(chunk.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END)
      throw BadInput("cannot read {}: its gzip data is damaged or cut short", path.string());
    const std::size_t count = chunk.size() - stream.avail_out;
    size += count;
    if (size <= kept) {
      text.append(chunk, 0, count);
    } else if (size > max_gzip_ratio * (packed.size() - stream.avail_in)) {
      throw BadInput("{} is packed tighter than the limit of {} to 1; if you trust it, gunzip it first",
                     path.string(), max_gzip_ratio);
    } else {
      inflateValidate(&stream, 0);  // Only the pass that keeps the contents verifies the checksum.
    }
    if (status != Z_STREAM_END || size > max_import_bytes) continue;
    if (!is_gzipped(packed.substr(packed.size() - stream.avail_in))) return size;
    inflateReset(&stream);  // gzip files may be concatenated
  }
  throw BadInput("{} holds more than {}, the limit for such a file", path.string(),
                 format_bytes(max_import_bytes));
}

}  // namespace

std::string read_plain_or_gzipped(const fs::path& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored))
    throw BadInput("cannot read {}: it is a directory; name a file in it", path.string());
  std::string bytes = read_file(path, max_import_bytes);
  if (!is_gzipped(bytes)) return bytes;
  // A large file is only measured in the first pass, so that a decompression bomb takes no memory.
  std::string text;
  if (const std::uint64_t size = inflate_into(text, 32 * mebibyte, bytes, path); size > text.size()) {
    text.clear();
    text.reserve(size);
    inflate_into(text, size, bytes, path);
  }
  return text;
}

}  // namespace autotune
