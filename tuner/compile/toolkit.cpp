#include "compile/toolkit.hpp"

#include <unistd.h>

#include <algorithm>

#include "support/errors.hpp"
#include "support/folders.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace autotune {
namespace {

std::vector<fs::path> candidates() {
  std::vector<fs::path> paths{environment("CUDACXX")};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})
    paths.push_back(fs::path(environment(variable)) / "bin/nvcc");
  paths.emplace_back(AUTOTUNE_BUILD_NVCC);
  for (const fs::path folder : split(environment("PATH"), ':')) paths.push_back(folder / "nvcc");
  paths.emplace_back("/usr/local/cuda/bin/nvcc");
  return paths;
}

/// Returns the folders among `names` that exist, in NVIDIA's layout or conda's.
std::vector<std::string> folders_under(const fs::path& root, const std::vector<std::string>& names) {
  std::vector<std::string> folders;
  for (const char* target : {"targets/x86_64-linux", "targets/sbsa-linux", "targets/aarch64-linux", "."}) {
    for (const std::string& name : names) {
      std::error_code missing;
      const fs::path folder = fs::canonical(root / target / name, missing);
      if (!missing && std::ranges::find(folders, folder.string()) == folders.end()) folders.push_back(folder);
    }
  }
  return folders;
}

}  // namespace

Toolkit Toolkit::find() {
  for (const fs::path& nvcc : candidates()) {
    if (!nvcc.is_absolute() || access(nvcc.c_str(), X_OK) != 0) continue;
    const CommandResult banner = autotune::run({{nvcc, "--version"}, {}, {}});
    const std::size_t at = banner.output.find(", V");
    if (banner.status != 0 || at == std::string::npos) continue;

    const fs::path root = fs::canonical(nvcc).parent_path().parent_path();
    Toolkit toolkit{
        nvcc, banner.output.substr(at + 3, banner.output.find_first_not_of("0123456789.", at + 3) - at - 3),
        folders_under(root, {"include/cccl", "include"}),
        folders_under(root, {"lib64", "lib", "extras/CUPTI/lib64", "nvvm/lib64"})};
    // A distribution's or conda's own include folder holds the host's headers, which NVRTC must not see.
    std::erase_if(toolkit.include_dirs, [](const fs::path& folder) {
      return folder == "/usr/include" ||
             (!fs::exists(folder / "cuda_runtime.h") && folder.filename() != "cccl");
    });
    return toolkit;
  }
  throw Unavailable("no CUDA Toolkit was found; put nvcc on PATH, or set CUDA_HOME");
}

fs::path Toolkit::root() const { return fs::canonical(nvcc).parent_path().parent_path(); }

void Toolkit::run(const std::string& program, std::vector<std::string> arguments,
                  const fs::path& folder) const {
  arguments.insert(arguments.begin(), program == "nvcc" ? fs::path(nvcc) : root() / "bin" / program);
  // The flags in the environment are among the arguments already.
  const CommandResult finished = autotune::run(
      {arguments, folder, {{"TMPDIR", "."}, {"NVCC_PREPEND_FLAGS", ""}, {"NVCC_APPEND_FLAGS", ""}}});
  if (finished.status == 0) return;
  if (finished.output.empty()) throw BadInput("{} ended with status {}", program, finished.status);
  throw BadInput("{}", trim(finished.output));
}

}  // namespace autotune
