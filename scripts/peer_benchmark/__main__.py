"""Run autotune and Kernel Tuner on the same kernels, spaces and GPU: python3 -m scripts.peer_benchmark."""

import argparse
import json
import os
import sys
import tempfile
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .problems import ROOT
from .tools import Tools, timed


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog="With no section chosen, all run.")
    parser.add_argument("--add", action="store_true", help="time the 288-config add space, cold and warm")
    parser.add_argument(
        "--picks", action="store_true", help="compare the picks of many runs with the true best"
    )
    parser.add_argument("--matmul", action="store_true", help="time each search to within 2%% of the best")
    parser.add_argument("--alone", action="store_true", help="count false winners; search a huge space")
    parser.add_argument("--python", action="store_true", help="time warm calls inside a running Python")
    parser.add_argument("--repeats", type=int, default=3, help="of each process in --add (%(default)s)")
    parser.add_argument(
        "--runs", type=int, default=20, help="of autotune at each size in --picks (%(default)s)"
    )
    parser.add_argument("--seeds", type=int, default=5, help="of each search in --matmul (%(default)s)")
    parser.add_argument(
        "--peer-seconds", type=float, default=60, help="the peer's limit in --matmul (%(default)s)"
    )
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "autotune")
    parser.add_argument("--output", type=Path, default=ROOT / "build" / "peer_benchmark.json")
    arguments = parser.parse_args()
    if not arguments.program.is_file():
        parser.error(f"{arguments.program} is not there: build it, or give --program")
    if min(arguments.repeats, arguments.runs, arguments.seeds, arguments.peer_seconds) <= 0:
        parser.error("counts and times must be positive")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    try:
        from . import alone, in_python, sections  # noqa: PLC0415 (so that --help works without CuPy)

        machine = {"kernel_tuner": version("kernel_tuner"), "cores": len(os.sched_getaffinity(0))}
    except ImportError as error:
        sys.exit(f"{error}. The benchmark needs: pip install . kernel_tuner cupy-cuda13x")

    with tempfile.TemporaryDirectory() as scratch:
        tools = Tools(arguments.program.resolve(), Path(scratch))
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        machine["gpu"] = timed(query, tools.new_folder())[1].strip()
        print("{gpu}; {cores} cores; Kernel Tuner {kernel_tuner}".format(**machine), flush=True)
        every = {
            "add": partial(sections.add, tools, arguments.repeats),
            "picks": partial(sections.picks, tools, arguments.runs),
            "matmul": partial(sections.matmul, tools, arguments.seeds, arguments.peer_seconds),
            "alone": partial(alone.alone, tools),
            "python": partial(in_python.in_python, tools),
        }
        tools.warm_up()
        results: dict[str, Any] = {"machine": machine}
        for name in [name for name in every if getattr(arguments, name)] or every:
            start = time.perf_counter()
            results[name], markdown = every[name]()
            print(f"\n{markdown}", flush=True)
            print(f"--{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
            arguments.output.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
