"""Tunes a CuPy kernel on PyTorch's memory, and launches the winner."""

import autotune_cuda as autotune
import cupy
import torch

saxpy = cupy.RawKernel(
    """
    extern "C" __global__ void saxpy(int n, float a, const float* x, float* y) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i];
    }""",
    "saxpy",
)

n = 1 << 22
x, y = torch.rand(n, device="cuda"), torch.rand(n, device="cuda")
before = y.clone()
args = (cupy.int32(n), cupy.float32(2), cupy.asarray(x), cupy.asarray(y))

best = autotune.tune(saxpy, (n // 32,), (32,), args)
assert torch.equal(y, before)
print(f"block {best.block} takes {best.time_us:.1f} us, against {best.baseline_us:.1f} us")

saxpy(best.grid, best.block, args)
assert torch.equal(y, before + 2 * x)
