#!/usr/bin/env python3
"""Print how near the search gets to the optimum of recorded spaces, and its own cost."""

import argparse
import json
import resource
import subprocess
import sys
from pathlib import Path
from statistics import mean, median
from typing import Any

BUDGETS = (50, 100, 200, 400)
EVERYTHING = 10**9


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def replay(program: Path, file: Path, budget: int, seed: int) -> dict[str, Any]:
    command = [str(program), "replay", str(file), "--budget", str(budget), "--seed", str(seed), "--json"]
    before = cpu_seconds()
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    if not ran.stdout:
        raise ValueError(ran.stderr.strip())
    return {**json.loads(ran.stdout), "cpu_seconds": cpu_seconds() - before}


def random_search(times: list[float], configs: int, budget: int) -> float:
    """Return the exact mean fraction of the optimum. `times` ascend, and leave out the failures."""
    expected, missed = 0.0, 1.0  # the chance that no faster config was drawn
    for rank, time in enumerate(times):
        drawn = min(1.0, budget / (configs - rank))
        expected += missed * drawn * times[0] / time
        missed *= 1 - drawn
    return expected


def print_row(*cells: object) -> None:
    print("| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of Kernel Tuner caches and T4 results, plain or gzipped")
    parser.add_argument("--seeds", type=int, default=20, help="how many (%(default)s)")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument(
        "--program", type=Path, default=Path(__file__).resolve().parents[1] / "build" / "autotune"
    )
    arguments = parser.parse_args()
    if not arguments.program.is_file():
        parser.error(f"{arguments.program} is not there: build it, or give --program")
    if arguments.seeds < 1:
        parser.error("--seeds must be positive")
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)

    spaces: dict[Path, tuple[list[float], int]] = {}
    for file in sorted([*arguments.folder.glob("*.json"), *arguments.folder.glob("*.json.gz")]):
        try:
            trials = replay(arguments.program, file, EVERYTHING, 0)["trials"]
        except ValueError as error:
            print(f"Left out: {error}", file=sys.stderr)
            continue
        space = (sorted(trial["time_us"] for trial in trials if trial["status"] == "ok"), len(trials))
        if space in spaces.values():
            print(f"Left out: {file.name} holds the same times as an earlier file", file=sys.stderr)
        else:
            spaces[file] = space
    if not spaces:
        parser.error(f"{arguments.folder} holds no recorded space")

    print_row("Space", "Configs", *BUDGETS, f"Own cost of {BUDGETS[-1]}")
    print_row(*["---"] * (len(BUDGETS) + 3))
    rows = []
    for file, (_, configs) in spaces.items():
        runs = [[replay(arguments.program, file, budget, seed) for seed in seeds] for budget in BUDGETS]
        rows.append([mean(run["fraction_of_optimum"] for run in by_seed) for by_seed in runs])
        reading = median(replay(arguments.program, file, 1, 0)["cpu_seconds"] for _ in range(3))
        cost = median(run["cpu_seconds"] for run in runs[-1]) - reading
        print_row(file.name.split(".")[0], f"{configs:,}", *rows[-1], f"{cost:.2f} s")
    print_row("**Mean**", "", *map(mean, zip(*rows, strict=True)), "")
    print_row(
        "Random search",
        "",
        *(mean(random_search(*s, budget) for s in spaces.values()) for budget in BUDGETS),
        "",
    )


if __name__ == "__main__":
    main()
