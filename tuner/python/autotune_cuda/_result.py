"""What `tune` returns."""

import html
import importlib
from dataclasses import dataclass, field
from typing import Any

from autotune_cuda._lookup import Dims
from autotune_cuda._program import run


@dataclass(frozen=True)
class Result:
    """The fastest correct launch at one size. It is the baseline's if nothing beat that by more than noise.

    `other_sizes` has the results for a spec's further sizes and variants. A notebook shows the whole report.
    """

    kernel: str
    size: dict[str, int]
    grid: Dims
    block: Dims
    shared_bytes: int
    params: dict[str, int | str]
    time_us: float
    baseline_us: float
    block_freedom: str
    block_freedom_reason: str = field(repr=False)
    unverifiable: str = field(repr=False)  # If this is not empty, it says why faster configs were not taken.
    trials: list[dict[str, Any]] = field(repr=False)
    profiles: str = field(repr=False)
    other_sizes: tuple["Result", ...] = field(default=(), repr=False)

    @classmethod
    def from_json(
        cls, result: dict[str, Any], profiles: str, other_sizes: tuple["Result", ...] = ()
    ) -> "Result":
        best, advice = result["best"], result.get("advice", {})
        return cls(
            result["kernel"],
            result["size"],
            tuple(best["grid"]),
            tuple(best["block"]),
            best["shared_bytes"],
            best["params"],
            best["time_us"],
            result["baseline"]["time_us"],
            result.get("block_freedom", "tested"),
            result.get("block_freedom_reason", ""),
            advice["reason"] if advice.get("verdict") == "unverifiable" else result.get("unverifiable", ""),
            result["trials"],
            profiles,
            other_sizes,
        )

    @property
    def speedup(self) -> float:
        return self.baseline_us / self.time_us

    def to_frame(self) -> Any:
        """Returns a pandas.DataFrame with a row for each trial, at every size."""
        rows = [
            {"kernel": result.kernel, "size": result.size, **trial}
            for result in (self, *self.other_sizes)
            for trial in result.trials
        ]
        return importlib.import_module("pandas").json_normalize(rows)

    def _repr_html_(self) -> str:
        page = run(["report", self.kernel.partition(".")[0], f"--profiles={self.profiles}", "-o", "-"])
        style = "width: 100%; height: 48em; border: 0"
        return f'<iframe sandbox srcdoc="{html.escape(page)}" style="{style}"></iframe>'
