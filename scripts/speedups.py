#!/usr/bin/env python3
"""Turns the JSON output of kernel_benchmark into a Markdown table of speed-ups.

It exits with status 1 if a looked-up launch is slower than the usual one by more than noise.
"""

import argparse
import json
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A difference counts if it exceeds both: this many standard deviations, and this share of the usual time.
DEVIATIONS = 3
LEAST_NOISE = 0.01


@dataclass(frozen=True)
class Case:
    """One kernel at one size. Both dictionaries go from a contender's name to microseconds."""

    kernel: str
    size: tuple[int, ...]
    at_tuned_size: bool
    time: dict[str, float]
    deviation: dict[str, float]

    def speedup(self) -> float:
        return self.time["usual"] / self.time["tuned"]

    def speedup_over_api(self) -> float | None:
        """Over the faster way to use the API's block: with a full grid, or with the API's."""
        times = [time for name, time in self.time.items() if name.startswith("api")]
        return min(times) / self.time["tuned"] if times else None

    def noise(self) -> float:
        deviation = math.hypot(self.deviation["usual"], self.deviation["tuned"])
        return max(DEVIATIONS * deviation, LEAST_NOISE * self.time["usual"])

    def is_slower(self) -> bool:
        return self.time["tuned"] - self.time["usual"] > self.noise()

    def label(self) -> str:
        if len(self.size) == 1 and self.size[0].bit_count() == 1:
            return f"2^{self.size[0].bit_length() - 1}"
        return "x".join(map(str, self.size))


def read_cases(rows: list[dict[str, Any]]) -> list[Case]:
    def aggregate(statistic: str) -> dict[str, dict[str, float]]:
        return {
            row["run_name"]: {key.removesuffix("_us"): row[key] for key in row if key.endswith("_us")}
            for row in rows
            if row.get("aggregate_name") == statistic
        }

    deviations = aggregate("noise")
    cases = []
    for name, time in aggregate("median").items():
        kernel, kind, size = name.split("/")[:3]
        cases.append(Case(kernel, tuple(map(int, size.split("x"))), kind == "tuned", time, deviations[name]))
    return cases


def factors(values: list[float | None]) -> str:
    return ", ".join(f"{value:.2f}" for value in values if value is not None) or "n/a"


def table(cases: list[Case]) -> list[str]:
    lines = [
        "| Kernel | Tuned sizes | Over the usual launch | Over the occupancy API | Least between sizes |",
        "|---|---|---|---|---|",
    ]
    for kernel in dict.fromkeys(case.kernel for case in cases):
        tuned = [case for case in cases if case.kernel == kernel and case.at_tuned_size]
        between = [case.speedup() for case in cases if case.kernel == kernel and not case.at_tuned_size]
        cells = [
            f"`{kernel}`",
            ", ".join(case.label() for case in tuned),
            factors([case.speedup() for case in tuned]),
            factors([case.speedup_over_api() for case in tuned]),
            factors([min(between, default=None)]),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return lines


def headlines(cases: list[Case]) -> list[str]:
    lines = []
    for case in cases:
        if (case.kernel, case.size) == ("add", (2**20,)):
            lines.append(
                f"- `add` at 2^20: {case.speedup():.2f} times as fast as 256 threads with a full grid"
                f" ({case.time['tuned']:.2f} us against {case.time['usual']:.2f} us)."
            )
        if (case.kernel, case.size) == ("add_vectorized", (2**27,)):
            # An add moves three arrays and a copy two.
            kilobytes = 4 * case.size[0] / 1e3
            add, copy = 3 * kilobytes / case.time["tuned"], 2 * kilobytes / case.time["copy"]
            lines.append(
                f"- `add_vectorized` at 2^27: {add / copy:.1%} of the bandwidth of a device-to-device copy"
                f" ({add:,.0f} GB/s against {copy:,.0f} GB/s)."
            )
    return lines


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the file from kernel_benchmark --benchmark_out=FILE")
    path = parser.parse_args().results
    try:
        results = json.loads(path.read_text())
        gpu, cases = results["context"]["gpu"], read_cases(results["benchmarks"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read {path} as the output of kernel_benchmark: {error!r}")
    if not cases:
        parser.error(f"{path} holds no results")

    slower = [case for case in cases if case.is_slower()]
    print(gpu, "", *table(cases), "", *headlines(cases), sep="\n")
    print(f"- Slower than the usual launch by more than noise: {len(slower)} of {len(cases)} sizes.")
    for case in slower:
        print(
            f"  - `{case.kernel}` at {case.label()}: {case.time['tuned']:.2f} us against"
            f" {case.time['usual']:.2f} us, with noise of {case.noise():.2f} us."
        )
    return 1 if slower else 0


if __name__ == "__main__":
    sys.exit(main())
