// The host stands in for the GPU: device memory is the heap, and each of the tuner's kernels is a loop over
// the code that the GPU runs for one element. The real Verifier and DeviceBuffer are linked against this.
#include <algorithm>
#include <cstring>

#include "core/element.hpp"
#include "gpu/cuda.hpp"
#include "gpu/elements.hpp"
#include "gpu/fenced_memory.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): CUDA's
// names
cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  *memory = ::operator new(bytes);
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  ::operator delete(memory);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t /*stream*/) {
  std::memset(memory, value, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t /*stream*/) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return cudaSuccess; }

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* /*texture*/, const cudaResourceDesc* /*resource*/,
                                    const cudaTextureDesc* /*description*/,
                                    const cudaResourceViewDesc* /*view*/) {
  return cudaErrorNotSupported;
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t /*texture*/) { return cudaErrorNotSupported; }

const char* cudaGetErrorString(cudaError_t /*error*/) { return "the host has no textures"; }
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

namespace autotune::device {

void fail(cudaError_t /*status*/, const char* call) { throw Error(call); }

void copy(void* to, const void* from, std::size_t bytes, cudaStream_t /*stream*/) {
  std::memcpy(to, from, bytes);
}

FencedMemory::FencedMemory(std::size_t at_least)
    : memory_(make_device_array<std::byte>(at_least)), size_(at_least) {}

// Every buffer of these tests starts as a constant.
void fill(void* data, std::size_t count, Element element, const Pattern& pattern, cudaStream_t /*stream*/) {
  const Codec codec = Codec::of(element);
  for (std::size_t i = 0; i < count; ++i) codec.store(data, i, pattern.bits);
}

void copy_field(std::byte* to, std::size_t to_stride, const std::byte* from, std::size_t from_stride,
                std::size_t width, std::size_t count, cudaStream_t /*stream*/) {
  for (std::size_t i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, width);
}

void hash_rows(const void* data, std::size_t rows, std::size_t lanes, Element element, std::uint64_t* hashes,
               cudaStream_t /*stream*/) {
  for (std::size_t row = 0; row < rows; ++row)
    hashes[row] = hash_row(hashes[row], Codec::of(element), data, row, lanes);
}

void compare(const Comparison* comparisons, std::size_t count, Mismatch* mismatches,
             cudaStream_t /*stream*/) {
  for (std::size_t at = 0; at < count; ++at) {
    const Codec codec = Codec::of(comparisons[at].element);
    for (std::size_t i = 0; i < comparisons[at].count; ++i) {
      if (element_agrees(comparisons[at], codec, i)) continue;
      ++mismatches[at].count;
      mismatches[at].inverted_first = std::max<unsigned long long>(mismatches[at].inverted_first, ~i);
    }
  }
}

void summarize(const void* data, const void* initial, std::size_t count, Element element, Summary* summary,
               cudaStream_t /*stream*/) {
  const Codec codec = Codec::of(element);
  for (std::size_t i = 0; i < count; ++i)
    add_element(*summary, codec, codec.load(data, i), codec.load(initial, i));
}

}  // namespace autotune::device
