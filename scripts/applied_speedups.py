#!/usr/bin/env python3
"""Tunes programs that are already built, and prints their GPU time before and after `autotune run --apply`.

The list has one command on each line. Each is run four times, in the current folder and with no shell:
alone, under --tune, measured, and under --apply. "Tuning" is how much longer the second run takes than the
first. The winners go into a temporary profile folder unless one is named.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Run:
    status: int
    output: bytes
    gpu_us: float
    applied_launches: int
    seconds: float


def seconds_alone(command: list[str]) -> float:
    start = time.perf_counter()
    with suppress(OSError):  # The next run says why the program cannot start.
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return time.perf_counter() - start


def run(autotune: list[str], flags: list[str], command: list[str]) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "run.json"
        start = time.perf_counter()
        ran = subprocess.run(
            [*autotune, *flags, "--output", str(result), "--", *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        seconds = time.perf_counter() - start
        if not result.exists():
            sys.stderr.buffer.write(ran.stderr)
        kernels = json.loads(result.read_text())["kernels"] if result.exists() else []
    return Run(
        ran.returncode,
        ran.stdout,
        sum(kernel["total_us"] for kernel in kernels),
        sum(kernel.get("applied_launches", 0) for kernel in kernels),
        seconds,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", type=Path, help="the list of commands")
    parser.add_argument("--autotune", default="autotune", help="the program")
    parser.add_argument("--profiles", help="keep the winners in this folder")
    options = parser.parse_args()
    lines = options.commands.read_text(encoding="utf-8-sig").splitlines()
    commands = [words for line in lines if (words := shlex.split(line, comments=True))]

    speedups = []
    tuning_seconds = []
    print("| Command | Before | After | Speed-up | Applied launches | Exit status | Output | Tuning |")
    print("|---|--:|--:|--:|--:|---|---|--:|")
    with tempfile.TemporaryDirectory() as folder:
        autotune = [options.autotune, "run", "--profiles", options.profiles or folder]
        for command in commands:
            alone = seconds_alone(command)
            tuned, before, after = (run(autotune, flags, command) for flags in (["--tune"], [], ["--apply"]))
            name = shlex.join(command).replace("|", r"\|")
            if not before.gpu_us or not after.gpu_us:
                print(f"| {name} | | | no kernel ran | | {before.status}, {after.status} | | |", flush=True)
                continue
            speedups.append(before.gpu_us / after.gpu_us)
            tuning_seconds.append(tuned.seconds - alone)
            print(
                f"| {name} | {before.gpu_us / 1000:.2f} ms | {after.gpu_us / 1000:.2f} ms "
                f"| {speedups[-1]:.2f}x | {after.applied_launches} | {before.status}, {after.status} "
                f"| {'the same' if before.output == after.output else 'differs'} "
                f"| {tuning_seconds[-1]:.1f} s |",
                flush=True,
            )
    if speedups:
        print(f"\nGeometric mean of {len(speedups)}: {statistics.geometric_mean(speedups):.3f}x")
        print(f"Median time of tuning: {statistics.median(tuning_seconds):.1f} s")
    return 0 if speedups and len(speedups) == len(commands) else 1


if __name__ == "__main__":
    sys.exit(main())
