// Finds the cubin that the driver holds for a module. No call returns it: CUPTI reports it only as the module
// is loaded, or as one of its kernels is about to run. But it stays in host memory, and a module's handle
// leads there through pointers.
//
// CUDA does not promise where those pointers lie, so no offset is assumed. They are learnt from sample
// modules, each of which has a kernel with a name of its own.
//
//     const CubinFinder finder({{first_module, "first_kernel"}, {second_module, "second_kernel"}});
//     const std::optional<std::string> cubin = finder.cubin_of({module, "saxpy"});
//
// Each read goes through process_vm_readv, so a word that is no pointer cannot crash the process.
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

/// It lists the offsets of the pointers to follow from a handle.
using PointerRoute = std::vector<std::size_t>;

class CubinFinder {
 public:
  /// The samples must be loaded at the same time, and their kernels must have different names. It takes two
  /// to rule out a route that leads to whichever module was loaded last.
  explicit CubinFinder(const std::vector<ModuleWithKernel>& samples);

  /// Returns nothing if no route leads to a cubin with that kernel, or if two lead to different ones. A route
  /// can fit the samples by chance, because it is not known where the driver's structs end.
  [[nodiscard]] std::optional<std::string> cubin_of(const ModuleWithKernel& module) const;

 private:
  std::vector<PointerRoute> routes_;
};

}  // namespace autotune
