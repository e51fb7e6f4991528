"""Finds the fastest correct launch of a CUDA kernel, and looks it up.

import autotune_cuda as autotune

best = autotune.tune(kernel, grid, block, args)
kernel(best.grid, best.block, args)
"""

from autotune_cuda._capture import capture
from autotune_cuda._errors import BadInput, Error, Refusal, Unavailable
from autotune_cuda._lookup import Config, Lookup, find
from autotune_cuda._program import prefix
from autotune_cuda._result import Result
from autotune_cuda._tune import tune, tuned

__all__ = [
    "BadInput",
    "Config",
    "Error",
    "Lookup",
    "Refusal",
    "Result",
    "Unavailable",
    "capture",
    "find",
    "prefix",
    "tune",
    "tuned",
]
