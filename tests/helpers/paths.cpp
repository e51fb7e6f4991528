#include "helpers/paths.hpp"

#include "support/folders.hpp"

namespace autotune::test {
namespace {

// Resolved before any test changes the working directory.
const fs::path given_program = [] {
  const fs::path given = environment("AUTOTUNE_PROGRAM");
  return given.empty() ? given : fs::absolute(given);
}();

// Resolved before any test changes the home folder.
const fs::path user_tools = cache_folder("").parent_path().parent_path() / "autotune-tools";

}  // namespace

fs::path test_folder() { return fs::read_symlink("/proc/self/exe").parent_path(); }

fs::path program_path() {
  return given_program.empty() ? test_folder().parent_path() / "autotune" : given_program;
}

fs::path tools_cache() { return user_tools; }

fs::path source_root() {
  for (fs::path folder = test_folder(); folder != folder.root_path(); folder = folder.parent_path()) {
    if (fs::exists(folder / "tests/helpers/paths.cpp")) return folder;
  }
  return AUTOTUNE_SOURCE_ROOT;
}

}  // namespace autotune::test
