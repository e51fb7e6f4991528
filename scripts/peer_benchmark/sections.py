"""The comparisons. Each returns its runs, and a Markdown table of them."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from statistics import median
from typing import Any

from .judge import true_times_us
from .problems import PROBLEMS, name_of
from .tools import Run, Tools

ADDS = ("add 2^20", "add 2^24")
MATMUL = "matmul 2048"
PEER_PICKS = 5
NEAR = 2.0  # percent slower than the best
LEADER = 1.2  # times the best
BUDGETS = (32, 64, 100, 160, 256)

Section = tuple[dict[str, Any], str]


@cache
def truth(problem: str) -> dict[str, float]:
    return true_times_us(PROBLEMS[problem])


@cache
def truth_under_nvcc(problem: str) -> dict[str, float]:
    """Time the leading configs again as nvcc compiles them. The others are too slow to matter."""
    times = truth(problem)
    bar = min(times.values()) * LEADER
    leaders = [config for config in PROBLEMS[problem].configs() if times[name_of(config)] <= bar]
    return times | true_times_us(PROBLEMS[problem], nvcc_configs=leaders)


def loss(problem: str, run: Run) -> float:
    """Return by how many percent the judge found a pick slower than the best.

    The two compilers make other code of matmul, so each tool's pick is judged on its own compiler's code.
    """
    times = truth_under_nvcc(problem) if problem == MATMUL and run.get("uses_nvcc") else truth(problem)
    return 100 * (times[run["pick"]] / min(times.values()) - 1)


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def add(tools: Tools, repeats: int) -> Section:
    """Tune the whole add space, with compile caches cold and then warm."""
    data, rows = {}, []
    for problem in ADDS:
        runs: dict[str, dict[str, list[Run]]] = {"cold": {}, "warm": {}}
        for _ in range(repeats):
            caches = [tools.new_folder() for _ in range(3)]
            for by_tool in runs.values():
                by_tool.setdefault("autotune", []).append(tools.autotune(problem, caches[0]))
                by_tool.setdefault("Kernel Tuner", []).extend(tools.peer(problem, caches[1]))
                by_tool.setdefault("Kernel Tuner, `defines={}`", []).extend(
                    tools.peer(problem, caches[2], macros=False)
                )
        for state, by_tool in runs.items():
            ours = median(run["process_seconds"] for run in by_tool["autotune"])
            for tool, repeated in by_tool.items():
                whole = median(run["process_seconds"] for run in repeated)
                inner = "" if tool == "autotune" else f"{median(run['seconds'] for run in repeated):.2f} s"
                slower = median(loss(problem, run) for run in repeated)
                tried = str(repeated[0]["tried"])
                rows.append(
                    [
                        problem,
                        state,
                        tool,
                        tried,
                        f"{whole:.2f} s",
                        f"{whole / ours:.1f}",
                        inner,
                        f"{slower:.1f}%",
                    ]
                )
        data[problem] = {"runs": runs, "true_times_us": truth(problem)}
    header = [
        "Problem",
        "Caches",
        "Tool",
        "Configs",
        "Process",
        "Over autotune's",
        "Without start-up",
        "Pick slower by",
    ]
    return data, table(header, rows)


def picks(tools: Tools, count: int) -> Section:
    """Tune the whole add space many times, and see how far each pick is from the best."""
    data, rows = {}, []
    caches = tools.new_folder()
    for problem in ADDS:
        runs = {
            "autotune": [tools.autotune(problem, caches, seed=seed) for seed in range(count)],
            "Kernel Tuner": tools.peer(
                problem, caches, runs=min(count, PEER_PICKS), macros=False
            ),  # the same code, compiled less often
        }
        for tool, repeated in runs.items():
            losses = [loss(problem, run) for run in repeated]
            rows.append([problem, tool, str(len(repeated)), f"{median(losses):.2f}%", f"{max(losses):.2f}%"])
        data[problem] = {"runs": runs, "true_times_us": truth(problem)}
    return data, table(["Problem", "Tool", "Runs", "Median pick slower by", "Worst"], rows)


def climb(tools: Tools, seed: int) -> list[Run]:
    """Run autotune from cold with ever larger budgets, until its final pick is near the best."""
    runs: list[Run] = []
    for budget in BUDGETS:
        run = tools.autotune(MATMUL, tools.new_folder(), budget, seed)
        runs.append(run | {"seconds": run["process_seconds"]})
        if loss(MATMUL, run) <= NEAR:
            break
    return runs


def median_arrival(arrivals: list[tuple[float, bool]]) -> str:
    """A search that never arrived needs more than it ran for, which can make the median a lower bound."""
    least = median(seconds for seconds, _ in arrivals)
    most = median(seconds if arrived else math.inf for seconds, arrived in arrivals)
    return f"{'' if least == most else 'over '}{least:.1f} s"


def matmul(tools: Tools, seeds: int, peer_seconds: float) -> Section:
    """Time each tool's search, from cold, until its pick is near the best. Every config needs a compile."""
    times = truth(MATMUL)
    lock = str(tools.new_folder() / "gpu.lock")

    def evolve(seed: int) -> list[Run]:
        options = {"time_limit": peer_seconds}
        job = {"strategy": "genetic_algorithm", "strategy_options": options, "seed": seed, "lock": lock}
        (run,) = tools.peer(MATMUL, tools.new_folder(), **job)
        return [*run.pop("leaders"), run]

    searches = {"autotune": [climb(tools, seed) for seed in range(seeds)]}
    with ThreadPoolExecutor(seeds) as pool:  # each search uses one core
        searches["Kernel Tuner, genetic, without start-up"] = list(pool.map(evolve, range(seeds)))

    rows = []
    for tool, by_seed in searches.items():
        arrivals = []
        for seed, steps in enumerate(by_seed):
            step = next((step for step in steps if loss(MATMUL, step) <= NEAR), steps[-1])
            arrivals.append((step["seconds"], loss(MATMUL, step) <= NEAR))
            rows.append(
                [
                    tool,
                    str(seed),
                    median_arrival(arrivals[-1:]),
                    str(step["tried"]),
                    f"{loss(MATMUL, step):.1f}%",
                ]
            )
        rows.append([tool, "median", median_arrival(arrivals), "", ""])
    header = ["Tool", "Seed", f"Time to within {NEAR:g}%", f"Configs of {len(times)}", "Pick slower by"]
    return {"searches": searches, "true_times_us": times}, table(header, rows)
