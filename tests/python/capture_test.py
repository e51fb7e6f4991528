"""`with autotune.capture(...)`, on the driver and the CUPTI of host_gpu.cpp."""

import json
import os

from launch_test import CUDA_CORE
from scripted import BUILD, ScriptedTest

EXTENSION = """
#include <cuda.h>
extern "C" __global__ void twice(float* y) { y[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }
extern "C" int launch_twice(CUfunction function, float* y) {
  void* arguments[] = {&y};
  return 1 + cuLaunchKernel(function, 256, 1, 1, 256, 1, 1, 0, nullptr, arguments, nullptr);
}
"""


class Capture(ScriptedTest):
    prelude = (
        CUDA_CORE
        + """
def run(kernel, grid=256):
    launch(stream, LaunchConfig(grid=grid, block=256), kernel, *scalars, x.ptr, y.ptr)

def compiled(name):
    return cubin_of(SOURCE.replace("scale", name)).get_kernel(name)

ctypes.CDLL(f"libcupti.so.{driver.cuDriverGetVersion()[1] // 1000}")
"""
    )

    def test_each_block_captures_its_own_launches_and_the_capture_tunes(self):
        lines = self.prints("""
            with autotune.capture("first") as captures:
                run(compiled("small"), 64), run(compiled("large"))
            print(*(folder.name for folder in captures), autotune.tune(captures[0]).block)
            run(compiled("outside"))
            with autotune.capture("second", kernel="sma") as captures:
                run(compiled("small"), 64), run(compiled("large"))
            print(*(folder.name for folder in captures))""")
        self.assertEqual(lines, ["large small (128, 1, 1)", "small"])
        self.assertCountEqual(os.listdir(self.project / "first"), ["large", "small"])
        self.assertEqual(len(self.take_lines("launches")), 5)

    def test_an_extension_that_was_loaded_earlier_is_found_in_its_library(self):
        (self.project / "twice.cu").write_text(EXTENSION)
        nvcc = [os.environ["NVCC"], "-arch=sm_90", "twice.cu"]
        library = [
            "-shared",
            "-Xcompiler=-fPIC",
            "-o",
            "twice.so",
            f"-L{BUILD}/tests/host_gpu",
            "-l:libcuda.so.1",
        ]
        for flags in [["-cubin"], library]:
            built = self.command(*nvcc, *flags)
            self.assertEqual(built.returncode, 0, built.stderr)
        lines = self.prints("""
            from cuda.core import ObjectCode
            twice = ObjectCode.from_cubin(open("twice.cubin", "rb").read()).get_kernel("twice")
            extension = ctypes.CDLL("./twice.so")
            with autotune.capture() as captures:
                extension.launch_twice(ctypes.c_void_p(int(twice.handle)), ctypes.c_void_p(y.ptr))
                run(scale)
            print(*(folder.name for folder in captures), autotune.tune(captures[0]).grid)""")
        self.assertEqual(lines, ["twice (512, 1, 1)"])
        self.assertRegex(
            self.notes, "scale was not captured: .* launch it for the first time while capturing"
        )
        (launch,) = json.loads((self.project / "captures/twice/capture.json").read_text())["launches"]
        self.assertEqual([region["bytes"] for region in launch["regions"]], [4 * 65536])

    def test_an_exception_keeps_the_captures_and_frees_cupti(self):
        lines = self.prints("""
            for _ in range(2):
                try:
                    with autotune.capture():
                        run(compiled("early"))
                        raise KeyboardInterrupt
                except KeyboardInterrupt:
                    print("interrupted")""")
        self.assertEqual(lines, ["interrupted"] * 2)
        self.assertEqual(os.listdir(self.project / "captures"), ["early"])

    def test_bad_uses_name_their_cause(self):
        (self.project / "file").touch()
        self.assertRegex(
            self.raises('autotune.capture("file/captures").__enter__()'), "^BadInput .*file/captures"
        )
        nested = 'outer = autotune.capture(); outer.__enter__(); autotune.capture("inner").__enter__()'
        self.assertRegex(self.raises(nested), "^Unavailable .*already")
