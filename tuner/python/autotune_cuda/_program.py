"""Finds and runs the `autotune` program that the package holds."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from cuda.pathfinder import find_nvidia_binary_utility

from autotune_cuda._errors import BadInput, Error, Refusal, Unavailable

ERROR_OF_STATUS: dict[int, type[Error]] = {1: Refusal, 2: BadInput, 3: Unavailable}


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


def run(arguments: Sequence[str]) -> str:
    """Returns what the program prints. Its notes go to sys.stderr, where a notebook shows them."""
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as output,
        subprocess.Popen(
            [program(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            env=environment(),
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        failure = ""
        try:
            for line in process.stderr or []:
                if failure or re.match("autotune: (?!warning:)", line):
                    failure += line
                else:
                    sys.stderr.write(line)
        except BaseException:
            # A notebook interrupts only its own process. The program keeps the trials that it has finished.
            process.send_signal(signal.SIGINT)
            process.wait()
            raise
        if status := process.wait():
            message = failure.removeprefix("autotune: ").strip() or f"autotune ended with status {status}"
            raise ERROR_OF_STATUS.get(status, Error)(message)
        sys.stderr.write(failure)
        output.seek(0)
        return output.read()
