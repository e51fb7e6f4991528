"""cuda.core's Kernel."""

import contextlib
import gc
import operator
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from cuda.bindings import driver
from cuda.core import Device, LaunchConfig, ObjectCode, Stream, launch

from autotune_cuda._arrays import address_of, types_by_address
from autotune_cuda._call import Call, Shape, handle_of, is_recording_graph
from autotune_cuda._errors import BadInput
from autotune_cuda._library import ask
from autotune_cuda._loaded_cubin import loaded_code
from autotune_cuda._lookup import PathLike
from autotune_cuda._winners import Winners

SHAPE_KEYS = ("grid", "block", "shmem_size")
OTHER_KEYS = [name for name in dir(LaunchConfig) if not name.startswith("_") and name not in SHAPE_KEYS]


class Origin(NamedTuple):
    """A Kernel does not lead to its ObjectCode, so every ObjectCode in the process is searched."""

    code: bytes | None  # The kernel was made from these bytes.
    paths: list[PathLike]  # If it was not, it may have been loaded from one of these.


origin_of_kernel: WeakKeyDictionary[Any, Origin] = WeakKeyDictionary()


def origin_of(kernel: Any) -> Origin:
    if kernel not in origin_of_kernel:
        origin_of_kernel[kernel] = find_origin(kernel)
    return origin_of_kernel[kernel]


def find_origin(kernel: Any) -> Origin:
    _, library = driver.cuKernelGetLibrary(kernel.handle)
    paths: list[PathLike] = []
    for candidate in gc.get_objects():
        if type(candidate) is not ObjectCode or candidate.code_type not in ("cubin", "ptx", "fatbin"):
            continue
        # Asking for the handle loads the code. A file must not be loaded early, as it may yet be rebuilt.
        if isinstance(candidate.code, str | os.PathLike):
            paths.append(candidate.code)
            continue
        with contextlib.suppress(Exception):  # The code may be for another GPU.
            if int(candidate.handle) == int(library):
                return Origin(bytes(candidate.code), [])
    return Origin(None, paths)


def code_of(kernel: Any, symbol: str) -> bytes:
    origin = origin_of(kernel)
    if origin.code is not None:
        return origin.code
    status, function = driver.cuKernelGetFunction(kernel.handle)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise BadInput(f"{symbol} cannot be loaded on the current GPU ({status.name}); compile it for that")
    fix = 'use compile("ptx"), keep its ObjectCode in a variable, and change no file of it'
    return loaded_code(int(function), origin.paths, symbol, fix)


def stream_of(stream: Any) -> Any:
    """A GraphBuilder stands for the stream that it captures."""
    return getattr(stream, "stream", stream)


def call_of(kernel: Any, shape: Shape, args: Sequence[Any], stream: Any, cooperative: bool = False) -> Call:
    if not ask("has_context"):
        Device().set_current()
    symbol = driver.cuKernelGetName(kernel.handle)[1].decode()
    code = code_of(kernel, symbol)

    def prepare() -> tuple[dict[int, str], Callable[[int], None]]:
        values = [arg if (address := address_of(arg)) is None else address for arg in args]
        config = LaunchConfig(**dict(zip(SHAPE_KEYS, shape, strict=True)), is_cooperative=cooperative)
        return types_by_address(args), lambda handle: launch(
            Stream.from_handle(handle), config, kernel, *values
        )

    return Call(symbol, [code], shape, handle_of(stream), prepare)


def wrap(kernel: Any, winners: Winners) -> Callable[..., None]:
    origin_of(kernel)  # The ObjectCode may be gone by the first launch.
    launches, current_device = winners.launches, winners.current_device
    other_settings = operator.attrgetter(*OTHER_KEYS)
    default_settings = other_settings(LaunchConfig(grid=1, block=1))

    def launch_tuned(stream: Any, config: Any, *args: Any) -> None:
        # A cluster or a dependent launch ties blocks together in ways that the proof does not cover.
        if other_settings(config) == default_settings:
            key = config.grid, config.block, config.shmem_size, current_device()
            best = launches.get(key)
            if best is None and not is_recording_graph(stream_of(stream)):
                shape = winners.tuned_shape(lambda: call_of(kernel, Shape.of(*key[:3]), args, stream))
                best = LaunchConfig(**dict(zip(SHAPE_KEYS, shape or key[:3], strict=True)))
                winners.remember(key, best)
            config = best or config
        launch(stream, config, kernel, *args)

    return launch_tuned
