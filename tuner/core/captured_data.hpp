// What the GPU needs, besides a buffer's type and length, to restore memory that was captured from a program.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace autotune {

struct FileSpan {
  std::string file;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;

  bool operator==(const FileSpan&) const = default;
};

/// Bytes that lie in files, as the runs to read in order. They may be too many to hold in memory.
using StoredBytes = std::vector<FileSpan>;

struct AddressRange {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;

  bool operator==(const AddressRange&) const = default;

  [[nodiscard]] std::uint64_t end() const { return address + bytes; }
  [[nodiscard]] bool holds(std::uint64_t other) const { return other - address < bytes; }
};

/// Returns the pages that the ranges touch, as sorted runs. Runs that are at most `gap` apart become one.
std::vector<AddressRange> pages_of(std::vector<AddressRange> ranges, std::uint64_t page_bytes,
                                   std::uint64_t gap = 0);

/// The layout of a CUDA array, with the members of CUDA_ARRAY3D_DESCRIPTOR. An unused axis is 0.
struct ArrayShape {
  std::uint64_t width = 0;
  std::uint64_t height = 0;
  std::uint64_t depth = 0;
  unsigned format = 0;
  unsigned channels = 0;
  unsigned flags = 0;

  bool operator==(const ArrayShape&) const = default;

  /// It is 0 for a format whose rows are not plain elements, such as a compressed one.
  [[nodiscard]] std::uint64_t row_bytes() const;
  [[nodiscard]] std::uint64_t rows() const { return height > 0 ? height : 1; }
  [[nodiscard]] std::uint64_t slices() const { return depth > 0 ? depth : 1; }
};

/// A texture or a surface object. A replay makes one with the same handle, so no copy of that is rewritten.
struct TextureObject {
  std::uint64_t handle = 0;
  bool is_surface = false;
  std::size_t buffer = 0;    // It indexes the memory or the array that the object reads.
  std::uint64_t offset = 0;  // It counts bytes into linear memory.
  /// These are the bytes of the driver's CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC and CUDA_RESOURCE_VIEW_DESC.
  std::string resource;
  std::string sampler;
  std::string view;

  bool operator==(const TextureObject&) const = default;
};

/// Where a buffer lay in its program, and what the program's own launch left in it.
struct CapturedMemory {
  std::uint64_t address = 0;  // A buffer that moves keeps this alignment.
  bool keeps_address = false;
  std::uint64_t guard_bytes = 0;  // A buffer that keeps its address has this much room after it.
  StoredBytes result;             // It is empty if the program made no launch.
  bool is_known_output = false;

  bool operator==(const CapturedMemory&) const = default;
};

}  // namespace autotune
