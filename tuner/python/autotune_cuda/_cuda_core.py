"""cuda.core's Kernel."""

import functools
import gc
import operator
import os
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from cuda.bindings import driver
from cuda.core import Device, LaunchConfig, ObjectCode, Stream, launch

from autotune_cuda._arrays import address_of, types_by_address
from autotune_cuda._call import Call, Shape, handle_of, is_recording_graph
from autotune_cuda._errors import BadInput
from autotune_cuda._library import ask, library
from autotune_cuda._lookup import PathLike
from autotune_cuda._running_code import running_code
from autotune_cuda._winners import Winners

SHAPE_KEYS = ("grid", "block", "shmem_size")
OTHER_KEYS = [name for name in dir(LaunchConfig) if not name.startswith("_") and name not in SHAPE_KEYS]


origin_of_kernel: WeakKeyDictionary[Any, bytes | PathLike | None] = WeakKeyDictionary()


def origin_of(kernel: Any) -> bytes | PathLike | None:
    """Returns the code or the path that the kernel was made from, or None if its ObjectCode is gone."""
    if kernel not in origin_of_kernel:
        origin_of_kernel[kernel] = find_origin(kernel)
    return origin_of_kernel[kernel]


def find_origin(kernel: Any) -> bytes | PathLike | None:
    """A Kernel does not lead to its ObjectCode, so this looks for the one that has its library."""
    _, own_library = driver.cuKernelGetLibrary(kernel.handle)
    for candidate in gc.get_objects():
        if type(candidate) is not ObjectCode or candidate.code_type not in ("cubin", "ptx", "fatbin"):
            continue
        try:
            if int(candidate.handle) != int(own_library):
                continue
        except Exception:  # Asking for the handle loads the code, which may be for another GPU.
            continue
        code = candidate.code
        return code if isinstance(code, str | os.PathLike) else bytes(code)
    return None


@functools.lru_cache(maxsize=64)
def code_of(kernel: Any, _device: int) -> bytes:
    origin = origin_of(kernel)
    if isinstance(origin, bytes):
        return origin
    status, function = driver.cuKernelGetFunction(kernel.handle)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise BadInput(f"the kernel cannot be loaded on the current GPU ({status.name}); compile it for that")
    return running_code(int(function), origin)


def stream_of(stream: Any) -> Any:
    """A GraphBuilder stands for the stream that it captures."""
    return getattr(stream, "stream", stream)


def call_of(kernel: Any, shape: Shape, args: Sequence[Any], stream: Any, cooperative: bool = False) -> Call:
    if not ask("has_context"):
        Device().set_current()
    _, symbol = driver.cuKernelGetName(kernel.handle)
    code = code_of(kernel, library().autotune_python_current_device())

    def prepare() -> tuple[dict[int, str], Callable[[int], None]]:
        values = [arg if (address := address_of(arg)) is None else address for arg in args]
        config = LaunchConfig(**dict(zip(SHAPE_KEYS, shape, strict=True)), is_cooperative=cooperative)
        return types_by_address(args), lambda handle: launch(
            Stream.from_handle(handle), config, kernel, *values
        )

    return Call(symbol.decode(), [code], shape, handle_of(stream), prepare)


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
