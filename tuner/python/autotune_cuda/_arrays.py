"""Reads where another library's GPU array lies, through __cuda_array_interface__ or DLPack."""

import contextlib
import ctypes
from collections.abc import Iterable
from typing import Any

DLPACK_CPU = 1


class DLTensor(ctypes.Structure):
    """It mirrors DLPack's struct of this name, which a capsule's pointer leads to."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint32),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


capsule_pointer = ctypes.PYFUNCTYPE(ctypes.POINTER(DLTensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def detached(value: Any) -> Any:
    """PyTorch exports no tensor that needs a gradient. Its `detach` shares the memory."""
    return value.detach() if getattr(value, "requires_grad", False) else value


def address_of(value: Any) -> int | None:
    """Returns the address of a GPU array's first element, and None for any other value."""
    value = detached(value)
    # PyTorch raises a KeyError for a type that only DLPack can describe.
    with contextlib.suppress(AttributeError, KeyError):
        return int(value.__cuda_array_interface__["data"][0] or 0)
    if not hasattr(value, "__dlpack__") or value.__dlpack_device__()[0] == DLPACK_CPU:
        return None
    capsule = value.__dlpack__()
    tensor = capsule_pointer(capsule, b"dltensor").contents
    return int(tensor.data + tensor.byte_offset)


def types_by_address(values: Iterable[Any]) -> dict[int, str]:
    """Names the element type of each GPU array as NumPy would, so "torch.float32" becomes "float32"."""
    return {
        address: str(value.dtype).rpartition(".")[2]
        for value in values
        if hasattr(value, "dtype") and (address := address_of(value))
    }
