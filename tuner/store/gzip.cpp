#include "store/gzip.hpp"

#include <zlib.h>

#include <cstddef>
#include <memory>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "system/descriptor.hpp"

namespace autotune {

std::string read_plain_or_gzipped(const std::filesystem::path& path) {
  constexpr unsigned chunk = 1U << 18U;
  constexpr std::size_t max_bytes = std::size_t{1} << 30U;

  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) throw BadInput("cannot read {}: {}", path.string(), error_text());
  std::string text;
  while (text.size() <= max_bytes) {
    const std::size_t used = text.size();
    text.resize(used + chunk);
    const int count = gzread(file.get(), text.data() + used, chunk);
    int error = Z_OK;
    gzerror(file.get(), &error);
    if (error != Z_OK) {
      throw BadInput("cannot read {}: {}", path.string(),
                     error == Z_ERRNO ? error_text() : "its gzip data is damaged or cut short");
    }
    text.resize(used + static_cast<std::size_t>(count));
    if (count == 0) return text;
  }
  throw BadInput("{} holds more than {}, the limit for such a file", path.string(), format_bytes(max_bytes));
}

}  // namespace autotune
