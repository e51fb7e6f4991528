#include "capture/run/choice.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "analysis/symbol_names.hpp"

namespace autotune {
namespace {

struct Library {
  std::string_view name;
  std::string_view name_start;  // In it, ? is any character.
  std::string_view file_prefix;
};

// The first that fits is taken, so a library comes before those that it is built on.
constexpr auto libraries = std::to_array<Library>({{"NCCL", "ncclDevKernel", "libnccl"},
                                                   {"NCCL", "ncclKernel", "libnccl"},
                                                   {"NVSHMEM", "nvshmemi_", "libnvshmem"},
                                                   {"cuDNN", "cudnn::", "libcudnn"},
                                                   {"cuSOLVER", "cusolver::", "libcusolver"},
                                                   {"cuSPARSE", "cusparse::", "libcusparse"},
                                                   {"cuFFT", "", "libcufft"},
                                                   {"cuRAND", "", "libcurand"},
                                                   {"cuBLAS", "cublasLt::", "libcublas"},
                                                   {"cuBLAS", "nvjet_", ""},
                                                   {"cuBLAS", "sm??_xmma_", ""},
                                                   {"CUTLASS", "cutlass::", ""},
                                                   {"CUB", "cub::", ""},
                                                   {"Thrust", "thrust::", ""},
                                                   {"PyTorch", "at::", "libtorch_cuda"},
                                                   {"CuPy", "cupy_", ""}});

}  // namespace

bool matches(std::string_view name, std::string_view pattern) {
  std::string glob = "*";
  for (const char c : pattern) {
    if (c == '[' || c == '\\') glob += '\\';
    glob += c;
  }
  return fnmatch((glob + '*').c_str(), std::string(name).c_str(), 0) == 0;
}

std::string_view library_of(std::string_view symbol, const std::vector<StackFrame>& stack) {
  // Only the innermost frame counts, since a library may call the user's own code.
  const std::string file =
      stack.empty() ? "" : std::filesystem::path(stack.front().binary).filename().string();
  const std::string kernel = DemangledFunction(std::string(symbol)).name;
  for (const auto& [name, mark, prefix] : libraries) {
    const bool is_marked = fnmatch(fmt::format("{}*", mark).c_str(), kernel.c_str(), 0) == 0;
    if ((!mark.empty() && is_marked) || (!prefix.empty() && file.starts_with(prefix))) return name;
  }
  return {};
}

bool is_eligible(const RunRequest& request, const ObservedKernel& kernel) {
  if (!request.pattern.empty()) return matches(kernel.name, request.pattern);
  return kernel.library.empty() ||
         (request.includes_frameworks && (kernel.library == "PyTorch" || kernel.library == "CuPy"));
}

bool is_wanted(const RunRequest& request, const Observation& observation, const ObservedKernel& kernel) {
  constexpr double least_share = 0.01;
  if (!is_eligible(request, kernel) || kernel.shapes.empty()) return false;
  int costlier = 0;
  double all_us = 0;
  for (const ObservedKernel& other : observation.kernels) {
    // A framework's kernels never crowd out the user's own.
    if (!is_eligible(request, other) || (kernel.library.empty() && !other.library.empty())) continue;
    costlier += other.total_us > kernel.total_us ? 1 : 0;
    all_us += other.total_us;
  }
  return !request.pattern.empty() || (costlier < request.top && kernel.total_us >= least_share * all_us);
}

std::optional<Capture> choose_capture(const std::vector<Capture>& captures, const ObservedKernel& kernel) {
  const auto worth = [&](const CapturedLaunch& launch) {
    const ObservedShape* seen = kernel.find(launch.shape);
    return std::tuple(seen != nullptr ? seen->total_us : 0, launch.changes_memory(), launch.time_us);
  };
  std::optional<Capture> chosen;
  for (Capture capture : captures) {
    if (capture.symbol != kernel.symbol || !(capture.gpu == kernel.gpu)) continue;
    const auto best = std::ranges::max_element(capture.launches, {}, worth);
    std::rotate(capture.launches.begin(), best, best + 1);
    if (!chosen || worth(capture.launches.front()) > worth(chosen->launches.front()))
      chosen = std::move(capture);
  }
  return chosen;
}

std::string why_not_captured(const ObservedKernel& kernel) {
  if (kernel.graph_launches == kernel.launches)
    return "its launches are all in a CUDA graph, which cannot be paused between kernels; run it once "
           "without one";
  return kernel.tuning
             ? kernel.tuning->reason
             : "it turned out to be costly only after its last launch; its cost is stored, so run this again";
}

}  // namespace autotune
