"""Reads the file that a framework loaded a kernel from.

The driver does not give a kernel's code back, and a framework keeps only the path as it was typed. Another
file's proof would give a wrong launch. So a path is refused at any sign that it now means another file.
"""

import ctypes
import os
import time
from collections.abc import Iterator
from pathlib import Path

from autotune_cuda._errors import Refusal
from autotune_cuda._library import ask, library
from autotune_cuda._lookup import PathLike

START_TIME_FIELD = 19  # It counts the fields of /proc/self/stat that follow the command's name.
NEVER, BEFORE_CUDA, AFTER_CUDA = range(3)  # They mirror FolderChange in bindings.cpp.


def current_folder() -> Path:
    return Path("/proc/self/cwd").resolve()  # Path.cwd() would fail in a deleted folder.


FOLDER_AT_IMPORT = current_folder()
# Only the shell's PWD can say whether the script moved between loading a kernel and importing this.
MAY_HAVE_MOVED_BEFORE_IMPORT = (
    ask("has_cuda_started") and Path(os.environ.get("PWD", "/")).resolve() != FOLDER_AT_IMPORT
)
# Every id() runs the audit hooks too, so a hook that is written in Python would slow the script down.
ctypes.pythonapi.PySys_AddAuditHook(library().autotune_python_note_folder_change, None)


def may_have_left_loading_folder() -> bool:
    change = library().autotune_python_last_folder_change()
    is_moved_by_c_code = change == NEVER and current_folder() != FOLDER_AT_IMPORT
    return MAY_HAVE_MOVED_BEFORE_IMPORT or change == AFTER_CUDA or is_moved_by_c_code


def process_start_time() -> float:
    ticks = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[START_TIME_FIELD])
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + ticks / os.sysconf("SC_CLK_TCK")


def parts_along(path: Path) -> Iterator[Path]:
    """Yields the file, and each folder and symbolic link on the way to it."""
    for part in (path, *path.parents):
        yield part
        if part.is_symlink():
            yield from parts_along(part.parent.resolve() / part.readlink())


def is_newer(part: Path, started: float) -> bool:
    status = part.lstat()
    if part.is_symlink() or not part.is_dir():
        return status.st_ctime > started
    # A new entry changes both times of a folder. Renaming it changes only one, and the times of its parent.
    is_renamed = status.st_ctime_ns != status.st_mtime_ns and (part / "..").stat().st_mtime > started
    return is_renamed and status.st_ctime > started


def read_loaded_file(path: PathLike) -> bytes:
    if not os.path.isabs(path) and may_have_left_loading_folder():
        raise Refusal(
            f"the kernel was loaded from {path}, and the script may have been in another folder then; "
            "load it by its absolute path"
        )
    if not os.path.isfile(path):
        raise Refusal(f"the kernel was loaded from {path}, which is no longer there; keep that file")
    started = process_start_time()
    for part in parts_along(Path(path)):
        if is_newer(part, started):
            raise Refusal(
                f"{part} was changed after Python started, so {path} may not be the code that was loaded; "
                "restart Python, or make the kernel from source or from bytes"
            )
    return Path(path).read_bytes()
