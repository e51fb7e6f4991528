"""Captures the kernel of a PyTorch extension that knows nothing of autotune, and tunes the capture."""

import os
from pathlib import Path

import autotune_cuda as autotune
import torch
from torch.utils.cpp_extension import load

# With the PTX in the extension, autotune can prove another block safe.
os.environ.setdefault("TORCH_CUDA_ARCH_LIST", "{}.{}+PTX".format(*torch.cuda.get_device_capability()))
load("softsign", [str(Path(__file__).with_name("softsign.cu"))], is_python_module=False)

x = torch.randn(1 << 22, device="cuda")
expected = torch.ops.example.softsign(x)

with autotune.capture("captures") as captures:
    y = torch.ops.example.softsign(x)
assert torch.equal(y, expected)

best = autotune.tune(captures[0])
print(f"{best.kernel}: <<<{best.grid[0]}, {best.block[0]}>>> is {best.speedup:.2f}x as fast")
