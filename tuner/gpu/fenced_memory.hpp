#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <autotune/error.hpp>

#include "core/captured_data.hpp"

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

/// This process uses some of the addresses that a capture needs. A new process is laid out differently.
class AddressesTaken : public Error {
 public:
  using Error::Error;
};

/// Device memory at given addresses, so that the pointers in a program's captured data stay valid.
class FixedMemory {
 public:
  FixedMemory() = default;
  /// Throws AddressesTaken.
  explicit FixedMemory(const std::vector<AddressRange>& ranges);

 private:
  // The mappings are destroyed first.
  std::vector<std::shared_ptr<void>> reservations_;
  std::vector<std::shared_ptr<void>> mappings_;
};

}  // namespace autotune::device
