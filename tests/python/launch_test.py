"""Tuning and wrapping a launch of a cuda.core kernel."""

import json

from scripted import ScriptedTest

PRELUDE = """
import ctypes, numpy
from cuda.bindings import driver
from cuda.core import Device, LaunchConfig, Program, ProgramOptions, Stream, launch

SOURCE = '''
extern "C" __global__ void scale(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i];
}'''

class Array:
    dtype = numpy.dtype("float32")
    def __init__(self, n):
        self.ptr = int(driver.cuMemAlloc(4 * n)[1])
        self.host = numpy.ctypeslib.as_array((ctypes.c_float * n).from_address(self.ptr))
        self.host[:] = range(n)
        self.__cuda_array_interface__ = dict(shape=(n,), typestr="<f4", data=(self.ptr, False), version=3)

class Tensor:
    "It has only DLPack."
    dtype = "torch.float32"
    def __init__(self, array):
        self.__dlpack__ = array.host.__dlpack__
    def __dlpack_device__(self):
        return 2, 0

Device().set_current()
stream = Stream.from_handle(int(driver.cuStreamCreate(1)[1]))
n = 65536
x, y = Array(n), Array(n)
"""
CUDA_CORE = (
    PRELUDE
    + """
def cubin_of(source):
    return Program(source, "c++", ProgramOptions(arch="sm_90")).compile("cubin")

code = cubin_of(SOURCE)
scale = code.get_kernel("scale")
scalars = numpy.int32(n), numpy.float32(2)
"""
)


class Launch(ScriptedTest):
    prelude = CUDA_CORE

    def test_the_callers_launch_is_the_baseline_and_never_runs(self):
        lines = self.prints("""
            best = autotune.tune(scale, 256, (256,), (*scalars, x, Tensor(y)), stream=stream)
            print(best.kernel, best.grid, best.block, best.shared_bytes, best.speedup, best.params)
            print((y.host == range(n)).all(), len(best.to_frame()) > 2, "scale" in best._repr_html_())""")
        self.assertRegex(lines[0], r"^scale.capture \(\d+, 1, 1\) \(128, 1, 1\) 0 2.0 \{\}")
        self.assertEqual(lines[1], "True True True")
        self.assertEqual(self.take_lines("launches"), [])

    def test_the_capture_has_the_very_arguments_and_the_types_of_the_arrays(self):
        addresses = self.prints("""
            from autotune_cuda import _call, _cuda_core
            shape = _call.Shape.of((16, 16), 256, 1024)
            _cuda_core.call_of(scale, shape, (*scalars, x, Tensor(y)), None).capture(".")
            print(x.ptr, y.ptr, sep="\\n")""")
        addresses = list(map(int, addresses))
        capture = json.loads((self.project / "capture.json").read_text())
        (launch,) = capture["launches"]
        self.assertEqual((launch["grid"], launch["shared_bytes"]), ([16, 16, 1], 1024))
        pointers = [address.to_bytes(8, "little").hex() for address in addresses]
        self.assertEqual(launch["arguments"], ["00000100", "00000040", *pointers])
        self.assertCountEqual(launch["array_types"], [{"address": at, "type": "float32"} for at in addresses])
        self.assertEqual([region["bytes"] for region in launch["regions"]], [4 * 65536] * 2)

    def test_the_winner_needs_no_more_shared_memory_than_the_function_allows(self):
        lines = self.prints("""
            best = autotune.tune(scale, 2048, 32, (*scalars, x, y), shared_bytes=16384)
            print(max(trial["shared_bytes"] for trial in best.trials))""")
        self.assertEqual(lines, [str(48 * 1024)])

    def test_bad_calls_name_their_cause(self):
        lines = self.prints("""
            def show(*arguments, **keywords):
                try: autotune.tune(*arguments, **keywords)
                except Exception as error: print(type(error).__name__, str(error).splitlines()[0])
            show(scale, 0, 256, (*scalars, x, y))
            show(scale, 256, 2.5, (*scalars, x, y))
            show(scale, 256, 2048, (*scalars, x, y))
            show(print, 256, 256)
            show(scale, 256, 256, (*scalars, x, "y"))
            driver.cuStreamBeginCapture(stream.handle, driver.CUstreamCaptureMode(0))
            show(scale, 256, 256, (*scalars, x, y), stream=stream)""")
        patterns = [
            "BadInput the grid is 0",
            "BadInput the block is 2.5",
            "BadInput the block is 2048",
            "BadInput .* pass a CuPy RawKernel",
            "TypeError",
            "Refusal .* captured into a graph",
        ]
        for line, pattern in zip(lines, patterns, strict=True):
            self.assertRegex(line, pattern)

    def test_only_the_copy_of_a_killed_process_is_swept_away(self):
        lines = self.prints("""
            import os
            from autotune_cuda._scratch import scratch_folder
            os.makedirs("autotune-launch-killed/data")
            with scratch_folder(".") as first:
                os.mkdir(first + "/data")
                with scratch_folder("."): print(len(os.listdir()), os.path.isdir(first))
            print(os.listdir())""")
        self.assertEqual(lines, ["2 True", "[]"])

    def test_a_wrapper_applies_no_block_that_is_only_tested_and_tunes_it_once(self):
        script = """
            fast = autotune.tuned(scale)
            for _ in range(2): fast(stream, LaunchConfig(grid=256, block=256), *scalars, x.ptr, y.ptr)"""
        self.prints(script)
        self.assertIn("not proved for other arguments", self.notes)
        self.prints(script)
        self.assertEqual(self.take_lines("launches"), ["scale 256 256"] * 4)
        self.assertEqual(len(self.take_lines("workers")), 1)

    def test_a_wrapper_that_cannot_tune_warns_once_and_launches_as_asked(self):
        self.environment["BUSY_GPU"] = "0"
        self.prints("""
            fast = autotune.tuned(scale)
            for grid in [256, 4096]:
                fast(stream, LaunchConfig(grid=grid, block=256), *scalars, x.ptr, y.ptr)""")
        self.assertEqual(self.notes.count("is launched as it is"), 1)
        self.assertEqual(self.take_lines("launches"), ["scale 256 256", "scale 4096 256"])
