"""The package on a real GPU. It needs CuPy, PyTorch, Numba and cuda.core, and is skipped without them.

$BUILD names a build folder. With no $BUILD, it tests the package that is installed.
"""

import importlib.util
import os
import subprocess
import sys
import unittest
from pathlib import Path

from scripted import ROOT, ScriptTest, copy_package

SKIPPED = 77
PRELUDE = '''
import cupy, numpy, torch

module = cupy.RawModule(code="""
__constant__ float factor;
extern "C" __global__ void scale(int n, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = factor * x[i];
}
extern "C" __global__ void tied(int n, const float* x, float* y) {
  const int i = blockIdx.x * 32 + threadIdx.x;
  if (i < n) y[i] = x[i];
}
extern "C" __global__ void faults(int n, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (blockDim.x == 512) __trap();
  if (i < n) y[i] = x[i];
}""")
cupy.ndarray(1, "float32", module.get_global("factor"))[...] = 3
n = 1 << 22
x, y = cupy.random.rand(n, dtype="float32"), cupy.zeros(n, "float32")
args = cupy.int32(n), x, y
'''
TWO_KERNELS = """
import cupy, itertools, os, shutil, subprocess
from pathlib import Path

SOURCES = {
    name: f'extern "C" __global__ void k(float* y) {{ y[blockIdx.x * {side} + threadIdx.x] += 1; }}'
    for name, side in [("free", "blockDim.x"), ("tied", "32")]
}
n = 1 << 22
y = cupy.zeros(n, "float32")

def build(name, kind, path, more_source=""):
    Path("k.cu").write_text(SOURCES[name] + more_source)
    arch = "-arch=sm_" + cupy.cuda.Device().compute_capability
    subprocess.run(["nvcc", "-" + kind, arch, "k.cu", "-o", path], check=True)
"""


