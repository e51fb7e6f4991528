"""One launch of a CuPy, Numba or cuda.core kernel, in a form that does not depend on the framework."""

import ctypes
import math
import operator
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, SupportsIndex

from autotune_cuda._errors import BadInput
from autotune_cuda._library import Array, Bytes, ask, check, library
from autotune_cuda._lookup import Dims

Sides = SupportsIndex | Sequence[SupportsIndex]


def dims_of(sides: Sides, name: str) -> Dims:
    try:
        values = [operator.index(side) for side in (sides if isinstance(sides, Iterable) else [sides])]
    except TypeError:
        values = []
    if not 1 <= len(values) <= 3 or not all(0 < value < 2**31 for value in values):
        raise BadInput(f"the {name} is {sides!r}; give one to three positive integers")
    x, y, z, *_ = *values, 1, 1
    return x, y, z


class Shape(NamedTuple):
    """It holds what C++ writes between `<<<` and `>>>`."""

    grid: Dims
    block: Dims
    shared_bytes: int

    @classmethod
    def of(cls, grid: Sides, block: Sides, shared_bytes: SupportsIndex) -> "Shape":
        shape = cls(dims_of(grid, "grid"), dims_of(block, "block"), operator.index(shared_bytes))
        if math.prod(shape.block) > 1024 or shape.block[2] > 64:
            raise BadInput(f"the block is {block!r}; CUDA allows 1024 threads, and 64 along z")
        if max(shape.grid[1:]) > 65535:
            raise BadInput(f"the grid is {grid!r}; CUDA allows 65535 blocks along y and z")
        if not 0 <= shape.shared_bytes < 2**31:
            raise BadInput(f"shared_bytes is {shared_bytes!r}; give the launch's dynamic shared memory")
        return shape


def handle_of(stream: Any) -> int:
    """Returns the driver's handle of any framework's stream. None stands for the default stream."""
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    # These are CuPy's and PyTorch's names, in their versions that lack the protocol.
    handle = getattr(stream, "ptr", getattr(stream, "cuda_stream", stream or 0))
    if not isinstance(handle, int):
        raise BadInput(f"{stream!r} is not a CUDA stream")
    return handle


def is_recording_graph(stream: Any) -> bool:
    """Says whether a CUDA graph is being captured that tuning a launch in this stream would break."""
    return ask("is_recording_graph", ctypes.c_void_p(handle_of(stream)))


@dataclass(frozen=True)
class Call:
    """The framework has compiled and loaded the kernel, and its context is current."""

    symbol: str
    code: Sequence[bytes]  # It is the kernel's cubin, PTX or fat binary. A cubin may be followed by its PTX.
    shape: Shape
    stream: int
    # This readies the arguments. It returns their types by address, and a function that launches in a stream.
    prepare: Callable[[], tuple[dict[int, str], Callable[[int], None]]]
    addresses_in_code: Sequence[int] = ()

    def capture(self, folder: str) -> None:
        """Copies the launch and all the memory that it reaches into `folder`. The kernel does not run."""
        types, launch = self.prepare()
        failures: list[BaseException] = []

        def record(stream: int) -> None:
            try:
                launch(stream)
            except BaseException as failure:  # ctypes would only print it.
                failures.append(failure)

        code = (Bytes * len(self.code))(*map(Bytes.of, self.code))
        described = [Array(address, name.encode(), False) for address, name in types.items()]
        described += [Array(address, b"", True) for address in self.addresses_in_code]
        arrays = (Array * len(described))(*described)
        status = library().autotune_python_capture(
            ctypes.CFUNCTYPE(None, ctypes.c_void_p)(record),
            ctypes.c_void_p(self.stream),
            code,
            len(code),
            arrays,
            len(arrays),
            os.fsencode(folder),
        )
        if failures:
            raise failures[0]
        check(status)
