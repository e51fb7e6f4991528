"""Finds and runs the `autotune` program that the package holds."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from cuda.pathfinder import find_nvidia_binary_utility

from autotune_cuda._errors import error_of
from autotune_cuda._progress import ProgressBar


def prefix() -> Path:
    """Returns the folder with autotune's headers, libraries and CMake package, for CMAKE_PREFIX_PATH."""
    return Path(__file__).parent / "prefix"


def program() -> Path:
    return prefix() / "bin/autotune"


def environment() -> dict[str, str]:
    """Puts the nvcc of NVIDIA's wheels last on PATH, so that the system's own comes first."""
    nvcc = find_nvidia_binary_utility("nvcc")
    folders = [*os.get_exec_path(), *([str(Path(nvcc).parent)] if nvcc else [])]
    return {**os.environ, "PATH": os.pathsep.join(folders)}


def run(arguments: Sequence[str], pass_fds: Sequence[int] = ()) -> str:
    """Returns what the program prints. Its notes go to sys.stderr, where a notebook shows them."""
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as output,
        subprocess.Popen(
            [program(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            pass_fds=pass_fds,
            env=environment(),
            encoding="utf-8",
            errors="replace",
        ) as process,
        contextlib.closing(ProgressBar()) as bar,
    ):
        failure = ""
        try:
            for line in process.stderr or []:
                if step := re.match(r"progress (\d+)/(\d+) (.*)", line):
                    bar.show(step[3], int(step[1]), int(step[2]))
                elif failure or re.match("autotune: (?!warning:)", line):
                    failure += line
                else:
                    bar.write(line)
        except BaseException:
            # A notebook interrupts only its own process. The program keeps the trials that it has finished.
            process.send_signal(signal.SIGINT)
            process.wait()
            raise
        if status := process.wait():
            message = failure.removeprefix("autotune: ").strip() or f"autotune ended with status {status}"
            raise error_of(status, message)
        sys.stderr.write(failure)
        output.seek(0)
        return output.read()
