#!/usr/bin/env python3
"""Checks `autotune --counters` against Nsight Compute, on two built-in kernels that are bound by DRAM.

Both read the same launches: the baseline's and the winner's, from a cold L2, with the clocks left alone.
It prints a Markdown table, and exits with status 1 if a figure differs by more than 5%.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KERNELS = ("add", "saxpy")
ELEMENTS = 2**27
TOLERANCE = 0.05


@dataclass(frozen=True)
class Figure:
    title: str
    field: str  # in autotune's JSON
    field_scale: float
    metric: str  # in Nsight Compute's base units
    metric_scale: float


FIGURES = (
    Figure(
        "Achieved occupancy, %",
        "achieved_occupancy",
        100,
        "sm__warps_active.avg.pct_of_peak_sustained_active",
        1,
    ),
    Figure("DRAM, GB/s", "dram_gb_per_s", 1, "dram__bytes.sum.per_second", 1e-9),
)


@dataclass(frozen=True)
class Launch:
    kernel: str
    role: str
    grid: int
    block: int
    counters: dict[str, float]


# Launches each KERNEL GRID BLOCK of its arguments once.
LAUNCHER = """
#include <cstdlib>
#include <cstring>

#include "add.cuh"
#include "saxpy.cuh"

int main(int argc, char** argv) {
  const std::size_t n = ELEMENTS;
  float* buffers[3];
  for (float*& buffer : buffers) {
    if (cudaMalloc(&buffer, n * sizeof(float)) != cudaSuccess) return 1;
    cudaMemset(buffer, 0x3c, n * sizeof(float));
  }
  for (int i = 1; i + 2 < argc; i += 3) {
    const int grid = std::atoi(argv[i + 1]);
    const int block = std::atoi(argv[i + 2]);
    if (std::strcmp(argv[i], "add") == 0) {
      builtin::add<<<grid, block>>>(n, buffers[0], buffers[1], buffers[2]);
    } else {
      builtin::saxpy<<<grid, block>>>(n, 2.5F, buffers[0], buffers[1]);
    }
  }
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
"""


def run(*command: object) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True, check=False)
    except OSError as error:
        sys.exit(f"cannot run {words[0]}: {error.strerror}")
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)}\nexited with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def tool(name: str) -> str:
    return shutil.which(name) or f"/usr/local/cuda/bin/{name}"


def build_launcher(folder: Path) -> Path:
    source = folder / "launcher.cu"
    source.write_text(LAUNCHER)
    program = folder / "launcher"
    run(tool("nvcc"), "-arch=native", f"-DELEMENTS={ELEMENTS}", "-I", ROOT / "kernels", "-o", program, source)
    return program


def tune(autotune: str, kernel: str, folder: Path) -> list[Launch]:
    flags = ("--counters", "--json", "--require-gpu", "--cache", "cold", "--budget", 24)
    done = run(autotune, "--kernel", kernel, "--size", ELEMENTS, "--profiles", folder / "profiles", *flags)
    result = json.loads(done.stdout)["results"][0]
    launches = []
    for role in ("baseline", "best"):
        trial = result[role]
        counters = trial.get("counters", {})
        if any(counters.get(figure.field) is None for figure in FIGURES):
            sys.exit(f"autotune did not read the counters of {kernel}: {counters}\n{done.stderr}")
        launches.append(Launch(kernel, role, trial["grid"][0], trial["block"][0], counters))
    return launches


def parse_ncu(output: str, launches: int) -> list[dict[str, float]]:
    """The metrics of each launch, from CSV that has a row for each metric and follows lines of chatter."""
    lines = [line for line in output.splitlines() if line.startswith('"')]
    metrics: dict[str, dict[str, float]] = {}
    try:
        for row in csv.DictReader(lines):
            metrics.setdefault(row["ID"], {})[row["Metric Name"]] = float(
                row["Metric Value"].replace(",", "")
            )
        wanted = [{figure.metric: found[figure.metric] for figure in FIGURES} for found in metrics.values()]
    except (AttributeError, KeyError, ValueError) as error:
        sys.exit(f"cannot read ncu's output ({error!r}):\n{output}")
    if len(wanted) != launches or not all(value > 0 for found in wanted for value in found.values()):
        sys.exit(f"expected the figures of {launches} launches in ncu's output:\n{output}")
    return wanted


def profile(ncu: str, launcher: Path, launches: list[Launch]) -> list[dict[str, float]]:
    flags = ("--clock-control", "none", "--cache-control", "all", "--csv", "--print-units", "base")
    metrics = ",".join(figure.metric for figure in FIGURES)
    arguments = [word for launch in launches for word in (launch.kernel, launch.grid, launch.block)]
    done = run(ncu, *flags, "--metrics", metrics, launcher, *arguments)
    return parse_ncu(done.stdout + done.stderr, len(launches))


def print_table(launches: list[Launch], references: list[dict[str, float]]) -> float:
    """Returns the largest difference."""
    print("| Kernel | Launch | Figure | autotune | Nsight Compute | Difference |\n|---|---|---|--:|--:|--:|")
    largest = 0.0
    for launch, reference in zip(launches, references, strict=True):
        for figure in FIGURES:
            ours = launch.counters[figure.field] * figure.field_scale
            theirs = reference[figure.metric] * figure.metric_scale
            difference = ours / theirs - 1
            largest = max(largest, abs(difference))
            print(
                f"| {launch.kernel} | {launch.role}: {launch.grid} blocks of {launch.block} | {figure.title} "
                f"| {ours:.1f} | {theirs:.1f} | {difference:+.1%} |"
            )
    return largest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--autotune", default=str(ROOT / "build" / "autotune"), help="the program to check")
    parser.add_argument("--ncu", default=tool("ncu"), help="Nsight Compute's command")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        launcher = pool.submit(build_launcher, Path(name))
        launches = [launch for kernel in KERNELS for launch in tune(arguments.autotune, kernel, Path(name))]
        largest = print_table(launches, profile(arguments.ncu, launcher.result(), launches))
    print(f"\nThe largest difference is {largest:.1%}, and the tolerance is {TOLERANCE:.0%}.")
    return 0 if largest <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
