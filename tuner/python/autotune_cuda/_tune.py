"""Tunes in the `autotune` program, so that no faulting config can harm this process."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from autotune_cuda._errors import Refusal
from autotune_cuda._lookup import PathLike, absolute, forget
from autotune_cuda._program import run
from autotune_cuda._result import Result

Size = int | str | Mapping[str, int | str]


def size_flag(size: Size) -> str:
    if isinstance(size, Mapping):
        return "--size=" + ",".join(f"{name}={value}" for name, value in size.items())
    return f"--size={size}"


def tune(
    file: PathLike,
    *,
    kernel: str = "",
    params: Mapping[str, Sequence[int | str]] | None = None,
    sizes: Size | Sequence[Size] = (),
    budget: int | str | None = None,
    profiles: PathLike = "",
    device: int = 0,
    flags: Sequence[str] = (),
) -> Result:
    """Tunes a spec, or a CUDA source file whose spec is then inferred. It stores the winners for `find`.

        best = tune("scale.cu", kernel="scale<ITEMS>", params={"ITEMS": [1, 2, 4]}, sizes=["16M"])

    `flags` takes any other options of the command. Raises BadInput, Refusal or Unavailable.
    """
    path = Path(file).absolute()
    arguments = [f"--spec={path}" if path.suffix == ".json" else f"--source={path}", f"--device={device}"]
    options = {"kernel": kernel, "budget": budget, "profiles": absolute(profiles)}
    arguments += [f"--{name}={value}" for name, value in options.items() if value not in ("", None)]
    for name, values in (params or {}).items():
        arguments.append(f"--set=params.{name}={json.dumps(list(values), default=int)}")
    arguments += map(size_flag, [sizes] if isinstance(sizes, int | str | Mapping) else sizes)
    try:
        output = json.loads(run(["tune", *arguments, *flags, "--json", "--require-gpu"]))
    finally:
        forget(profiles)
    if not output["results"]:
        raise Refusal("nothing was tuned, since the profile is fresh; leave out --if-needed")
    first, *others = output["results"]
    folder = str(Path(output["profile"]).parent)
    return Result.from_json(first, folder, tuple(Result.from_json(other, folder) for other in others))
