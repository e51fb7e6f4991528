"""The kernels and spaces. Both tools and the judge take them from the built-in kernels' specs."""

import itertools
import json
import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
KERNELS = ROOT / "kernels"

Config = dict[str, int]

# NVRTC has no standard library, and this is all that the kernels take from it.
CSTDDEF = "namespace std { using size_t = decltype(sizeof(0)); }"


def name_of(config: Config) -> str:
    """Name a config, the same whichever tool reports it."""
    return " ".join(f"{knob}={value}" for knob, value in sorted(config.items()))


def flatten(file: str) -> str:
    """Return a kernel's source with its includes pasted in."""
    text = (KERNELS / file).read_text().replace("#pragma once", "").replace("#include <cstddef>", CSTDDEF)
    return re.sub(r'#include "(.+)"', lambda match: flatten(match[1]), text)


@dataclass(frozen=True)
class Problem:
    """A built-in kernel at one size."""

    kernel: str
    size: dict[str, int]
    overrides: dict[str, Any]  # of keys in the spec
    judge_launches: int  # in one graph: enough for about a millisecond

    @property
    def spec_path(self) -> Path:
        return KERNELS / f"{self.kernel}.tune.json"

    @cached_property
    def spec(self) -> dict[str, Any]:
        return {**json.loads(self.spec_path.read_text()), **self.overrides}

    @cached_property
    def knobs(self) -> dict[str, list[int]]:
        block = {f"block_{axis}": values for axis, values in self.spec["block"].items()}
        return {**block, **self.spec["params"]}

    def evaluate(self, expression: str, config: Config) -> int:
        """Evaluate an expression of the project's own spec, which reads like Python."""
        scope = {"__builtins__": {}, "ceil_div": lambda a, b: -(-a // b), **self.size, **config}
        return int(eval(expression, scope))

    def configs(self) -> list[Config]:
        every = (
            dict(zip(self.knobs, values, strict=True)) for values in itertools.product(*self.knobs.values())
        )
        return [c for c in every if all(self.evaluate(rule, c) for rule in self.spec.get("where", []))]

    def instance(self, config: Config) -> str:
        """Return the kernel's C++ name, with its template arguments."""
        return re.sub(r"\w+", lambda word: str(config.get(word[0], word[0])), self.spec["kernel"])

    def block(self, config: Config) -> tuple[int, ...]:
        return tuple(config[f"block_{axis}"] for axis in self.spec["block"])

    def threads(self, config: Config) -> tuple[int, ...]:
        return tuple(self.evaluate(expression, config) for expression in self.spec["threads"])

    def grid(self, config: Config) -> tuple[int, ...]:
        return tuple(math.ceil(t / b) for t, b in zip(self.threads(config), self.block(config), strict=True))

    def arguments(self) -> list[Any]:
        """Return NumPy scalars, and arrays of seeded random numbers."""
        random = np.random.default_rng(0)
        return [
            random.random(self.evaluate(argument["count"], {}), dtype=argument["type"]) * 2 - 1
            if "count" in argument
            else np.dtype(argument["type"]).type(self.evaluate(argument["value"], {}))
            for argument in self.spec["args"]
        ]


ADD_SPACE = {
    "block": {"x": list(range(32, 1025, 32))},
    "params": {"WIDTH": [1, 2, 4], "ITEMS": [1, 2, 4]},
    "waves": [0],
}

PROBLEMS = {
    "add 2^20": Problem("add_vectorized", {"n": 2**20}, ADD_SPACE, judge_launches=200),
    "add 2^24": Problem("add_vectorized", {"n": 2**24}, ADD_SPACE, judge_launches=20),
    "matmul 2048": Problem("matmul", {"m": 2048, "n": 2048, "k": 2048}, {}, judge_launches=2),
}
