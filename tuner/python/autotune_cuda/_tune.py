"""The calls that tune."""

import json
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, overload

from autotune_cuda._call import Shape, Sides, is_recording_graph
from autotune_cuda._engine import Settings, run_tuning, tune_call
from autotune_cuda._errors import Refusal
from autotune_cuda._frameworks import framework_of
from autotune_cuda._lookup import PathLike, absolute
from autotune_cuda._result import Result
from autotune_cuda._winners import Winners

Size = int | str | Mapping[str, int | str]


def size_flag(size: Size) -> str:
    if isinstance(size, Mapping):
        return "--size=" + ",".join(f"{name}={value}" for name, value in size.items())
    return f"--size={size}"


def tune_file(
    file: PathLike,
    *,
    settings: Settings,
    kernel: str = "",
    params: Mapping[str, Sequence[int | str]] | None = None,
    sizes: Size | Sequence[Size] = (),
    device: int = 0,
) -> Result:
    path = Path(file).absolute()
    kind = "capture" if path.is_dir() else "spec" if path.suffix == ".json" else "source"
    arguments = [f"--{kind}={path}", *([f"--kernel={kernel}"] if kernel else [])]
    for name, values in (params or {}).items():
        arguments.append(f"--set=params.{name}={json.dumps(list(values), default=int)}")
    arguments += map(size_flag, [sizes] if isinstance(sizes, int | str | Mapping) else sizes)
    return run_tuning(arguments, device, settings)


def tune_launch(
    kernel: Any,
    grid: Sides,
    block: Sides,
    args: Sequence[Any] = (),
    *,
    settings: Settings,
    shared_bytes: int = 0,
    stream: Any = None,
    cooperative: bool = False,
) -> Result:
    shape, framework = Shape.of(grid, block, shared_bytes), framework_of(kernel)
    stream = framework.stream_of(stream)
    if is_recording_graph(stream):
        raise Refusal("a stream is being captured into a graph; tune before the capture begins")
    return tune_call(framework.call_of(kernel, shape, args, stream, cooperative), settings)


@overload
def tune(
    file: PathLike,
    /,
    *,
    kernel: str = "",
    params: Mapping[str, Sequence[int | str]] | None = None,
    sizes: Size | Sequence[Size] = (),
    device: int = 0,
    budget: int | str | None = None,
    profiles: PathLike = "",
    flags: Sequence[str] = (),
) -> Result: ...


@overload
def tune(
    kernel: Any,
    grid: Sides,
    block: Sides,
    args: Sequence[Any] = (),
    *,
    shared_bytes: int = 0,
    stream: Any = None,
    cooperative: bool = False,
    budget: int | str | None = None,
    profiles: PathLike = "",
    flags: Sequence[str] = (),
) -> Result: ...


def tune(
    *arguments: Any,
    budget: int | str | None = None,
    profiles: PathLike = "",
    flags: Sequence[str] = (),
    **keywords: Any,
) -> Result:
    """Finds the fastest launch that gives the baseline's results, and stores it.

    It takes a CuPy RawKernel, a Numba kernel or a cuda.core Kernel, with a launch that is known to be right.
    The kernel does not run in this process, and no array changes. The winner is verified for these arguments.

        best = tune(saxpy, grid, block, (n, a, x, y))
        saxpy(best.grid, best.block, (n, a, x, y))

    It also takes a spec, a capture's folder, or a CUDA source file whose spec is then inferred.

        best = tune("scale.cu", kernel="scale<ITEMS>", params={"ITEMS": [1, 2, 4]}, sizes=["16M"])

    `flags` takes any other options of the command. Raises BadInput, Refusal or Unavailable.
    """
    is_file = bool(arguments) and isinstance(arguments[0], str | os.PathLike)
    settings = Settings(absolute(profiles), budget, shlex.split(flags) if isinstance(flags, str) else flags)
    return (tune_file if is_file else tune_launch)(*arguments, settings=settings, **keywords)


def tuned(kernel: Any, *, budget: int | str | None = None, profiles: PathLike = "") -> Any:
    """Wraps a kernel, so that it is tuned at its first launch in each range of sizes. It is also a decorator.

        fast = tuned(saxpy)
        fast(grid, block, (n, a, x, y))      # CuPy
        fast[grid, block](n, a, x, y)        # Numba
        fast(stream, config, n, a, x, y)     # cuda.core, in place of launch(stream, config, saxpy, ...)

    Only a block that is proved to give the same results for all arguments is applied. The winners are stored
    for later processes. If tuning fails, it warns, and launches the kernel as it is.
    """
    return framework_of(kernel).wrap(kernel, Winners(Settings(absolute(profiles), budget)))
