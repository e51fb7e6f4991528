"""The folder through which a copy of the caller's data reaches the worker."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from autotune_cuda._call import Call
from autotune_cuda._errors import Error

SHARED_MEMORY = "/dev/shm"
PREFIX = "autotune-launch-"


@contextlib.contextmanager
def locked(folder: str | Path) -> Iterator[None]:
    """Raises OSError if another has the folder. A lock ends with its process, however that ends."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def scratch_folder(parent: str) -> Iterator[str]:
    """Yields a private folder. It first removes those that killed processes of this user have left."""
    for other in Path(parent).glob(f"{PREFIX}*/data"):
        with contextlib.suppress(OSError), locked(other.parent):
            if other.parent.stat().st_uid == os.getuid():
                shutil.rmtree(other.parent)
    with tempfile.TemporaryDirectory(prefix=PREFIX, dir=parent) as folder, locked(folder):
        yield folder


@contextlib.contextmanager
def captured(call: Call) -> Iterator[str]:
    """Yields a folder with a capture of the call. It is in memory, if that has room."""
    with contextlib.ExitStack() as cleanup:
        try:
            folder = cleanup.enter_context(scratch_folder(SHARED_MEMORY))
            call.capture(folder)
        except (OSError, Error):
            # A container's shared memory is often tiny. Any other failure will come again.
            cleanup.close()
            folder = cleanup.enter_context(scratch_folder(tempfile.gettempdir()))
            call.capture(folder)
        yield folder
