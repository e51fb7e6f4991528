"""Captures the launches inside a `with` block, by the library that `autotune capture` puts into a program."""

import contextlib
import ctypes
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from cuda.pathfinder import DynamicLibNotFoundError, load_nvidia_dynamic_lib

from autotune_cuda._errors import Unavailable, error_of, warn
from autotune_cuda._lookup import PathLike
from autotune_cuda._program import environment, prefix, program


@contextlib.contextmanager
def attached(run_folder: str) -> Iterator[None]:
    try:
        load_nvidia_dynamic_lib("cupti")
    except DynamicLibNotFoundError as error:
        raise Unavailable("capturing needs CUPTI; run `pip install 'autotune-cuda[toolkit]'`") from error
    library = ctypes.CDLL(str(prefix() / "lib/autotune/libautotune_inject.so"))
    library.autotune_attach.restype = library.autotune_detach.restype = ctypes.c_char_p
    if failure := library.autotune_attach(os.fsencode(run_folder)):
        raise Unavailable(os.fsdecode(failure))
    try:
        yield
    finally:
        if failure := library.autotune_detach():
            warn(os.fsdecode(failure))


@contextlib.contextmanager
def capture(
    folder: PathLike = "captures", *, kernel: str = "", top: int | None = None
) -> Iterator[list[Path]]:
    """Captures the costliest kernels that any thread launches inside the block, and changes no result.

        with autotune.capture("captures") as captures:
            model(x)
        best = autotune.tune(captures[0])

    When the block ends, the list has a folder for each kernel, the costliest first. `kernel` and `top` are as
    the command's flags. Raises BadInput, or Unavailable if CUPTI is missing or a profiler has it.
    """
    name = Path(sys.argv[0]).name or "python"
    command = [str(program()), "capture", f"--attached={name}", f"--output={os.path.abspath(folder)}"]
    command += [
        f"--{flag}={value}" for flag, value in (("kernel", kernel), ("top", top)) if value not in ("", None)
    ]
    folders: list[Path] = []
    # The command saves the captures at its first input. Its own session keeps Ctrl-C from it.
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment(),
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            if first_line := process.stdout and process.stdout.readline():
                with attached(json.loads(first_line)):
                    yield folders
        finally:
            # Closing the pipe would not do, since a forked child such as a data loader keeps it open.
            entries, notes = process.communicate("\n")
        if process.returncode:
            raise error_of(process.returncode, notes.removeprefix("autotune: ").strip())
    sys.stderr.write(notes)
    folders += [Path(entry["folder"]) for entry in json.loads(entries) if "folder" in entry]
