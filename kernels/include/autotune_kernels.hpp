// The built-in kernels behind plain C++ functions, each launched with its tuned configuration.
//
// Pointers are to device memory, matrices are row-major, and an output must not overlap an input. A function
// queues its work on `stream` and returns the launch's status. With no work it does nothing. A negative size,
// or one beyond CUDA's grid limits, throws autotune::Error.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace autotune::kernels {

/// sum = a + b.
cudaError_t add(std::size_t n, const float* a, const float* b, float* sum, cudaStream_t stream = nullptr);

/// sum = a + b, by vector loads if all three are aligned to 16 bytes.
cudaError_t add_vectorized(std::size_t n, const float* a, const float* b, float* sum,
                           cudaStream_t stream = nullptr);

/// y = a * x + y.
cudaError_t saxpy(std::size_t n, float a, const float* x, float* y, cudaStream_t stream = nullptr);

/// product = a * b.
cudaError_t multiply(std::size_t n, const float* a, const float* b, float* product,
                     cudaStream_t stream = nullptr);

/// x = x * x.
cudaError_t square(std::size_t n, float* x, cudaStream_t stream = nullptr);

/// Copies the first n floats of a texture over linear memory.
cudaError_t texture_fetch(int n, cudaTextureObject_t texture, float* out, cudaStream_t stream = nullptr);

enum class Logic : std::uint8_t { bit_and, bit_or, bit_xor, shift_left, shift_right };

/// out = in (logic) constants, a constant for each interleaved channel. T is std::uint8_t or std::uint16_t,
/// and Channels is 1 or 3. Pitches are in bytes. It uses vector loads if every row is aligned to 16 bytes, as
/// those from cudaMallocPitch are.
template <class T, std::size_t Channels>
cudaError_t image_logic(int width, int height, Logic logic, const std::array<T, Channels>& constants,
                        const T* in, std::size_t in_pitch, T* out, std::size_t out_pitch,
                        cudaStream_t stream = nullptr);

/// Adds the sum of x to *total.
cudaError_t reduce_sum(std::size_t n, const float* x, double* total, cudaStream_t stream = nullptr);

/// Adds the count of each byte value to the 256 bins.
cudaError_t histogram(std::size_t n, const std::uint8_t* data, unsigned* bins, cudaStream_t stream = nullptr);

/// out (columns x rows) = the transpose of in (rows x columns).
cudaError_t transpose(int rows, int columns, const float* in, float* out, cudaStream_t stream = nullptr);

/// out = centre * in + neighbour * (the six neighbours of in). A point beyond a face has the face's value.
/// x varies fastest.
cudaError_t stencil_3d(int nx, int ny, int nz, float centre, float neighbour, const float* in, float* out,
                       cudaStream_t stream = nullptr);

/// The softmax of each row.
cudaError_t softmax(int rows, int columns, const float* in, float* out, cudaStream_t stream = nullptr);

inline constexpr std::size_t filter_width = 7;
using Filter = std::array<float, filter_width * filter_width>;

/// Sets the weights of convolution_2d. A device holds one filter, which all its streams share.
cudaError_t set_filter(const Filter& weights, cudaStream_t stream = nullptr);

/// Correlates an image with the filter, taking zero beyond the edges.
cudaError_t convolution_2d(int width, int height, const float* in, float* out, cudaStream_t stream = nullptr);

/// c (m x n) = a (m x k) * b (k x n).
cudaError_t matmul(int m, int n, int k, const float* a, const float* b, float* c,
                   cudaStream_t stream = nullptr);

}  // namespace autotune::kernels
