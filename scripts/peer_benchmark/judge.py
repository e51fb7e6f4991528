"""Times every config of a space, with CUDA graphs and events, and with neither tool's code."""

import multiprocessing
import random
import statistics
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import numpy as np
from cupy.cuda import nvrtc

from .problems import KERNELS, Config, Problem, flatten, name_of

ROUNDS_FOR_ALL = 3
ROUNDS_FOR_CONTENDERS = 31
CONTENDER = 1.15  # times the best


def compile_cubin(source: str, architecture: str, instance: str, path: Path) -> str:
    """Write one instance's cubin, and return its mangled name."""
    program = nvrtc.createProgram(source, "kernel.cu", (), ())
    nvrtc.addNameExpression(program, instance)
    try:
        nvrtc.compileProgram(program, ("--std=c++17", f"-arch={architecture}"))
    except nvrtc.NVRTCError as error:
        raise RuntimeError(f"{instance}: {nvrtc.getProgramLog(program)}") from error
    path.write_bytes(nvrtc.getCUBIN(program))
    name: str = nvrtc.getLoweredName(program, instance)
    nvrtc.destroyProgram(program)
    return name


def compile_with_nvcc(file: str, architecture: str, instance: str, path: Path) -> str:
    """Like compile_cubin, which still gives the name, but the code is that of a program's own build."""
    name = compile_cubin(flatten(file), architecture, instance, path)
    program = path.with_suffix(".cu")
    program.write_text(f'#include "{file}"\nauto* kernel = &{instance};\n')
    subprocess.run(
        ["nvcc", "-cubin", f"-arch={architecture}", "-I", KERNELS, program, "-o", path], check=True
    )
    return name


def load_kernels(problem: Problem, configs: list[Config], uses_nvcc: bool, folder: str) -> dict[str, Any]:
    instances = sorted({problem.instance(config) for config in configs})
    file, architecture = problem.spec["source"], f"sm_{cupy.cuda.Device().compute_capability}"
    compile_one = (
        partial(compile_with_nvcc, file, architecture)
        if uses_nvcc
        else partial(compile_cubin, flatten(file), architecture)
    )
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(mp_context=spawn) as pool:
        paths = [Path(folder, f"{i}.cubin") for i in range(len(instances))]
        return {
            instance: cupy.RawModule(path=str(path)).get_function(name)
            for instance, path, name in zip(
                instances, paths, pool.map(compile_one, instances, paths), strict=True
            )
        }


def median_ms(graphs: dict[str, Any], stream: Any, rounds: int) -> dict[str, float]:
    """Replay the graphs back to back, in another order each round, so that drift touches all alike."""
    samples: dict[str, list[float]] = {name: [] for name in graphs}
    events = [cupy.cuda.Event() for _ in range(len(graphs) + 1)]
    for seed in range(rounds):
        order = random.Random(seed).sample(list(graphs), len(graphs))
        graphs[order[0]].launch(stream)  # untimed: it lets the host get ahead of the GPU
        events[0].record(stream)
        for i, name in enumerate(order):
            graphs[name].launch(stream)
            events[i + 1].record(stream)
        stream.synchronize()
        for i, name in enumerate(order):
            samples[name].append(cupy.cuda.get_elapsed_time(events[i], events[i + 1]))
    return {name: statistics.median(times) for name, times in samples.items()}


def upload(problem: Problem) -> tuple[Any, ...]:
    return tuple(cupy.asarray(a) if isinstance(a, np.ndarray) else a for a in problem.arguments())


def time_configs(problem: Problem, configs: list[Config], uses_nvcc: bool, folder: str) -> dict[str, float]:
    kernels = load_kernels(problem, configs, uses_nvcc, folder)
    arguments = upload(problem)
    cupy.cuda.Device().synchronize()
    stream = cupy.cuda.Stream(non_blocking=True)
    graphs = {}
    for config in configs:
        launch = partial(
            kernels[problem.instance(config)], problem.grid(config), problem.block(config), arguments
        )
        with stream:
            launch()  # a function cannot be loaded during a capture
            stream.begin_capture()
            for _ in range(problem.judge_launches):
                launch()
            graph = graphs[name_of(config)] = stream.end_capture()
        graph.launch(stream)  # the first replay is slow

    times = median_ms(graphs, stream, ROUNDS_FOR_ALL)
    bar = min(times.values()) * CONTENDER
    times |= median_ms(
        {name: graphs[name] for name in graphs if times[name] <= bar}, stream, ROUNDS_FOR_CONTENDERS
    )
    return {name: 1000 * ms / problem.judge_launches for name, ms in times.items()}


def true_times_us(problem: Problem, nvcc_configs: list[Config] | None = None) -> dict[str, float]:
    """Time each config in a process that ends, so that no context of the judge's helps or slows a tool.

    NVRTC compiles the whole space, unless `nvcc_configs` names the configs to compile with nvcc instead.
    """
    configs = nvcc_configs or problem.configs()
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        return pool.submit(time_configs, problem, configs, bool(nvcc_configs), folder).result()
