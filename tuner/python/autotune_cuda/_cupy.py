"""CuPy's RawKernel."""

import ctypes
import functools
import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import cupy
import numpy
from cupy.cuda import compiler

from autotune_cuda._arrays import address_of, types_by_address
from autotune_cuda._call import Call, Shape, handle_of, is_in_graph
from autotune_cuda._errors import BadInput
from autotune_cuda._library import Bytes, check, library
from autotune_cuda._winners import Winners

compiling = threading.Lock()


@functools.lru_cache(maxsize=64)
def code_of(kernel: Any, _device: int) -> list[bytes]:
    """CuPy keeps neither the cubin nor the PTX, so this has it build the kernel again and watches.

    The first build comes from CuPy's cache, as the kernel's own did. The second runs NVRTC, for the PTX. That
    counts only if it leads to the same code, since the cache overlooks an edited header.
    """
    settings = kernel.__getstate__()
    if settings["file_path"]:
        return [Path(settings["file_path"]).read_bytes()]
    compiled: dict[int, tuple[bytes, bytes]] = {}  # It has a cubin and its PTX for each thread.

    # Both classes do all that their bases do, so another thread may compile meanwhile.
    class Module(compiler.function.Module):  # type: ignore[misc]
        def load(self, image: bytes) -> None:
            self.image = image
            super().load(image)

    class Program(compiler._NVRTCProgram):  # type: ignore[misc]
        def compile(self, *arguments: Any, **keywords: Any) -> Any:
            image, names = super().compile(*arguments, **keywords)
            if self.method == "cubin":
                compiled[threading.get_ident()] = image, compiler.nvrtc.getPTX(self.ptr)
            return image, names

    names = ("backend", "translate_cucomplex", "enable_cooperative_groups", "name_expressions")
    build = functools.partial(
        cupy._core.core.compile_with_cache,
        settings["code"],
        settings["options"],
        prepend_cupy_headers=False,
        jitify=bool(settings["jitify"]),
        **{name: settings[name] for name in names},
    )
    with (
        compiling,
        patch.object(compiler.function, "Module", Module),
        patch.object(compiler, "_NVRTCProgram", Program),
    ):
        image = build().image + b"\0"  # CuPy cuts off a cubin's last byte, which is zero.
        if threading.get_ident() not in compiled and settings["backend"] == "nvrtc":
            with patch.dict(os.environ, CUPY_CACHE_IN_MEMORY="1"):
                build()
    cubin, ptx = compiled.get(threading.get_ident(), (b"", b""))
    return [image, ptx] if cubin and is_same_code(image, cubin, kernel.name) else [image]


def is_same_code(first: bytes, second: bytes, symbol: str) -> bool:
    answer = ctypes.c_bool()
    cubins = map(Bytes.of, (first, second))
    check(library().autotune_python_is_same_code(*cubins, symbol.encode(), ctypes.byref(answer)))
    return answer.value


def stream_or_current(stream: Any) -> Any:
    return cupy.cuda.get_current_stream() if stream is None else stream


def call_of(kernel: Any, shape: Shape, args: Sequence[Any], stream: Any, cooperative: bool = False) -> Call:
    if cooperative and not kernel.enable_cooperative_groups:
        raise BadInput("a RawKernel is cooperative only if it was made with enable_cooperative_groups=True")
    device = cupy.cuda.Device()
    device.use()
    kernel.compile()

    def prepare() -> tuple[dict[int, str], Callable[[int], None]]:
        # CuPy takes only its own arrays, but any pointer will do as an integer.
        values = tuple(arg if (address := address_of(arg)) is None else numpy.uintp(address) for arg in args)
        return types_by_address(args), lambda handle: kernel(
            shape.grid, shape.block, values, shared_mem=shape.shared_bytes, stream=SimpleNamespace(ptr=handle)
        )

    return Call(kernel.name, code_of(kernel, device.id), shape, handle_of(stream_or_current(stream)), prepare)


def wrap(kernel: Any, winners: Winners) -> Callable[..., None]:
    known, current_device = winners.known, winners.current_device

    def launch(
        grid: Any, block: Any, args: Sequence[Any], *, shared_mem: int = 0, stream: Any = None
    ) -> None:
        key = grid, block, shared_mem, current_device()
        best = known.get(key)
        if best is None and min((*grid, *block)) > 0 and not is_in_graph(stream_or_current(stream)):
            best = winners.find(call_of(kernel, Shape.of(grid, block, shared_mem), args, stream))
            winners.remember(key, best)
        if best is not None:
            grid, block, _ = best
        kernel(grid, block, args, shared_mem=shared_mem, stream=stream)

    return launch
