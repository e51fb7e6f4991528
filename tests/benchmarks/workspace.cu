#include "workspace.hpp"

namespace autotune::benchmarks {
namespace {

__global__ void randomize(float* a, float* b, float* bits, float* out) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  // The finalizer of MurmurHash3: enough to spread a histogram's atomics as real noise would.
  const auto random = [i](unsigned stream) {
    auto h = static_cast<unsigned>(4 * i + stream);
    h = (h ^ h >> 16U) * 0x85ebca6bU;
    h = (h ^ h >> 13U) * 0xc2b2ae35U;
    return h ^ h >> 16U;
  };
  const auto uniform = [&](unsigned stream) {
    return static_cast<float>(random(stream) >> 8U) * 0x1p-23F - 1;
  };
  a[i] = uniform(0);
  b[i] = uniform(1);
  bits[i] = __uint_as_float(random(2));
  out[i] = uniform(3);
}

}  // namespace

Workspace::Workspace() {
  void* memory = nullptr;
  check(cudaMalloc(&memory, 4 * capacity * sizeof(float)), "allocating 2 GiB");
  memory_.reset(memory);
  randomize<<<capacity / 256, 256>>>(array(0), array(1), array(2), array(3));
  check(cudaGetLastError(), "filling the arrays");
  check(cudaDeviceSynchronize(), "filling the arrays");

  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear.devPtr = array(0);
  resource.res.linear.desc = cudaCreateChannelDesc<float>();
  resource.res.linear.sizeInBytes = capacity * sizeof(float);
  const cudaTextureDesc sampling{};
  check(cudaCreateTextureObject(&texture_, &resource, &sampling, nullptr), "cudaCreateTextureObject");
}

Workspace::~Workspace() { (void)cudaDestroyTextureObject(texture_); }

}  // namespace autotune::benchmarks
