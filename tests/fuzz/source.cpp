// C++ source, through the readers of its kernels' declarations and launches.
#include "compile/declarations.hpp"
#include "compile/launch_site.hpp"
#include "fuzz/harnesses.hpp"
#include "support/files.hpp"

namespace autotune {

bool fuzz::source(std::string_view input) {
  // The reader would follow an #include to any file on the machine.
  if (input.find("include") != std::string_view::npos) return false;
  static const TemporaryFolder folder;
  replace_file(folder.path() / "k.cu", std::string(input));
  const auto launch = accepted([&] {
    const Sources sources(folder.path() / "k.cu", {});
    (void)declared_kernels(sources);
    return find_written_launch(sources, {"DEFINED=2 * SIDE"}, "k");
  });
  if (!launch || !launch->block) return false;
  require(launch->block->x > 0 && launch->block->y > 0 && launch->block->z > 0, "a block has threads");
  return true;
}

}  // namespace autotune
