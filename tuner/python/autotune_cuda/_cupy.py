"""CuPy's RawKernel."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import cupy
import numpy

from autotune_cuda._arrays import address_of, types_by_address
from autotune_cuda._call import Call, Shape, handle_of, is_recording_graph
from autotune_cuda._cupy_code import code_of
from autotune_cuda._errors import BadInput
from autotune_cuda._library import ask
from autotune_cuda._winners import Winners


def stream_of(stream: Any) -> Any:
    return cupy.cuda.get_current_stream() if stream is None else stream


def as_argument(value: Any) -> Any:
    """CuPy passes its own array with its shape, and refuses another library's. That goes as a pointer."""
    address = None if isinstance(value, cupy.ndarray) else address_of(value)
    return value if address is None else numpy.uintp(address)


def call_of(kernel: Any, shape: Shape, args: Sequence[Any], stream: Any, cooperative: bool = False) -> Call:
    if cooperative and not kernel.enable_cooperative_groups:
        raise BadInput("a RawKernel is cooperative only if it was made with enable_cooperative_groups=True")
    if not ask("has_context"):
        cupy.cuda.Device().use()
    # kernel.compile() could load the module afresh, which would reset its variables.
    code = code_of(kernel, kernel.kernel)

    def prepare() -> tuple[dict[int, str], Callable[[int], None]]:
        values = tuple(map(as_argument, args))
        return types_by_address(args), lambda handle: kernel(
            shape.grid, shape.block, values, shared_mem=shape.shared_bytes, stream=SimpleNamespace(ptr=handle)
        )

    return Call(kernel.name, code, shape, handle_of(stream), prepare)


def wrap(kernel: Any, winners: Winners) -> Any:
    # CuPy would cut short a cooperative grid that no longer fits the GPU.
    if kernel.enable_cooperative_groups:
        return kernel
    launches = winners.launches

    def launch(
        grid: Any, block: Any, args: Sequence[Any], *, shared_mem: int = 0, stream: Any = None
    ) -> None:
        key = grid, block, shared_mem, kernel.kernel  # Another device or a reload gives another function.
        best = launches.get(key)
        if best is None and min((*grid, *block)) > 0 and not is_recording_graph(stream_of(stream)):
            best = winners.tuned_shape(lambda: call_of(kernel, Shape.of(*key[:3]), args, stream_of(stream)))
            winners.remember(key, best or key[:3])
        if best is not None:
            grid, block, _ = best
        kernel(grid, block, args, shared_mem=shared_mem, stream=stream)

    return launch
