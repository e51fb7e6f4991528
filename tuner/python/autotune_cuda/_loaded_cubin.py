"""Asks the driver for a kernel's code, where the framework has only a path, or nothing."""

import contextlib
import ctypes
import functools
from collections.abc import Iterable
from pathlib import Path

from autotune_cuda._errors import warn
from autotune_cuda._library import Bytes, ask, check, library
from autotune_cuda._lookup import PathLike


def loaded_cubin(function: int) -> bytes:
    """Returns the cubin that the driver has for a CUfunction."""
    cubin = Bytes()
    check(library().autotune_python_loaded_cubin(ctypes.c_void_p(function), ctypes.byref(cubin)))
    return ctypes.string_at(cubin.data, cubin.size)


@functools.lru_cache(maxsize=16)
def loads_as_cubin(image: bytes, cubin: bytes) -> bool:
    return ask("loads_as_cubin", Bytes.of(image), Bytes.of(cubin))


def loaded_code(function: int, paths: Iterable[PathLike], symbol: str, cause_and_fix: str) -> bytes:
    """Returns the contents of the first file that gives the function's cubin. A file may also hold PTX.

    If none of the files does, it warns and returns the cubin, with which nothing can be proved.
    """
    cubin = loaded_cubin(function)
    for path in map(Path, paths):
        with contextlib.suppress(OSError):
            if path.is_file() and loads_as_cubin(contents := path.read_bytes(), cubin):
                return contents
    warn_of_lost_proof(symbol, cause_and_fix)
    return cubin


@functools.cache
def warn_of_lost_proof(symbol: str, cause_and_fix: str) -> None:
    """It gives each warning once, since a wrapper asks for the code at every new shape."""
    warn(f"{symbol} is tuned as it was loaded, but no block can be proved without its PTX: {cause_and_fix}")
