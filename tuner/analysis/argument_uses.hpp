// What a kernel does with each of its arguments, on any path through its code. Values are followed through
// registers and calls, and not through memory. The results guide guesses and messages, and prove nothing.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "analysis/kernel_code.hpp"

namespace autotune::analysis {

/// The use of one argument, or of one field of a struct.
struct ArgumentUse {
  std::size_t parameter = 0;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;

  // Of an integer:
  bool steers = false;           // It reaches an address, or the condition of a branch.
  bool reaches_address = false;  // It steers by an address, as a stride does and a flag does not.
  bool is_bound = false;         // It is compared with something that depends on the thread or its block.

  // Of a pointer:
  bool is_address = false;
  bool is_read = false;
  bool is_written = false;
  bool may_load_pointers = false;  // A 64-bit integer is read through it.
  bool holds_indices = false;      // What is read through it reaches an address.
  bool bounds_loops = false;       // What is read through it decides how often a loop runs.

  /// A float, or what is read through a pointer, is compared with these constants.
  std::set<double> compared_with;
  std::set<std::optional<Element>> written_floats;  // It has the `float_type_of` each write through it.
  // Of a handle:
  const Instruction* texture_access = nullptr;  // It is the first that is not a tex1Dfetch, if there is one.
  int texture_channels = 0;
  const Instruction* surface_access = nullptr;
  bool writes_surface = false;
};

/// Lists the parts of the parameters that the kernel reads. The result points into `code`.
std::vector<ArgumentUse> find_argument_uses(const KernelCode& code);

/// The joined uses of the bytes [offset, offset + bytes) of a parameter.
ArgumentUse use_of(const std::vector<ArgumentUse>& uses, std::size_t parameter, std::uint64_t offset,
                   std::uint64_t bytes);

/// The floating-point type that an instruction works on, if it names one.
std::optional<Element> float_type_of(const Instruction& instruction);

/// Whether every instruction is known, so that `find_argument_uses` misses no access.
bool is_understood(const KernelCode& code);

/// Whether a texture instruction reads linear memory by an integer index.
bool is_tex1d_fetch(const Instruction& instruction);

/// The kind of CUDA array that a texture or surface instruction needs.
struct ArrayGeometry {
  int axes = 0;  // It counts the layers as one. It is 0 for a cube map, and for a query.
  bool is_layered = false;

  bool operator==(const ArrayGeometry&) const = default;
};
ArrayGeometry geometry_of(const Instruction& access);

}  // namespace autotune::analysis
