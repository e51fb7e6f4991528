#pragma once

#include <cstddef>
#include <cstdint>

namespace autotune::kernels {

/// Whether the widest vector load can start here. The tuner's buffers always can; a caller's may not.
inline bool vector_aligned(std::size_t offset) { return offset % 16 == 0; }
inline bool vector_aligned(const void* pointer) {
  return vector_aligned(reinterpret_cast<std::uintptr_t>(pointer));
}

}  // namespace autotune::kernels
