"""Runs `autotune tune`. All trials run in its worker, so no faulting config can harm this process."""

import contextlib
import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autotune_cuda._call import Call
from autotune_cuda._errors import Error, Refusal
from autotune_cuda._library import library
from autotune_cuda._lookup import forget
from autotune_cuda._program import run
from autotune_cuda._result import Result
from autotune_cuda._worker import lent_worker

SHARED_MEMORY = "/dev/shm"


@dataclass(frozen=True)
class Settings:
    profiles: str = ""  # It is absolute, or empty for the default.
    budget: int | str | None = None
    flags: Sequence[str] = ()


def run_tuning(arguments: Sequence[str], device: int, settings: Settings) -> Result:
    options = {"device": device, "budget": settings.budget, "profiles": settings.profiles}
    flags = [f"--{name}={value}" for name, value in options.items() if value not in ("", None)]
    flags += [*settings.flags, "--json", "--require-gpu", "--progress-lines"]
    try:
        with lent_worker(device) as worker:
            socket = worker.socket.fileno()
            flags += ["--lent-worker", str(worker.pid), str(socket)]
            output = json.loads(run(["tune", *arguments, *flags], pass_fds=[socket]))
    finally:
        forget(settings.profiles)
    if not output["results"]:
        raise Refusal("nothing was tuned, since the profile is fresh; leave out --if-needed")
    first, *others = output["results"]
    folder = str(Path(output["profile"]).parent)
    best = Result.from_json(first, folder, tuple(Result.from_json(other, folder) for other in others))
    if best.unverifiable:
        print(
            f"autotune: warning: {best.kernel} cannot be fully verified: {best.unverifiable}", file=sys.stderr
        )
    return best


@contextlib.contextmanager
def captured(call: Call) -> Iterator[str]:
    """Yields a private folder with a capture of the call. It is in memory, if that has room."""
    with contextlib.ExitStack() as cleanup:
        try:
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="autotune-", dir=SHARED_MEMORY))
            call.capture(folder)
        except (OSError, Error):
            # A container's shared memory is often tiny. Any other failure will come again.
            cleanup.close()
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="autotune-"))
            call.capture(folder)
        yield folder


def tune_call(call: Call, settings: Settings) -> Result:
    with captured(call) as folder:
        result = run_tuning([f"--capture={folder}"], library().autotune_python_current_device(), settings)
    # The grid has the only parameter of a capture in it already.
    return replace(result, params={})
