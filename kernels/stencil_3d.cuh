#pragma once

#include <cstddef>

namespace builtin {

/// out = centre * in + neighbour * (the six neighbours of in), where a point beyond a face has the face's
/// value. A thread walks DEPTH points along z and keeps that column in registers.
template <int DEPTH>
__global__ void stencil_3d(unsigned nx, unsigned ny, unsigned nz, float centre, float neighbour,
                           const float* __restrict__ in, float* __restrict__ out) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  const unsigned first_z = (blockIdx.z * blockDim.z + threadIdx.z) * DEPTH;
  if (x >= nx || y >= ny || first_z >= nz) return;

  const std::size_t plane = std::size_t{nx} * ny;
  const unsigned west = x > 0 ? 1 : 0;
  const unsigned east = x + 1 < nx ? 1 : 0;
  const unsigned north = y > 0 ? nx : 0;
  const unsigned south = y + 1 < ny ? nx : 0;

  std::size_t i = first_z * plane + std::size_t{y} * nx + x;
  float below = in[first_z > 0 ? i - plane : i];
  float here = in[i];
#pragma unroll
  for (unsigned step = 0; step < DEPTH; ++step, i += plane) {
    const unsigned z = first_z + step;
    if (z >= nz) break;
    const float above = in[z + 1 < nz ? i + plane : i];
    const float around = in[i - west] + in[i + east] + in[i - north] + in[i + south] + below + above;
    out[i] = fmaf(centre, here, neighbour * around);
    below = here;
    here = above;
  }
}

}  // namespace builtin
