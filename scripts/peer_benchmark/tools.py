"""Runs each tool as a whole process, with compile caches that the caller controls."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .problems import PROBLEMS, ROOT, name_of

Run = dict[str, Any]


def timed(command: list[str], caches: Path) -> tuple[float, str]:
    """Return a process's seconds and its output. An empty `caches` folder makes every compile cache cold."""
    folders = {name: str(caches / name) for name in ("XDG_CACHE_HOME", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")}
    start = time.perf_counter()
    ran = subprocess.run(
        command, env=os.environ | folders, cwd=ROOT, capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - start
    if ran.returncode != 0:
        raise RuntimeError(f"{' '.join(command)}\nexited with {ran.returncode}:\n{ran.stderr[-3000:]}")
    return seconds, ran.stdout


@dataclass(frozen=True)
class Tools:
    program: Path
    scratch: Path

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def autotune(self, name: str, caches: Path, budget: int | None = None, seed: int = 0) -> Run:
        problem = PROBLEMS[name]
        size = ",".join(f"{axis}={value}" for axis, value in problem.size.items())
        command = [str(self.program), "--spec", str(problem.spec_path), "--size", size, "--seed", str(seed)]
        # No run may start from an earlier one's winner or journal.
        command += ["--profiles", str(self.new_folder()), "--fresh", "--require-gpu", "--json"]
        # Under another name, it gets no hint from the profiles that come with autotune either.
        command += ["--set", f'name="benchmark_{problem.kernel}"']
        if budget is not None:
            command += ["--budget", str(budget)]
        for key, value in problem.overrides.items():
            command += ["--set", f"{key}={json.dumps(value)}"]
        seconds, output = timed(command, caches)
        (result,) = json.loads(output)["results"]
        best = result["best"]
        values = dict(zip(("block_x", "block_y", "block_z"), best["block"], strict=True)) | best["params"]
        pick = name_of({knob: values[knob] for knob in problem.knobs})
        return {"process_seconds": seconds, "pick": pick, "tried": len(result["trials"]), "uses_nvcc": True}

    def peer(self, name: str, caches: Path, **job: object) -> list[Run]:
        """Return a run for each of the job's `runs`, which share one process."""
        output = self.new_folder() / "runs.json"
        job |= {"problem": name, "output": str(output)}
        seconds, _ = timed([sys.executable, "-m", f"{__package__}.peer", json.dumps(job)], caches)
        return [run | {"process_seconds": seconds} for run in json.loads(output.read_text())]

    def warm_up(self) -> None:
        """Read both tools from the disk once, and let Python write its bytecode."""
        timed([sys.executable, "-c", f"import {__package__}.peer"], self.new_folder())
        self.autotune("add 2^20", self.new_folder(), budget=1)
