#!/usr/bin/env python3
"""How time and memory grow with the kernels, sizes and trials, and how soon the worst files are refused.

The inputs are made up, from the shipped entry of `add`, in a temporary folder. It needs no GPU.
"""

import argparse
import gzip
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
MIB = 1 << 20
COUNTS = {"kernels": 1000, "sizes": 1000, "trials": 5000}
JOBS = {
    "Read, and look up": ("lookup --kernel add --gpu h200 --size 1M --profiles a", "kernels sizes"),
    "Save one more size": ("merge one.json --profiles out", "kernels sizes"),
    "Merge": ("merge a b --profiles out", "kernels sizes trials"),
    "Generate": ("generate --kernel add --strict --profiles a", "kernels sizes"),
    "Show": ("show --profiles a", "kernels sizes trials"),
    "Compare": ("compare a b", "kernels sizes"),
    "CSV": ("show --csv --profiles a", "kernels sizes trials"),
    "Report": ("report --profiles a -o -", "kernels sizes trials"),
}


def shipped() -> Any:
    profile = json.loads((ROOT / "profiles/nvidia-h200-sm90-132.json").read_text())
    profile["kernels"] = {"add": profile["kernels"]["add"]}
    return profile


def block_of(index: int) -> list[int]:
    """Distinct for the first 7,000, since equal winners share their tables."""
    index %= 7000
    rows = 1
    while index >= 1024 // rows:
        index -= 1024 // rows
        rows += 1
    return [index + 1, rows, 1]


