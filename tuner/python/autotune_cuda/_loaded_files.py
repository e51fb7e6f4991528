"""Finds the file that a framework loaded a kernel from.

The driver does not give a kernel's code back, and a framework keeps only the path as it was typed. Another
file's proof would give a wrong launch, so a path that may have come to mean another file is refused.
"""

import ctypes
import os
import time
from collections.abc import Iterator
from pathlib import Path

from autotune_cuda._errors import Refusal
from autotune_cuda._library import check, library
from autotune_cuda._lookup import PathLike

START_TIME_FIELD = 19  # It counts the fields of /proc/self/stat that follow the command's name.


def watch_folder_changes() -> None:
    """Every id() runs the audit hooks, so a hook that is written in Python would slow the script down."""
    ctypes.pythonapi.PySys_AddAuditHook(library().autotune_python_note_folder_change, None)


def visited_folders() -> list[str]:
    """Lists the folders that the process is known to have been in. The shell's PWD is where it started."""
    left: list[bytes] = []
    check(library().autotune_python_list_left_folders(ctypes.CFUNCTYPE(None, ctypes.c_char_p)(left.append)))
    return [os.curdir, os.environ.get("PWD", os.curdir), *map(os.fsdecode, left)]


def links_along(path: Path) -> Iterator[Path]:
    for link in filter(Path.is_symlink, (path, *path.parents)):
        yield link
        yield from links_along(link.parent.resolve() / link.readlink())


def process_start_time() -> float:
    ticks = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[START_TIME_FIELD])
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + ticks / os.sysconf("SC_CLK_TCK")


def read_loaded_file(path: PathLike) -> bytes:
    candidates = list(filter(os.path.isfile, (Path(folder, path) for folder in visited_folders())))
    files = {candidate.resolve() for candidate in candidates}
    if len(files) != 1:
        found = "may mean " + " or ".join(sorted(map(str, files))) if files else "is no longer there"
        raise Refusal(f"the kernel was loaded from {path}, which {found}; load it by its absolute path")
    for step in files.union(*map(links_along, candidates)):
        if step.lstat().st_ctime > process_start_time():
            raise Refusal(
                f"{step} was written after Python started, so it may not be the code that was loaded; "
                "restart Python, or make the kernel from source or from bytes"
            )
    return files.pop().read_bytes()
