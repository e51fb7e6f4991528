// Finds the cubin that the driver holds for a module. No call returns it: CUPTI reports it only as the module
// is loaded, or as one of its kernels is about to run. But the driver keeps it in host memory for debuggers,
// and a module's handle leads there through pointers.
//
// CUDA does not promise where those pointers lie, so no offset is assumed. They are learnt from sample
// modules whose code is known.
//
//     const CubinFinder finder({{first_module, "first_kernel"}, {second_module, "second_kernel"}});
//     const std::optional<std::string> cubin = finder.cubin_of({module, "saxpy"});
//
// The kernel of the operating system makes each read, so a word that is no pointer cannot crash the process.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace autotune {

struct ModuleWithKernel {
  const void* handle;
  std::string kernel;  // It is the mangled name of any kernel in the module.
};

class CubinFinder {
 public:
  /// The samples must be loaded at the same time, and their kernels must have different names. It takes two
  /// to rule out a route that leads to whichever module was loaded last.
  explicit CubinFinder(const std::vector<ModuleWithKernel>& samples);

  /// Returns nothing if no route leads to a cubin with that kernel, or if two lead to different ones. A route
  /// can fit the samples by chance, because it is not known where the driver's structs end.
  [[nodiscard]] std::optional<std::string> cubin_of(const ModuleWithKernel& module) const;

 private:
  /// Each route lists the offsets of the pointers to follow from a handle.
  std::vector<std::vector<std::size_t>> routes_;
};

}  // namespace autotune
