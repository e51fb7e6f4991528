"""Wraps a Numba kernel, which is then tuned at its first launch in each range of sizes."""

import autotune_cuda as autotune
import numpy
from numba import cuda


@autotune.tuned
@cuda.jit
def double(values):
    i = cuda.grid(1)
    if i < values.size:
        values[i] *= 2


for n in [1 << 20, 3 << 19, 1 << 24]:
    host = numpy.arange(n, dtype=numpy.float32)
    values = cuda.to_device(host)
    double[(n + 31) // 32, 32](values)
    assert (values.copy_to_host() == 2 * host).all()
