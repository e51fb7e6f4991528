"""CuPy's RawKernel."""

import contextlib
import functools
import re
import threading
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import cupy
import numpy
from cupy.cuda import compiler

from autotune_cuda._arrays import address_of, types_by_address
from autotune_cuda._call import Call, Shape, handle_of, is_recording_graph
from autotune_cuda._errors import BadInput
from autotune_cuda._library import Bytes, ask
from autotune_cuda._loaded_cubin import file_that_loads_as, loaded_cubin, warn_of_lost_proof
from autotune_cuda._winners import Winners

HEADER_OPTIONS = ("-I", "-include", "-isystem", "--include", "--pre-include", "--system-include")

compiling = threading.Lock()


@functools.lru_cache(maxsize=64)
def code_of(kernel: Any, function: Any) -> list[bytes]:
    """`function` is what the kernel launches now. CuPy makes a new one for each device and each reload."""
    settings = kernel.__getstate__()
    if not (path := settings["file_path"]):
        return code_from_source(kernel.name, function, settings)
    cubin = loaded_cubin(function.ptr)
    if (contents := file_that_loads_as(cubin, [path])) is None:
        warn_of_lost_proof(kernel.name, f"{path} is no longer that code; restart Python to load it again")
    return [contents or cubin]


def code_from_source(symbol: str, function: Any, settings: dict[str, Any]) -> list[bytes]:
    """CuPy keeps neither a kernel's cubin nor its PTX, so this has it build the kernel again.

    An ordinary build takes from CuPy's cache the cubin that the kernel got. That cache overlooks an edited
    header, so the driver is asked instead if the kernel may have any. A build that bypasses the cache runs
    NVRTC, which gives the PTX. That is used only if it leads to the same code.
    """
    ptx_of_thread: dict[int, bytes] = {}

    # Both classes do all that their bases do, so another thread may compile meanwhile.
    class Module(compiler.function.Module):  # type: ignore[misc]
        def load(self, image: bytes) -> None:
            self.image = image + b"\0"  # CuPy cuts off a cubin's last byte, which is zero.
            super().load(image)

    class Program(compiler._NVRTCProgram):  # type: ignore[misc]
        def compile(self, *arguments: Any, **keywords: Any) -> Any:
            image, names = super().compile(*arguments, **keywords)
            if self.method == "cubin":
                ptx_of_thread[threading.get_ident()] = compiler.nvrtc.getPTX(self.ptr)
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
        image = loaded_cubin(function.ptr) if may_have_own_headers(settings) else build().image
        rebuilt = image  # If the cache lacked the kernel, that build gave the PTX already.
        if threading.get_ident() not in ptx_of_thread and settings["backend"] == "nvrtc":
            read_flag = compiler._get_bool_env_variable
            with (
                # A header may be gone, or half edited.
                contextlib.suppress(compiler.CompileException, compiler.JitifyException),
                patch.object(
                    compiler,
                    "_get_bool_env_variable",
                    lambda name, default: name == "CUPY_CACHE_IN_MEMORY" or read_flag(name, default),
                ),
            ):
                rebuilt = build().image
    ptx = ptx_of_thread.get(threading.get_ident())
    if ptx and ask("is_same_code", Bytes.of(image), Bytes.of(rebuilt)):
        return [image, ptx]
    if settings["backend"] == "nvrtc" and may_have_own_headers(settings):
        warn_of_lost_proof(
            symbol,
            "its source now compiles to other code; after editing a header, clear CuPy's cache and restart",
        )
    return [image]


def may_have_own_headers(settings: dict[str, Any]) -> bool:
    """nvcc and Jitify also look for headers in folders that the environment names."""
    return (
        settings["backend"] != "nvrtc"
        or bool(settings["jitify"])
        or any(option.lstrip().startswith(HEADER_OPTIONS) for option in settings["options"])
        or re.search(r"#\s*include(?!\s*<\w)", settings["code"]) is not None
    )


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