def trial_of(index: int, time_us: float) -> dict[str, Any]:
    launch = {"block": [32 * (index % 32 + 1), 1, 1], "waves": index // 32, "params": {}, "grid": [1, 1, 1]}
    uses = {"shared_bytes": 0, "registers": 16, "static_shared_bytes": 0, "local_bytes": 0, "barriers": 0}
    fit = {"max_threads": 1024, "blocks_per_sm": 2, "occupancy": 1, "limiter": "warps"}
    return launch | uses | fit | {"status": "ok", "time_us": time_us + index / 1000, "noise": 0.01}


def write_folders(folder: Path, kernels: int = 1, sizes: int = 1, trials: int = 2) -> None:
    profile = shipped()
    entry = profile["kernels"]["add"]
    model = next(size for size in entry["sizes"] if size["winners"])
    entry["sizes"] = [model]
    (folder / "a/trials").mkdir(parents=True)
    (folder / "one.json").write_text(json.dumps(profile))
    entry["sizes"] = [
        model | {"size": {"n": 1000 + i}, "winners": [model["winners"][0] | {"block": block_of(i)}]}
        for i in range(sizes)
    ]
    profile["kernels"] |= {f"k{i}": entry for i in range(1, kernels)}
    (folder / "a/gpu.json").write_text(json.dumps(profile))
    head = {
        "format_version": 1,
        "gpu": profile["gpu"],
        "measured": model["measured"],
        "baseline": 0,
        "best": 0,
    }
    head |= {"resumed": 0, "bytes_moved": 1e6, "copy_gb_per_s": 4000}
    head["trials"] = [trial_of(i, model["baseline"]["time_us"]) for i in range(trials)]
    for name in profile["kernels"]:
        for i, size in enumerate(entry["sizes"]):
            (folder / f"a/trials/{name}-{i}.json").write_text(
                json.dumps(head | {"kernel": name, "size": size["size"]})
            )
    (folder / "b").mkdir()
    shutil.copy(folder / "a/gpu.json", folder / "b")


def filled(start: str, piece: str, end: str, size: int) -> bytes:
    return (start + piece * ((size - len(start) - len(end)) // len(piece)) + end).encode()


def profile_with_last_entry_wrong(where: list[str]) -> bytes:
    profile = shipped()
    entry = profile["kernels"]["add"]
    entry["rule"]["where"] = where
    copies = 16 * MIB // (len(json.dumps(entry)) + 12) - 1
    profile["kernels"] = {f"k{i}": entry for i in range(copies)} | {"last": {}}
    return json.dumps(profile).encode()


def spec_with_last_key_wrong() -> bytes:
    arguments = [{"type": "int8", "count": "n"}] * 32000
    spec = {"source": "f", "kernel": "k", "sizes": 1, "args": arguments, "threads": "n", "budget": "?"}
    return json.dumps(spec).encode()


def many_trials(size: int) -> bytes:
    """With random times, so that it packs about as well as a real cache."""
    draw = random.Random(0).random
    trials = [trial_of(i, 1) | {"times": [draw() for _ in range(8)]} for i in range(size // 400)]
    return json.dumps(trials).encode()[:size]


WORST: dict[str, tuple[str, Callable[[], bytes]]] = {
    "A spec of 32,000 buffers, wrong at its end": ("--spec f", spec_with_last_key_wrong),
    "A profile of 16 MiB of `[0,0,…]`": ("compare f f", lambda: filled("[", "0,", "0]", 16 * MIB)),
    "A profile of a million `{}`": ("compare f f", lambda: json.dumps([[{}] * 1000] * 1040).encode()),
    "A profile of a million keys": (
        "compare f f",
        lambda: json.dumps({f"k{i}": 0 for i in range(10**6)}).encode(),
    ),
    "A profile of 16 MiB, wrong at its end": ("compare f f", lambda: profile_with_last_entry_wrong([])),
    "The same, of nothing but expressions": (
        "compare f f",
        lambda: profile_with_last_entry_wrong(["+".join("n" * 150)] * 300),
    ),
    "A shard of 256 MiB of `[0,0,…]`": ("merge f", lambda: filled("[", "0,", "0]", 256 * MIB)),
    "An import of 512 MiB of `[0,0,…]`": ("replay f", lambda: filled("[", "0,", "0]", 512 * MIB)),
    "A gzip bomb of 10 GiB": ("replay f", lambda: gzip.compress(bytes(16 * MIB)) * 640),
    "A gzipped import of 640 MiB": ("replay f", lambda: gzip.compress(many_trials(16 * MIB)) * 40),
}


def write_worst(file: Path, label: str) -> None:
    file.write_bytes(WORST[label][1]())


def measure(program: Path, line: str, folder: Path, status: int) -> tuple[float, float]:
    """CPU seconds and peak MiB. A run that is to be refused gets 1 GB."""
    capped = ["sh", "-c", 'ulimit -v 1000000; exec "$0" "$@"'] if status != 0 else []
    with tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(
            [*capped, program, *line.split()],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        _, ending, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(ending)
        errors.seek(0)
        said = errors.read(2000)
    if child.returncode != status or "warning" in said or "out of memory" in said:
        sys.exit(f"autotune {line}: exit status {child.returncode}\n{said}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure_job(program: Path, job: str, folder: Path) -> tuple[float, float]:
    shutil.rmtree(folder / "out", ignore_errors=True)
    shutil.copytree(folder / "b", folder / "out")
    return measure(program, JOBS[job][0], folder, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run counts")
    options = parser.parse_args()
    program = (options.build / "autotune").resolve()
    # Another process writes the inputs, since a child's peak memory starts at its parent's.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as writer:
        print("| Ten times the | Job | Time | Grew by | Memory | Grew by |\n|---|---|--:|--:|--:|--:|")
        for what, count in COUNTS.items():
            folders = {n: Path(scratch, f"{what}{n}") for n in (count, 10 * count)}
            for n, folder in folders.items():
                writer.submit(write_folders, folder, **{what: n}).result()
            for job in (job for job, (_, axes) in JOBS.items() if what in axes):
                (short, little), (long, much) = (
                    min(measure_job(program, job, folder) for _ in range(options.repeats))
                    for folder in folders.values()
                )
                growth = f"{long:.2f} s | {long / short:.1f}x | {much:.0f} MiB | {much / little:.1f}x"
                print(f"| {what}: {10 * count:,} | {job} | {growth} |", flush=True)

        print("\n| Input | Refused in | Memory |\n|---|--:|--:|")
        for label, (line, _) in WORST.items():
            writer.submit(write_worst, Path(scratch, "f"), label).result()
            seconds, memory = min(measure(program, line, Path(scratch), 2) for _ in range(options.repeats))
            print(f"| {label} | {seconds:.2f} s | {memory:.0f} MiB |", flush=True)


if __name__ == "__main__":
    main()
