"""One process of Kernel Tuner. Its argument is a job as JSON, and it writes JSON to the job's `output`."""

import fcntl
import json
import random
import sys
import time
from datetime import datetime
from pathlib import Path
from typing import Any

import cupy
import kernel_tuner
import numpy as np
from kernel_tuner.observers import BenchmarkObserver

from .problems import PROBLEMS, Problem, flatten, name_of


class Turns(BenchmarkObserver):  # type: ignore[misc]
    """Lets searches compile side by side, yet time one at a time. The wait comes off the clock."""

    def __init__(self, lock: str) -> None:
        self.file = Path(lock).open("w")  # noqa: SIM115 (held for as long as the process runs)
        self.waited = 0.0

    def before_start(self) -> None:
        start = time.perf_counter()
        fcntl.flock(self.file, fcntl.LOCK_EX)
        self.waited += time.perf_counter() - start

    def get_results(self) -> dict[str, float]:
        fcntl.flock(self.file, fcntl.LOCK_UN)
        return {"waited": self.waited}


def tune(problem: Problem, arguments: list[Any], job: dict[str, Any]) -> dict[str, Any]:
    """Return the seconds that tune_kernel took, and each new leader with the time it took the lead."""
    # By default Kernel Tuner defines a macro for each knob, and so compiles each config. Ours have a prefix
    # only because the plain names are those of the kernels' template parameters.
    macros = {f"tuned_{knob}": lambda config, knob=knob: config[knob] for knob in problem.knobs}
    start = time.time()
    results, _ = kernel_tuner.tune_kernel(
        problem.spec["kernel"],
        flatten(problem.spec["source"]),
        problem.threads,
        arguments,
        dict(problem.knobs),
        block_size_names=[knob for knob in problem.knobs if knob.startswith("block_")],
        restrictions=problem.spec.get("where"),
        defines=macros if job.get("macros", True) else {},
        lang="CUPY",
        compiler_options=["--std=c++17"],
        strategy=job.get("strategy"),
        strategy_options=job.get("strategy_options"),
        observers=[Turns(job["lock"])] if "lock" in job else None,
        quiet=True,
    )
    seconds = time.time() - start

    leaders, tried, best, waited = [], set(), float("inf"), 0.0
    for result in results:
        name = name_of({knob: int(result[knob]) for knob in problem.knobs})
        tried.add(name)
        waited = max(waited, result.get("waited", 0))
        if "__error__" not in result and isinstance(result["time"], float) and result["time"] < best:
            best = result["time"]
            at = datetime.fromisoformat(result["timestamp"]).timestamp() - start - waited
            leaders.append({"pick": name, "seconds": at, "tried": len(tried)})
    return {"seconds": seconds - waited, "tried": len(tried), "pick": leaders[-1]["pick"], "leaders": leaders}


def main() -> None:
    job = json.loads(sys.argv[1])
    problem = PROBLEMS[job["problem"]]
    random.seed(job.get("seed", 0))
    np.random.seed(job.get("seed", 0))  # noqa: NPY002 (the generator that Kernel Tuner draws from)
    arguments = problem.arguments()
    cupy.cuda.runtime.free(0)  # starts the context
    Path(job["output"]).write_text(
        json.dumps([tune(problem, arguments, job) for _ in range(job.get("runs", 1))])
    )


if __name__ == "__main__":
    main()
