#pragma once

#include <cstddef>
#include <memory>

namespace autotune::device {

/// Device memory with a gigabyte of unmapped addresses on each side. A stray access faults there, where it
/// would otherwise land unseen in a neighbouring allocation. A GPU without support gets plain cudaMalloc.
class FencedMemory {
 public:
  FencedMemory() = default;
  explicit FencedMemory(std::size_t at_least);

  [[nodiscard]] std::byte* data() const { return memory_.get(); }
  /// Returns the mapped bytes, which are rounded up to whole pages.
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::shared_ptr<std::byte> memory_;
  std::size_t size_ = 0;
};

}  // namespace autotune::device
