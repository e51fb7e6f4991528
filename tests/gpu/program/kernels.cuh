#pragma once

#include <cooperative_groups.h>

#include <cstdio>

namespace {

__device__ unsigned long long now_us() {
  unsigned long long ns = 0;  // NOLINT(misc-const-correctness): the asm writes it
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns / 1000;
}

__device__ void wait_us(int microseconds) {
  for (const auto end = now_us() + microseconds; now_us() < end;) continue;
}

__device__ int thread_index() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

__device__ void step(unsigned& value) { value = value * 3 + 1; }

__global__ void in_place(int count, unsigned* data) {
  if (thread_index() < count) step(data[thread_index()]);
}

__global__ void number(unsigned* data) { data[thread_index()] = thread_index(); }

__global__ void strided(int count, unsigned* data) {
  for (int i = thread_index(); i < count; i += static_cast<int>(gridDim.x * blockDim.x)) step(data[i]);
}

__global__ void by_row(unsigned width, unsigned* data) {
  for (unsigned x = threadIdx.x; x < width; x += blockDim.x) step(data[blockIdx.x * width + x]);
}

__global__ void image(int width, int height, unsigned* data) {
  const auto y = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
  if (thread_index() < width && y < height) step(data[y * width + thread_index()]);
}

__global__ void hard_coded(unsigned count, unsigned* data) {
  if (const unsigned i = blockIdx.x * 256 + threadIdx.x; i < count) step(data[i]);
}

__global__ void traps_at(int count, unsigned* data, unsigned block) {
  if (blockDim.x == block) __trap();
  if (thread_index() < count) step(data[thread_index()]);
}

__global__ void stalls_at(int count, unsigned* data, unsigned block) {
  if (blockDim.x == block && thread_index() == 0) wait_us(3'000'000);
  if (thread_index() < count) step(data[thread_index()]);
}

__device__ unsigned launches_so_far;
__constant__ unsigned* far_away;

__global__ void indirect(int count, unsigned* const* table, unsigned* other) {
  static unsigned own_count;
  if (thread_index() >= count) return;
  step(table[0][thread_index()]);
  step(other[thread_index()]);
  step(far_away[thread_index()]);
  if (thread_index() == 0) other[0] += ++launches_so_far * 100 + ++own_count;
}

/// In one of its modes, it leaves out the threads beyond 64.
__global__ void has_mode(unsigned* data, bool is_limited) {
  if (!is_limited || threadIdx.x < 64) step(data[thread_index()]);
}

__global__ void add_up(int count, const unsigned* data, float* total) {
  float sum = thread_index() < count ? 1.0F / static_cast<float>(data[thread_index()] % 97 + 1) : 0;
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  __shared__ float of_block;
  if (threadIdx.x == 0) of_block = 0;
  __syncthreads();
  if (threadIdx.x % 32 == 0) atomicAdd(&of_block, sum);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(total + blockIdx.x * blockDim.x / 65536, of_block);
}

__global__ void shade(cudaTextureObject_t from, cudaSurfaceObject_t to, int side) {
  const auto y = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
  if (thread_index() >= side || y >= side) return;
  const auto value = tex2D<unsigned>(from, static_cast<float>(y), static_cast<float>(thread_index()));
  surf2Dwrite(value * 3, to, thread_index() * 4, y);
}

__constant__ float softening = 1;

/// The compiler gives this loop too few registers, unless bounds say that few blocks are resident anyway.
template <bool ReadsVariable>
__global__ void attract(int count, const float* places, float* forces) {
  if (thread_index() >= count) return;
  const auto* bodies = reinterpret_cast<const float4*>(places);
  const float4 own = bodies[thread_index()];
  float3 sum{};
  for (int i = 0; i < count; ++i) {
    const float4 other = bodies[i];
    const float3 apart{other.x - own.x, other.y - own.y, other.z - own.z};
    const float inverse =
        rsqrtf(apart.x * apart.x + apart.y * apart.y + apart.z * apart.z + (ReadsVariable ? softening : 1));
    const float pull = other.w * inverse * inverse * inverse;
    sum = {sum.x + apart.x * pull, sum.y + apart.y * pull, sum.z + apart.z * pull};
  }
  reinterpret_cast<float3*>(forces)[thread_index()] = sum;
}

__global__ void count_up(unsigned* counter) { ++*counter; }

__global__ void talkative(unsigned* data) { printf("the kernel saw %u\n", ++*data); }

__global__ void together(unsigned* data) {
  cooperative_groups::this_grid().sync();
  step(data[thread_index()]);
}

__global__ void take_tickets(unsigned* data) {
  if (thread_index() > 0) data[thread_index()] = atomicAdd(data, 1);
}

__global__ void await_flag(volatile unsigned* flag) {
  for (const auto end = now_us() + 3'000'000; flag[0] == 1 && now_us() < end;) continue;
  flag[1] = flag[0];
}

__global__ void await_change(const volatile unsigned* watched, unsigned* has_met) {
  for (const auto end = now_us() + 3'000'000; *watched == 1 && now_us() < end;) continue;
  if (*watched == 1) *has_met = 0;
}

__global__ void spin(int microseconds) { wait_us(microseconds); }

}  // namespace
