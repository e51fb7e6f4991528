#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "gpu/cuda.hpp"
#include "gpu/fenced_memory.hpp"
#include "gpu/kernels.hpp"
#include "core/test_data.hpp"

namespace autotune::device {

/// One of a spec's buffers on the GPU: what the kernel sees, between guard bands, and a copy of how all of
/// that began.
class DeviceBuffer {
 public:
  DeviceBuffer(Buffer description, std::size_t count, std::uint64_t seed, TestData test_data,
               cudaStream_t stream);
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  /// Gives a borrowed buffer its contents back.
  ~DeviceBuffer();

  /// Whether `refill` can turn it into that buffer, which is much quicker than making a new one.
  [[nodiscard]] bool can_become(const Buffer& description, std::size_t count) const;
  void refill(Buffer description, std::uint64_t seed, TestData test_data);

  /// Grows for a config that needs more elements. That moves it.
  void reserve(std::size_t count);

  [[nodiscard]] const Buffer& description() const { return description_; }
  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] const std::byte* initial() const { return initial_.get() + front_guard_; }
  [[nodiscard]] std::size_t bytes(std::size_t count) const {
    return count * info(description_.element).bytes;
  }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  cudaTextureObject_t texture();

  /// Puts the elements back as they began.
  void reset() const;
  /// The same, and the guard bands too.
  void repair() const;

  /// What a launch that may touch `count` elements must leave as it is: what comes before them, and after.
  [[nodiscard]] Comparison before() const;
  [[nodiscard]] Comparison after(std::size_t count) const;

 private:
  void allocate(std::size_t count);
  void fill_guards() const;
  void fill_elements() const;
  [[nodiscard]] void* borrowed() const;

  Buffer description_;
  std::uint64_t seed_;
  TestData test_data_;
  std::size_t baseline_count_;  // The pattern is laid out for this many elements, however the buffer grows.
  cudaStream_t stream_;

  FencedMemory live_;
  DeviceArray<std::byte> initial_;
  DeviceArray<std::byte> original_;  // of a borrowed buffer
  std::byte* data_ = nullptr;
  std::size_t front_guard_ = 0;
  std::size_t total_bytes_ = 0;
  std::size_t capacity_ = 0;
  cudaTextureObject_t texture_ = 0;
};

}  // namespace autotune::device
