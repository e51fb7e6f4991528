"""Runs `autotune tune`. All trials run in its worker, so no faulting config can harm this process."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autotune_cuda._call import Call
from autotune_cuda._errors import Refusal, warn
from autotune_cuda._library import library
from autotune_cuda._lookup import forget
from autotune_cuda._program import run
from autotune_cuda._result import Result
from autotune_cuda._scratch import captured
from autotune_cuda._worker import lent_worker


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
        warn(f"{best.kernel} cannot be fully verified: {best.unverifiable}")
    return best


def tune_call(call: Call, settings: Settings) -> Result:
    with captured(call) as folder:
        result = run_tuning([f"--capture={folder}"], library().autotune_python_current_device(), settings)
    # A capture's only parameter scales the grid, and the result's grid is scaled already.
    return replace(result, params={})
