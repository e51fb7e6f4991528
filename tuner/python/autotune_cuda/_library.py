"""The C++ code that runs inside this process. python/bindings.cpp defines its functions and types."""

import ctypes
import functools
import os

from autotune_cuda._errors import error_of
from autotune_cuda._program import prefix


class Bytes(ctypes.Structure):
    _fields_ = (("data", ctypes.POINTER(ctypes.c_char)), ("size", ctypes.c_size_t))

    @classmethod
    def of(cls, data: bytes) -> "Bytes":
        return cls(ctypes.cast(ctypes.c_char_p(data), ctypes.POINTER(ctypes.c_char)), len(data))


class Array(ctypes.Structure):
    _fields_ = (("address", ctypes.c_uint64), ("type", ctypes.c_char_p), ("is_in_code", ctypes.c_bool))


class CShape(ctypes.Structure):
    _fields_ = (("grid", ctypes.c_uint * 3), ("block", ctypes.c_uint * 3), ("shared_bytes", ctypes.c_int64))


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(prefix() / "lib/autotune/libautotune_python.so"))
    loaded.autotune_python_error.restype = ctypes.c_char_p
    loaded.autotune_last_error.restype = ctypes.c_char_p
    return loaded


def check(status: int) -> None:
    """Raises the failure of an autotune_python_* function."""
    if status:
        raise error_of(status, os.fsdecode(library().autotune_python_error()))


def ask(question: str, *arguments: object) -> bool:
    """Calls an autotune_python_* function whose last parameter takes its answer."""
    answer = ctypes.c_bool()
    check(library()[f"autotune_python_{question}"](*arguments, ctypes.byref(answer)))
    return answer.value
