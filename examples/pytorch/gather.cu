// A PyTorch extension. No spec can describe an accessor, so the kernel is tuned in process, on real tensors.
#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

#include <string>
#include <tuple>

#include <autotune/lookup.hpp>
#include <autotune/tune.hpp>

template <class T, size_t Rank>
using Accessor = at::PackedTensorAccessor32<T, Rank>;

/// out[i] = table[rows[i]].
template <class T>
__global__ void gather_rows(Accessor<T, 2> table, Accessor<int64_t, 1> rows, Accessor<T, 2> out) {
  const unsigned columns = out.size(1);
  const unsigned n = out.size(0) * columns;
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    out[i / columns][i % columns] = table[rows[i / columns]][i % columns];
  }
}

namespace {

/// Each element type is tuned and looked up apart.
std::string name_for(const at::Tensor& table) {
  return std::string("gather_rows.") + toString(table.scalar_type());
}

at::Tensor output_for(const at::Tensor& table, const at::Tensor& rows) {
  TORCH_CHECK(table.is_cuda() && rows.device() == table.device(), "both tensors must be on one GPU");
  return at::empty({rows.size(0), table.size(1)}, table.options());
}

/// Stores the winner, and returns its time and the baseline's in microseconds.
std::tuple<double, double> tune(const at::Tensor& table, const at::Tensor& rows) {
  const at::Tensor out = output_for(table, rows);
  const c10::cuda::CUDAGuard device(table.device());
  c10::cuda::getCurrentCUDAStream().synchronize();
  return AT_DISPATCH_FLOATING_TYPES(table.scalar_type(), "tune", [&] {
    const auto result =
        autotune::tune(name_for(table), gather_rows<scalar_t>,
                       autotune::threads(out.numel()).output(out.data_ptr<scalar_t>(), out.numel()),
                       table.packed_accessor32<scalar_t, 2>(), rows.packed_accessor32<int64_t, 1>(),
                       out.packed_accessor32<scalar_t, 2>());
    return std::tuple<double, double>(result.time_us, result.baseline_us);
  });
}

at::Tensor gather(const at::Tensor& table, const at::Tensor& rows) {
  const at::Tensor out = output_for(table, rows);
  const c10::cuda::CUDAGuard device(table.device());
  AT_DISPATCH_FLOATING_TYPES(table.scalar_type(), "gather", [&] {
    static const auto config = autotune::find(name_for(table));
    C10_CUDA_CHECK(config(out.numel())
                       .launch(gather_rows<scalar_t>, c10::cuda::getCurrentCUDAStream(),
                               table.packed_accessor32<scalar_t, 2>(), rows.packed_accessor32<int64_t, 1>(),
                               out.packed_accessor32<scalar_t, 2>()));
  });
  return out;
}

}  // namespace

TORCH_LIBRARY(example, library) {
  library.def("tune", tune);
  library.def("gather", gather);
}
