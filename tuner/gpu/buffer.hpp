#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/test_data.hpp"
#include "gpu/cuda.hpp"
#include "gpu/fenced_memory.hpp"
#include "gpu/kernels.hpp"

namespace autotune::device {

/// Copies bytes from their files to device memory, and waits for that.
void upload(const StoredBytes& stored, std::byte* to, cudaStream_t stream);

/// One of a spec's buffers on the GPU. Guard bands around the elements reveal writes out of bounds, and a
/// second copy holds the initial contents, so that every launch can start from the same data. It therefore
/// takes at least twice the buffer's size in device memory. If it keeps a captured address, the caller must
/// have mapped that.
class DeviceBuffer {
 public:
  DeviceBuffer(Buffer description, std::size_t count, std::uint64_t seed, TestData test_data,
               cudaStream_t stream);
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer();

  /// Whether `refill` can turn it into that buffer, which is much quicker than making a new one.
  [[nodiscard]] bool can_become(const Buffer& description, std::size_t count) const;
  void refill(Buffer description, std::uint64_t seed, TestData test_data);

  /// Grows the buffer for a config that needs more elements, which changes its address.
  void reserve(std::size_t count);

  [[nodiscard]] const Buffer& description() const { return description_; }
  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] const std::byte* initial() const { return initial_.get() + front_guard_; }
  [[nodiscard]] std::size_t bytes(std::size_t count) const {
    return count * info(description_.element).bytes;
  }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  cudaTextureObject_t texture();

  /// These are for an array of structs. The first copies a field's initial elements into the initial structs,
  /// and the second copies that field of the current structs back.
  void insert_field(const DeviceBuffer& field) const;
  void extract_field(const DeviceBuffer& field) const;

  /// Restores the initial elements.
  void reset() const;
  /// Restores the guard bands as well as the elements.
  void repair() const;

  /// These give the regions before and after the first `count` elements, which a launch must not change.
  [[nodiscard]] Comparison before() const;
  [[nodiscard]] Comparison after(std::size_t count) const;

 private:
  void allocate(std::size_t count);
  void fill_guards() const;
  void fill_elements() const;

  Buffer description_;
  std::uint64_t seed_;
  TestData test_data_;
  std::size_t baseline_count_;  // The pattern is laid out for this many elements, however the buffer grows.
  cudaStream_t stream_;

  FencedMemory live_;
  DeviceArray<std::byte> initial_;
  std::byte* data_ = nullptr;
  std::size_t front_guard_ = 0;
  std::size_t total_bytes_ = 0;
  std::size_t capacity_ = 0;
  cudaTextureObject_t texture_ = 0;
};

}  // namespace autotune::device
