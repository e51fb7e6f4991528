"""Both tools inside a running Python with warm caches, and what a wrapped kernel adds to a launch."""

import json
import time
import timeit
from statistics import median

import autotune_cuda
import cupy

from .problems import PROBLEMS
from .sections import ADDS, Section, table
from .tools import Tools

CALLS = 7
LAUNCHES = 200  # They fit the driver's queue, so the host never waits for the GPU.
SCALE = """extern "C" __global__ void scale(float* y) { y[blockIdx.x * blockDim.x + threadIdx.x] *= 0.5f; }"""


def seconds_to_tune(tools: Tools, name: str) -> float:
    problem = PROBLEMS[name]
    settings = {"name": f"benchmark_{problem.kernel}", **problem.overrides}
    flags = ["--fresh", *(f"--set={key}={json.dumps(value)}" for key, value in settings.items())]
    start = time.perf_counter()
    autotune_cuda.tune(problem.spec_path, sizes=problem.size, profiles=tools.new_folder(), flags=flags)
    return time.perf_counter() - start


def wrapper_cost_us(tools: Tools) -> float:
    kernel = cupy.RawKernel(SCALE, "scale")
    fast = autotune_cuda.tuned(kernel, profiles=tools.new_folder())
    launch = (2**15,), (32,), (cupy.ones(2**20, "float32"),)
    fast(*launch)
    plain, wrapped = (
        median(timeit.repeat(call, cupy.cuda.Device().synchronize, number=LAUNCHES, repeat=101))
        for call in (lambda: kernel(*launch), lambda: fast(*launch))
    )
    return 1e6 * (wrapped - plain) / LAUNCHES


def in_python(tools: Tools) -> Section:
    """Each tool's first call warms it up, and is left out."""
    seconds, rows = {}, []
    for name in ADDS:
        peer = median(
            run["seconds"] for run in tools.peer(name, tools.new_folder(), macros=False, runs=CALLS)[1:]
        )
        ours = median([seconds_to_tune(tools, name) for _ in range(CALLS)][1:])
        seconds[name] = {"autotune": ours, "kernel_tuner": peer}
        rows.append([name, f"{ours:.3f} s", f"{peer:.3f} s", f"{peer / ours:.1f}"])
    cost_us = wrapper_cost_us(tools)
    text = table(["Problem", "autotune", "Kernel Tuner, `defines={}`", "Over autotune's"], rows)
    return {
        "seconds": seconds,
        "wrapper_us": cost_us,
    }, f"{text}\n\nA wrapped launch costs {cost_us:.2f} us more."
