"""Two checks of autotune by itself: false winners, and a space too large to list."""

import contextlib
import json
import re
import subprocess
import time
from pathlib import Path
from typing import Any

from .sections import Section, table
from .tools import Tools, timed

RACES = 100


def tune_add(tools: Tools, settings: dict[str, Any]) -> list[str]:
    command = [str(tools.program), "--kernel", "add", "--profiles", str(tools.new_folder())]
    command += ["--fresh", "--require-gpu", "--json"]
    return command + [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]


def false_winners(tools: Tools, n: int) -> int:
    """Race the baseline against itself, under a parameter that nothing reads, at many sizes near `n`."""
    sizes = [{"n": n + 256 * race} for race in range(RACES)]
    twins = {"sizes": sizes, "block": {"x": [256]}, "waves": [0], "params": {"TWIN": [0, 1]}}
    results = json.loads(timed(tune_add(tools, twins), tools.new_folder())[1])["results"]
    return sum(result["best"]["params"]["TWIN"] for result in results)


def huge_space(tools: Tools) -> tuple[float, float]:
    """Return the seconds and the peak megabytes, without its helpers, of 20 trials among 1.6e9 points."""
    settings = {
        "sizes": [{"n": 2**20}],
        "params": {f"P{i}": list(range(10)) for i in range(7)},
        "where": ["(P0 + P1 + P2) % 7 == 0", "P3 * P4 <= P5", "block_x * (P6 + 1) <= 2048"],
        "budget": 20,
    }
    peak_kib = 0
    start = time.perf_counter()
    with subprocess.Popen(tune_add(tools, settings), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak_kib = max([peak_kib, *map(int, re.findall(r"Vm(?:HWM|RSS):\s+(\d+)", status))])
            time.sleep(0.002)
    if process.returncode != 0:
        raise RuntimeError(f"autotune exited with {process.returncode}")
    return time.perf_counter() - start, peak_kib * 1024 / 1e6


def alone(tools: Tools) -> Section:
    winners = {f"2^{power}": false_winners(tools, 2**power) for power in (16, 20, 24)}
    seconds, megabytes = huge_space(tools)
    rows = [[f"Winners in {RACES} races of identical configs at {n}", str(won)] for n, won in winners.items()]
    rows.append(["20 trials among 1.6e9 points, whole process", f"{seconds:.2f} s"])
    rows.append(["Its peak memory, without the worker and compilers", f"{megabytes:.0f} MB"])
    data = {"false_winners": winners, "huge_space": {"seconds": seconds, "megabytes": megabytes}}
    return data, table(["What", "Measured"], rows)