class OnGpu(ScriptTest):
    prelude = PRELUDE

    def setUp(self):
        super().setUp()
        self.environment["AUTOTUNE_PROFILES"] = str(self.folder / "profiles")
        if "BUILD" in os.environ:
            build = Path(os.environ["BUILD"])
            copy_package(
                self.folder,
                {"bin/autotune": build / "autotune", "lib": build / "lib", "share": build / "share"},
            )

    def test_the_examples_run(self):
        for example in sorted((ROOT / "examples/python").glob("*.py")):
            with self.subTest(example.name):
                ran = self.command(sys.executable, example)
                self.assertEqual(ran.returncode, 0, ran.stderr)
                self.assertNotIn("is launched as it is", ran.stderr)

    def test_every_winner_gives_the_result_and_tuning_changes_no_array(self):
        lines = self.prints("""
            for name, factor in [("scale", 3), ("tied", 1), ("faults", 1)]:
                kernel = module.get_function(name)
                y[...] = 0
                best = autotune.tune(kernel, n // 32, 32, args)
                assert not y.any()
                kernel(best.grid, best.block, args)
                print(best.block_freedom, bool((y == factor * x).all()))""")
        self.assertEqual(lines, ["any True", "fixed True", "tested True"])

    def test_work_that_is_queued_in_another_stream_is_waited_for(self):
        lines = self.prints("""
            gather = cupy.RawKernel('''
            extern "C" __global__ void gather(const int* at, const float* x, float* y) {
              const int i = blockIdx.x * blockDim.x + threadIdx.x;
              y[i] = x[at[i]];
            }''', "gather")
            gather.compile()
            at = torch.full((n,), 2**31 - 1, dtype=torch.int32, device="cuda")
            valid = torch.arange(n, dtype=torch.int32, device="cuda")
            torch.cuda.synchronize()
            with torch.cuda.stream(torch.cuda.Stream()):
                torch.cuda._sleep(10**9)
                at.copy_(valid)
            print(autotune.tune(gather, n // 32, 32, (at, x, y)).block != (32, 1, 1))""")
        self.assertEqual(lines, ["True"])

    def test_a_wrapper_is_right_at_every_size_and_inside_a_graph(self):
        self.prints("""
            fast = autotune.tuned(module.get_function("scale"))
            for size in [n, n - 1, n - 100_000, 1000]:
                y[...] = 0
                fast(((size + 31) // 32,), (32,), (cupy.int32(size), x, y))
                assert (y[:size] == 3 * x[:size]).all() and not y[size:].any()
            cupy.cuda.Device().synchronize()
            with cupy.cuda.Stream(non_blocking=True) as stream:
                stream.begin_capture()
                fast((n // 64,), (64,), args)
                stream.end_capture().launch()
                stream.synchronize()
            assert (y == 3 * x).all()""")
        self.assertNotIn("is launched as it is", self.notes)

    def test_numba_and_cuda_core_kernels_are_tuned_on_tensors(self):
        lines = self.prints("""
            from numba import cuda
            from cuda.core import Program

            @cuda.jit
            def add_one(a):
                i = cuda.grid(1)
                if i < a.size: a[i] += 1

            code = Program('''extern "C" __global__ void add_one(float* a) {
              a[blockIdx.x * blockDim.x + threadIdx.x] += 1;
            }''', "c++").compile("ptx")
            tensor = torch.zeros(n, device="cuda")
            for kernel in [add_one, code.get_kernel("add_one")]:
                best = autotune.tune(kernel, n // 32, 32, (tensor,))
                print(best.block_freedom, best.block != (32, 1, 1), tensor.any().item())""")
        self.assertEqual(lines, ["any True False"] * 2)

    def test_a_kernel_from_a_file_is_tuned_as_it_was_loaded(self):
        self.prelude = TWO_KERNELS
        lines = self.prints("""
            from cuda.core import Device, LaunchConfig, ObjectCode, launch
            Device().set_current()
            for kind, name in itertools.product(["ptx", "fatbin", "cubin"], ["free", "tied"]):
                paths = [f"kept.{name}.{kind}", f"rebuilt.{name}.{kind}"]
                build(name, kind, paths[0], "__device__ int only_in_the_kept_file;")
                build(name, kind, paths[1])
                modules = [cupy.RawModule(path=path) for path in paths]
                codes = [getattr(ObjectCode, "from_" + kind)(path) for path in paths]
                kernels = [m.get_function("k") for m in modules] + [c.get_kernel("k") for c in codes]
                build("tied" if name == "free" else "free", kind, paths[1])
                freedoms = []
                for kernel in kernels:
                    best = autotune.tune(kernel, n // 32, 32, (y,))
                    y[...] = 0
                    if isinstance(kernel, cupy.RawKernel): kernel(best.grid, best.block, (y,))
                    else:
                        config = LaunchConfig(grid=best.grid, block=best.block)
                        launch(Device().default_stream, config, kernel, y.data.ptr)
                    assert (y == 1).all(), (kind, name, best.block)
                    assert name == "tied" or best.block != (32, 1, 1), kind
                    freedoms.append(best.block_freedom)
                print(*freedoms)""")
        with_ptx = ["any tested any tested", "fixed tested fixed tested"]
        self.assertEqual(lines, [*with_ptx, *with_ptx, *["tested tested tested tested"] * 2])

    def test_a_kernel_is_tuned_with_the_headers_that_it_was_compiled_with(self):
        self.prelude = TWO_KERNELS
        self.environment["CUPY_CACHE_DIR"] = str(self.folder / "cupy")
        lines = self.prints("""
            kernels = [
                cupy.RawKernel(f'#include "{name}.h"', "k", ("-I" + os.getcwd(),)) for name in "abcd"
            ]
            for name in "abcd": Path(name + ".h").write_text(SOURCES["tied"])
            for kernel in kernels: kernel.compile()
            Path("b.h").write_text(SOURCES["free"])
            os.remove("c.h")
            Path("d.h").write_text("__device__ void gone();" + SOURCES["free"].replace("{", "{ gone();"))
            shutil.rmtree(os.environ["CUPY_CACHE_DIR"])
            for kernel in kernels:
                best = autotune.tune(kernel, n // 32, 32, (y,))
                print(best.block_freedom, best.block[0])""")
        self.assertEqual(lines, ["fixed 32", *["tested 32"] * 3])

    def test_a_kernel_keeps_its_proof_and_its_internal_variables_however_it_is_built(self):
        self.prelude = TWO_KERNELS
        script = """
            Path("k.h").write_text('''
            namespace { __device__ int count; }
            static __device__ __noinline__ int index() { return blockIdx.x * blockDim.x + threadIdx.x; }
            extern "C" __global__ void set(int value) { count = value; }
            extern "C" __global__ void k(float* y) { if (index() < count) y[index()] += 1; }''')
            for option in OPTIONS:
                for code in [Path("k.h").read_text(), f'#include "{os.getcwd()}/k.h"']:
                    module = cupy.RawModule(code=code, options=(option,))
                    module.get_function("set")((1,), (1,), (cupy.int32(n),))
                    best = autotune.tune(module.get_function("k"), n // 32, 32, (y,))
                    print("no PTX" not in best.block_freedom_reason, best.unverifiable or "verified")"""
        self.assertEqual(self.prints(script.replace("OPTIONS", '["-rdc=true", "-G"]')), ["True verified"] * 4)
        self.environment["CUPY_COMPILE_WITH_PTX"] = "1"
        self.assertEqual(self.prints(script.replace("OPTIONS", '["-std=c++17"]')), ["True verified"] * 2)

    def test_tuning_reloads_no_module_and_follows_a_reload(self):
        lines = self.prints("""
            kernel = module.get_function("scale")
            cupy.clear_memo()
            best = autotune.tune(kernel, n // 32, 32, args)
            kernel(best.grid, best.block, args)
            print((y == 3 * x).all())""")
        self.prelude = TWO_KERNELS
        lines += self.prints("""
            build("free", "ptx", "k.ptx")
            kernel = cupy.RawModule(path="k.ptx").get_function("k")
            fast = autotune.tuned(kernel)
            fast((n // 32,), (32,), (y,))
            build("tied", "ptx", "k.ptx")
            cupy.clear_memo()
            kernel.compile()
            fast((n // 32,), (32,), (y,))
            print((y == 2).all(), autotune.tune(kernel, n // 32, 32, (y,)).block_freedom)""")
        self.assertEqual(lines, ["True", "True fixed"])

    def test_reading_a_kernels_code_breaks_no_graph_of_another_stream(self):
        self.prelude = TWO_KERNELS
        lines = self.prints("""
            build("free", "ptx", "k.ptx")
            kernel, other = cupy.RawModule(path="k.ptx").get_function("k"), cupy.zeros(32, "float32")
            stream = cupy.cuda.Stream(non_blocking=True)
            stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
            kernel((1,), (32,), (other,), stream=stream)
            best = autotune.tune(kernel, n // 32, 32, (y,))
            stream.end_capture().launch()
            print(best.block_freedom, other.sum())""")
        self.assertEqual(lines, ["any 32.0"])

    def test_the_profiler_works_after_a_capture(self):
        lines = self.prints("""
            tensor = torch.ones(n, device="cuda")
            tensor.mul_(2)
            for _ in range(2):
                with autotune.capture() as captures: tensor.mul_(2)
            with torch.profiler.profile() as profile: print(len(captures), tensor.sum().item() / n)
            print(any(event.device_time_total > 0 for event in profile.key_averages()))""")
        self.assertEqual(lines, ["1 8.0", "True"])


if __name__ == "__main__":
    is_installed = all(map(importlib.util.find_spec, ["cupy", "torch", "numba", "tqdm"]))
    has_gpu = [sys.executable, "-c", "import torch; assert torch.cuda.is_available()"]
    if not is_installed or subprocess.run(has_gpu, check=False).returncode != 0:
        sys.exit(1 if os.environ.get("AUTOTUNE_REQUIRE_GPU") == "1" else SKIPPED)
    unittest.main()
