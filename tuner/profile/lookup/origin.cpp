#include "profile/lookup/origin.hpp"

#include <algorithm>

#include "profile/lookup/binary.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/folders.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

/// A large library would make every profile long and every `find` slow. Headers come nearest first.
constexpr std::size_t most_recorded_files = 256;

fs::path real_path(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

bool is_top_of_project(const fs::path& folder) try {
  if (std::error_code ignored; fs::exists(folder / ".git", ignored)) return true;
  // The Makefiles that CMake writes lie beside a CMakeFiles folder.
  if (std::error_code ignored; is_file(folder / "Makefile") && !fs::exists(folder / "CMakeFiles", ignored))
    return true;
  const fs::path lists = folder / "CMakeLists.txt";
  return is_file(lists) && lower_case(read_file(lists)).find("cmake_minimum_required") != std::string::npos;
} catch (const BadInput&) {
  return false;
}

/// Returns the nearest folder above `file` that is a checkout or has a top-level build file. Failing that, it
/// is the current folder if that holds the file, or else the file's own. The home folder never counts,
/// because it holds many projects.
fs::path project_of(const fs::path& file) {
  const fs::path home = environment("HOME").empty() ? fs::path() : real_path(environment("HOME"));
  const fs::path current = real_path(".");
  fs::path project = file.parent_path();
  for (fs::path folder = project; folder.has_relative_path() && folder != home;
       folder = folder.parent_path()) {
    if (is_top_of_project(folder)) return folder;
    if (folder == current) project = folder;
  }
  return project;
}

Origin origin_at(const fs::path& source) {
  const fs::path project = project_of(source);
  return {.project = project, .source = source.lexically_relative(project)};
}

}  // namespace

Origin origin_in_sources(const std::string& kernel, const std::vector<SourceText>& sources) {
  const fs::path source = real_path(sources.front().path);
  Origin origin = origin_at(source);
  origin.kernel = kernel;
  // A header under another top folder, such as /opt, belongs to the machine and not to the project.
  const fs::path top = source.root_path() / *source.relative_path().begin();
  const std::string name = unqualified_name(kernel);
  for (const auto& [path, text] : sources) {
    const fs::path file = real_path(path);
    const bool is_near = is_within(file, top) || is_within(file, origin.project);
    if (is_near && (origin.files.size() < most_recorded_files || mentions(text, name)))
      origin.files[file.lexically_relative(source.parent_path())] = hash(text);
  }
  return origin;
}

Origin origin_in_binary(const fs::path& binary) {
  Origin origin = origin_at(real_path(binary));
  origin.files[fs::path(origin.source).filename()] = device_code_hash(binary);
  return origin;
}

fs::path tuned_source(const Origin& origin) {
  return origin.project.empty() || origin.source.empty() ? fs::path()
                                                         : fs::path(origin.project) / origin.source;
}

}  // namespace autotune
