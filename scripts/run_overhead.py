#!/usr/bin/env python3
"""What `autotune run` costs a program of 100 us kernels, and what `--tune` finds for a block of 32."""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

SCENES = {
    "spinning": "One block an SM, queued",
    "streaming": "117,188 blocks, queued",
    "waiting": "117,188 blocks, a wait after each",
}
LAUNCHES = 5000


def output_of(command: list[str]) -> list[str]:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    program = str(options.build / "tests/unmodified")
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "run.json"
        autotune = [str(options.build / "autotune"), "run", "--profiles", folder, "--output", str(result)]
        print("| Launches | Alone | Measured | Slower by |\n|---|--:|--:|--:|")
        for scene, label in SCENES.items():
            alone, measured = [], []
            for _ in range(options.repeats):
                alone.append(output_of([program, scene]))
                measured.append(output_of([*autotune, "--", program, scene]))
            before, after = (
                statistics.median(float(run[0]) for run in runs) / LAUNCHES * 1e6
                for runs in (alone, measured)
            )
            print(f"| {label} | {before:.1f} us | {after:.1f} us | {after / before - 1:.1%} |", flush=True)

        early, late = (int(kib) // 1024 for kib in output_of([*autotune, "--", program, "million"])[1:])
        print(f"\nPeak memory: {early} MiB after 100,000 launches, {late} MiB after 1,000,000")
        output_of([*autotune, "--tune", "--", program, "narrow"])
        kernel = json.loads(result.read_text())["kernels"][0]
        block, speedup = kernel["best"]["block"][0], kernel["tuning"]["speedup"]
        print(f"{kernel['gpu']['name']}: a block of {block} is {speedup:.2f} times as fast as 32")


if __name__ == "__main__":
    main()
