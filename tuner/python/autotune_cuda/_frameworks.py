"""Picks the module that knows a kernel's framework. A framework is imported only if the kernel is its own."""

import importlib
from collections.abc import Sequence
from typing import Any, Protocol, cast

from autotune_cuda._call import Call, Shape
from autotune_cuda._errors import BadInput
from autotune_cuda._winners import Winners

MODULES = {
    ("cupy", "RawKernel"): "_cupy",
    ("numba", "CUDADispatcher"): "_numba",
    ("cuda", "Kernel"): "_cuda_core",
}


class Framework(Protocol):
    def stream_of(self, stream: Any) -> Any:
        """Returns the stream that a launch with this argument goes into."""

    def call_of(self, kernel: Any, shape: Shape, args: Sequence[Any], stream: Any, cooperative: bool) -> Call:
        """Compiles the kernel if that is needed, and launches nothing."""

    def wrap(self, kernel: Any, winners: Winners) -> Any:
        """Returns something that is launched as the kernel is."""


def framework_of(kernel: Any) -> Framework:
    for kind in type(kernel).__mro__:
        if module := MODULES.get((kind.__module__.partition(".")[0], kind.__name__)):
            return cast(Framework, importlib.import_module(f"autotune_cuda.{module}"))
    raise BadInput(
        f"a {type(kernel).__name__} cannot be tuned; pass a CuPy RawKernel, a Numba kernel or a cuda.core "
        "Kernel, or launch it inside `with autotune.capture(folder):`"
    )
