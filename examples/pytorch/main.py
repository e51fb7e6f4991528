"""Builds gather.cu as a PyTorch extension, tunes it on real tensors, and checks it against indexing."""

import shlex
import subprocess
import sys
from pathlib import Path

SKIPPED = 77

try:
    import torch
    from torch.utils.cpp_extension import load
except ImportError as error:
    print(f"skipped: PyTorch is missing ({error})")
    sys.exit(SKIPPED)


def pkg_config(option: str) -> list[str]:
    """The flags, quoted again because PyTorch writes them into a shell command."""
    flags = subprocess.check_output(["pkg-config", option, "autotune-tuner"], text=True)
    return [shlex.quote(flag) for flag in shlex.split(flags)]


def main() -> int:
    if not torch.cuda.is_available():
        print("skipped: there is no GPU")
        return SKIPPED

    load(
        name="gather",
        sources=[str(Path(__file__).with_name("gather.cu"))],
        extra_cuda_cflags=pkg_config("--cflags"),
        extra_ldflags=pkg_config("--libs"),
        is_python_module=False,
    )
    rows = torch.randint(50_000, (65_536,), device="cuda")
    tables = [torch.randn(50_000, 96, device="cuda", dtype=dtype) for dtype in (torch.float32, torch.float64)]
    for table in tables:
        time_us, baseline_us = torch.ops.example.tune(table, rows)
        print(f"{table.dtype}: {time_us:.1f} us, against {baseline_us:.1f} us untuned")
    for table in tables:
        for count in (len(rows), 1009, 1, 0):
            if not torch.equal(torch.ops.example.gather(table, rows[:count]), table[rows[:count]]):
                print(f"{table.dtype}, {count} rows: wrong result")
                return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
