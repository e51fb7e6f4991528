"""Numba's kernels. A function has one compiled overload for each list of argument types."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy
from cuda.core import Stream
from cuda.core.utils import StridedMemoryView
from numba import cuda
from numba.cuda.args import ArgHint

from autotune_cuda._arrays import address_of, detached, types_by_address
from autotune_cuda._call import Call, Shape, handle_of, is_recording_graph
from autotune_cuda._errors import BadInput, Refusal, Unavailable
from autotune_cuda._winners import Winners

NO_WAIT = -1  # It is the stream for which a DLPack exporter waits for nothing.


class OtherOverload(Exception):
    """It stops a launch once Numba has chosen the overload, which is its argument."""


def launcher_of(expected: Any, configured: Any) -> Any:
    """Returns a copy of `kernel[grid, block]` that raises OtherOverload unless it would launch `expected`."""

    def check(overload: Any, _configured: Any) -> None:
        if overload is not expected:
            raise OtherOverload(overload)

    if not hasattr(configured, "pre_launch_callbacks"):
        raise Unavailable("this Numba is too old to tune with; run `pip install --upgrade numba-cuda`")
    # Numba caches `configured`, so the callback must not go on that.
    own = type(configured)(
        configured.dispatcher,
        configured.griddim,
        configured.blockdim,
        configured.stream,
        configured.sharedmem,
    )
    own.pre_launch_callbacks.append(check)
    return own


def overload_for(kernel: Any, shape: Shape, args: Sequence[Any]) -> Any:
    """Compiles the overload if that is needed, and launches nothing."""
    try:
        launcher_of(None, kernel[shape.grid, shape.block, 0, shape.shared_bytes])(*args)
    except OtherOverload as stop:
        return stop.args[0]
    raise AssertionError("Numba launched the kernel without calling back")


def on_device(value: Any) -> Any:
    """Returns a form of the argument that Numba launches with no copy and no wait, which a graph forbids."""
    if isinstance(value, ArgHint):
        return on_device(value.value)
    if isinstance(value, tuple):
        return tuple(map(on_device, value))
    if isinstance(value, numpy.ndarray | numpy.void):
        return cuda.to_device(value)
    if hasattr(value, "__cuda_array_interface__"):
        return cuda.as_cuda_array(value, sync=False)
    return value if address_of(value) is None else StridedMemoryView.from_dlpack(value, NO_WAIT)


def stream_of(stream: Any) -> Any:
    return stream


def call_of(kernel: Any, shape: Shape, args: Sequence[Any], stream: Any, cooperative: bool = False) -> Call:
    cuda.current_context()
    args = [detached(arg) for arg in args]
    overload = overload_for(kernel, shape, args)
    if cooperative and not overload.cooperative:
        raise BadInput("a Numba kernel is cooperative only if it synchronises its grid")
    code = [overload.library.get_cubin().code]
    # PTX that calls into another file does not show all that the kernel does.
    if ".extern .func" not in (ptx := overload.inspect_asm(None)):
        code.append(ptx.encode())

    def prepare() -> tuple[dict[int, str], Callable[[int], None]]:
        if overload.launch_config_sensitive:
            raise Refusal(f"Numba compiles {kernel.__name__} anew for each launch, so no other can be tried")
        # An extension gives its own meaning to an argument.
        values = args if overload.extensions else on_device(tuple(args))
        return types_by_address([*args, *values]), lambda handle: overload.launch(
            values, shape.grid, shape.block, Stream.from_handle(handle), shape.shared_bytes
        )

    global_arrays = list(filter(None, map(address_of, overload.library.referenced_objects.values())))
    return Call(overload.entry_name, code, shape, handle_of(stream), prepare, global_arrays)


class TunedKernel:
    """It is launched as a Numba kernel is. A winner serves only the overload that it was proved for."""

    def __init__(self, kernel: Any, winners: Winners) -> None:
        self._kernel = kernel
        self._winners = winners

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_kernel"), name)  # A copy asks before it has a kernel.

    def __getitem__(self, configuration: tuple[Any, ...]) -> Callable[..., None]:
        return functools.partial(self._launch, configuration)

    def _launch(self, configuration: tuple[Any, ...], *args: Any) -> None:
        key = configuration, self._winners.current_device()
        if (launch := self._winners.launches.get(key)) is not None:
            try:
                return launch(*args)  # type: ignore[no-any-return]
            except OtherOverload as stop:
                launch = self._winners.launches.get((key, stop.args[0]))
        launch = launch or self._configure(key, configuration, args)
        launch(*args)

    def _configure(self, key: Any, configuration: tuple[Any, ...], args: Sequence[Any]) -> Any:
        own = self._kernel[configuration]
        if min((*own.griddim, *own.blockdim)) <= 0 or is_recording_graph(own.stream):
            return own
        shape = own.griddim, own.blockdim, own.sharedmem
        best = self._winners.tuned_shape(lambda: call_of(self._kernel, Shape.of(*shape), args, own.stream))
        if best is None:
            self._winners.remember(key, own)
            return own
        overload = overload_for(self._kernel, Shape.of(*shape), args)
        launch = launcher_of(overload, self._kernel[(best.grid, best.block, *configuration[2:])])
        self._winners.remember(key, launch)
        self._winners.remember((key, overload), launch)
        return launch


wrap = TunedKernel
