#pragma once

#include <filesystem>
#include <stdexcept>

namespace autotune::benchmarks {

/// The source tree around this program, or else around the working directory. No path is compiled in, so the
/// benchmarks can be built on one machine and run on another.
inline std::filesystem::path checkout() {
  for (auto folder : {std::filesystem::read_symlink("/proc/self/exe"), std::filesystem::current_path()}) {
    for (; folder != folder.root_path(); folder = folder.parent_path()) {
      if (exists(folder / "kernels/add.tune.json")) return folder;
    }
  }
  throw std::runtime_error("cannot find kernels/add.tune.json; run this from autotune's source tree");
}

}  // namespace autotune::benchmarks
