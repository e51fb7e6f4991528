"""The lookup. It calls the code behind C++'s autotune::find, so both give the same answers."""

import ctypes
import functools
import operator
import os
import sys
from pathlib import Path
from typing import NamedTuple, SupportsIndex

from autotune_cuda._errors import BadInput, Error
from autotune_cuda._library import check, library
from autotune_cuda._program import prefix

Dims = tuple[int, int, int]
PathLike = str | os.PathLike[str]

CURRENT_DEVICE = -1
MATCHES = ("exact", "near_size", "near_gpu", "baseline")


class Config(NamedTuple):
    """The launch for one problem size. If `empty` is true there is no work, so launch nothing."""

    grid: Dims
    block: Dims
    shared_bytes: int
    match: str
    empty: bool
    cooperative: bool


class CConfig(ctypes.Structure):
    """It mirrors autotune_config in <autotune/lookup.h>."""

    _fields_ = (
        ("grid", ctypes.c_uint * 3),
        ("block", ctypes.c_uint * 3),
        ("shared_bytes", ctypes.c_size_t),
        ("match", ctypes.c_int),
        ("empty", ctypes.c_int),
        ("carveout", ctypes.c_int),
        ("cooperative", ctypes.c_int),
        ("params", ctypes.c_void_p),
        ("param_count", ctypes.c_int),
        ("reserved", ctypes.c_int * 3),
    )


class Lookup:
    """One kernel's tuned launches. Call it with one size for each of the spec's axes."""

    def __init__(self, kernel: ctypes.c_void_p, device: int = CURRENT_DEVICE) -> None:
        self._kernel = kernel
        self._device = device

    def on(self, device: int) -> "Lookup":
        """Returns a lookup for that device, in place of the current one."""
        return Lookup(self._kernel, device)

    def __call__(self, *sizes: SupportsIndex) -> Config:
        """Raises BadInput for a wrong number of sizes, or for one that even the baseline cannot launch."""
        values = [operator.index(size) for size in sizes]
        array = (ctypes.c_int64 * len(values))(*values)
        if array[:] != values:
            raise BadInput(f"the size {values} does not fit in 64 bits")
        config = CConfig()
        if library().autotune_lookup(self._kernel, self._device, array, len(values), ctypes.byref(config)):
            raise BadInput(os.fsdecode(library().autotune_last_error()))
        return Config(
            tuple(config.grid),
            tuple(config.block),
            config.shared_bytes,
            MATCHES[config.match],
            bool(config.empty),
            bool(config.cooperative),
        )


def absolute(profiles: PathLike) -> str:
    """A script may change its folder between two calls. An empty path stays so, and means the default."""
    return os.path.abspath(profiles) if profiles else ""


def find(name: str, profiles: PathLike = "", build: str = "") -> Lookup:
    """Finds a kernel in the folder `profiles`, by default the one that `tune` writes to.

    The sources around the calling script, or a notebook's current folder, tell which stored build is meant,
    unless `build` gives its id. Raises Error if no profile has the kernel, or if its source has changed.
    """
    script = sys._getframe(1).f_globals.get("__file__")
    folder = Path(script).absolute().parent if script else Path.cwd()
    return Lookup(find_once(name, absolute(profiles), build, folder))


@functools.cache
def find_once(name: str, profiles: str, build: str, folder: Path) -> ctypes.c_void_p:
    texts = (name, profiles, str(prefix() / "share/autotune/profiles"), build, str(folder))
    kernel = ctypes.c_void_p()
    if library().autotune_python_find(*map(os.fsencode, texts), ctypes.byref(kernel)):
        raise Error(os.fsdecode(library().autotune_python_error()))
    return kernel


def forget(profiles: PathLike) -> None:
    """Makes the next `find` read that folder and the sources again."""
    find_once.cache_clear()
    check(library().autotune_python_forget(os.fsencode(absolute(profiles))))
