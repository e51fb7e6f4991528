#include "spec/captured_files.hpp"

#include "spec/npy.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/folders.hpp"
#include "support/hash.hpp"
#include "support/limits.hpp"

namespace autotune {
namespace {

constexpr std::string_view captured_prefix = "captured:";

fs::path captured_folder() { return data_folder("captured"); }

}  // namespace

bool is_captured_file(const fs::path& path) {
  return !path.empty() && path.parent_path() == captured_folder();
}

std::string keep_captured_file(std::string_view bytes, Element element) {
  if (captured_folder().empty())
    throw BadInput("there is nowhere to keep the captured data; set HOME or XDG_DATA_HOME");
  const std::string contents = format_npy(bytes, element);
  std::string name = std::string(captured_prefix) + hash(contents);
  replace_private_file(captured_file(name).value(), contents);
  return name;
}

std::optional<std::string> captured_file(std::string_view name) {
  constexpr std::size_t hash_digits = 16;
  if (!name.starts_with(captured_prefix)) return std::nullopt;
  name.remove_prefix(captured_prefix.size());
  if (name.size() != hash_digits || name.find_first_not_of("0123456789abcdef") != std::string_view::npos)
    return std::nullopt;
  return captured_folder() / fmt::format("{}.npy", name);
}

std::string hash_of_data_file(const std::string& path) {
  return is_captured_file(path) ? fs::path(path).stem().string() : hash(read_file(path, max_npy_bytes));
}

void require_captured_files(const Spec& spec) {
  for (const Buffer& buffer : spec.buffers) {
    for (const std::string& path : {buffer.data.file, buffer.check.expect}) {
      if (!is_captured_file(path) ||
          (is_file(path) && hash(read_file(path, max_npy_bytes)) == hash_of_data_file(path)))
        continue;
      throw BadInput(
          "the captured data of '{}', {}, {}; copy it from the machine that wrote the spec, or run `autotune "
          "init --capture` again",
          buffer.name, path, is_file(path) ? "has changed" : "is not on this machine");
    }
  }
}

}  // namespace autotune
