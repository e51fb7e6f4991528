"""The code of a kernel that came from files. They may have changed since, so the driver is asked."""

import contextlib
import ctypes
from pathlib import Path

from autotune_cuda._library import Bytes, check, library
from autotune_cuda._lookup import PathLike


def running_code(function: int, path: PathLike | None = None) -> bytes:
    """Returns the file at `path` if it is what the CUfunction runs, and otherwise the function's cubin."""
    contents = b""
    if path is not None:
        with contextlib.suppress(OSError):
            contents = Path(path).read_bytes()
    code = Bytes()
    check(
        library().autotune_python_running_code(
            ctypes.c_void_p(function), Bytes.of(contents), ctypes.byref(code)
        )
    )
    return ctypes.string_at(code.data, code.size)
