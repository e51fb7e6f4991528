"""Gets the code of a CuPy RawKernel. CuPy keeps neither its cubin nor its PTX, so it has to build again."""

import functools
import re
import threading
from typing import Any, NamedTuple
from unittest.mock import patch

import cupy
from cupy.cuda import compiler

from autotune_cuda._library import Bytes, ask
from autotune_cuda._loaded_cubin import loaded_code, loaded_cubin, loads_as_cubin, warn_of_lost_proof

Settings = dict[str, Any]  # It has the arguments that a RawKernel was made with.

HEADER_OPTIONS = ("-I", "-include", "-isystem", "--include", "--pre-include", "--system-include")
# It matches every include but one in angle brackets that starts with a name, such as <cuda_fp16.h>.
OWN_INCLUDE = re.compile(r"#\s*include(?!\s*<\w)")

patching = threading.Lock()  # A thread holds it while it calls build_again.


class Build(NamedTuple):
    image: bytes  # CuPy loaded this. It is a cubin, or PTX if NVRTC does not know the GPU.
    ptx: bytes  # It is empty unless NVRTC ran and made a cubin.


@functools.lru_cache(maxsize=64)
def code_of(kernel: Any, function: Any) -> list[bytes]:
    """`function` is what the kernel launches now. CuPy makes a new one for each device and each reload."""
    settings = kernel.__getstate__()
    if path := settings["file_path"]:
        cause_and_fix = f"{path} is missing, or differs from the loaded code; load it again"
        return [loaded_code(function.ptr, [path], kernel.name, cause_and_fix)]
    # CuPy's cache has the image that the kernel got, but it overlooks an edited header.
    has_headers = may_have_own_headers(settings)
    with patching:
        image = loaded_cubin(function.ptr) if has_headers else build_again(settings, uses_cache=True).image
        if settings["backend"] != "nvrtc" or not image.startswith(b"\x7fELF"):
            return [image]
        if code := code_with_ptx(image, settings):
            return code
    warn_of_lost_proof(
        kernel.name, "its source now gives other code; after editing a header, clear CuPy's cache and restart"
    )
    return [image]


def may_have_own_headers(settings: Settings) -> bool:
    """The options or the source may name them. nvcc and Jitify also take folders from the environment."""
    return (
        any(option.lstrip().startswith(HEADER_OPTIONS) for option in settings["options"])
        or OWN_INCLUDE.search(settings["code"]) is not None
        or settings["backend"] != "nvrtc"
        or bool(settings["jitify"])
    )


def code_with_ptx(cubin: bytes, settings: Settings) -> list[bytes]:
    """Runs NVRTC for the PTX. It returns nothing if that no longer leads to the cubin's code."""
    try:
        fresh = build_again(settings, uses_cache=False)
    except (compiler.CompileException, compiler.JitifyException, cupy.cuda.driver.CUDADriverError):
        return []  # A header is gone, or half edited.
    if not fresh.ptx:
        return [fresh.image] if loads_as_cubin(fresh.image, cubin) else []
    return [cubin, fresh.ptx] if ask("is_same_code", Bytes.of(cubin), Bytes.of(fresh.image)) else []


def build_again(settings: Settings, *, uses_cache: bool) -> Build:
    """Watches CuPy build the source. The patches change nothing for other threads that compile meanwhile."""
    own = threading.local()
    own.bypasses_cache = not uses_cache and not compiler._get_bool_env_variable("CUPY_CACHE_IN_MEMORY", False)
    own.ptx = b""
    read_flag, hash_of = compiler._get_bool_env_variable, compiler._hash_hexdigest

    def bypasses_cache() -> bool:
        return getattr(own, "bypasses_cache", False)

    def read_forced_flag(name: str, default: bool) -> bool:
        return (name == "CUPY_CACHE_IN_MEMORY" and bypasses_cache()) or bool(read_flag(name, default))

    def note_cache_key(text: bytes) -> Any:
        own.cache_key = hash_of(text)
        return own.cache_key

    class Module(compiler.function.Module):  # type: ignore[misc]
        def load(self, image: bytes) -> None:
            self.image = image + b"\0"  # CuPy cuts off a cubin's last byte, which is zero.
            super().load(image)

    class Program(compiler._NVRTCProgram):  # type: ignore[misc]
        def __init__(self, source: str, name: str = "default_program", *others: Any, **keywords: Any) -> None:
            # The file's name is part of each internal symbol, and CuPy leaves it out when it has no cache.
            if not name and bypasses_cache():
                name = f"/cupy/{own.cache_key}.cubin.cu"
            super().__init__(source, name, *others, **keywords)

        def compile(self, *arguments: Any, **keywords: Any) -> Any:
            image, names = super().compile(*arguments, **keywords)
            if self.method == "cubin":
                own.ptx = compiler.nvrtc.getPTX(self.ptr)
            return image, names

    names = ("backend", "translate_cucomplex", "enable_cooperative_groups", "name_expressions")
    with (
        patch.object(compiler.function, "Module", Module),
        patch.multiple(
            compiler,
            _NVRTCProgram=Program,
            _get_bool_env_variable=read_forced_flag,
            _hash_hexdigest=note_cache_key,
        ),
    ):
        module = cupy._core.core.compile_with_cache(
            settings["code"],
            settings["options"],
            prepend_cupy_headers=False,
            jitify=bool(settings["jitify"]),
            **{name: settings[name] for name in names},
        )
    return Build(module.image, own.ptx)
