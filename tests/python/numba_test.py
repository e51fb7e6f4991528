"""Tuning and wrapping a Numba kernel, whose PTX gives a proof."""

import json

from launch_test import PRELUDE
from scripted import ScriptedTest


class Numba(ScriptedTest):
    prelude = (
        PRELUDE
        + """
from numba import cuda

@cuda.jit
def scale(x, a, b, c, d, y):
    i = cuda.grid(1)
    if i < y.size:
        y[i] = a * x[i] + b + c + d

args = x, 2.0, 1.0, 1.0, 1.0, y
"""
    )

    def shapes(self):
        return [tuple(map(int, line.split()[1:])) for line in self.take_lines("launches")]

    def test_a_kernel_is_tuned_on_foreign_and_host_arrays_and_never_runs(self):
        lines = self.prints("""
            for first in [x, numpy.ones(n, "float32")]:
                best = autotune.tune(scale, 256, 256, (first, *args[1:]))
                print(best.kernel, best.grid, best.block)""")
        self.assertEqual(lines, ["scale.capture (512, 1, 1) (128, 1, 1)"] * 2)
        self.assertEqual(self.shapes(), [])

    def test_a_global_array_is_captured_and_keeps_its_address(self):
        (address,) = self.prints("""
            from autotune_cuda import _call, _numba
            table = cuda.as_cuda_array(x)

            @cuda.jit(device=True)
            def entry(i): return table[i]

            @cuda.jit
            def look_up(y): y[cuda.grid(1)] = entry(cuda.grid(1))

            _numba.call_of(look_up, _call.Shape.of(256, 256, 0), [y], None).capture(".")
            print(x.ptr)""")
        regions = json.loads((self.project / "capture.json").read_text())["launches"][0]["regions"]
        self.assertEqual([region["address"] for region in regions if region["pointed_to"]], [int(address)])

    def test_a_wrapper_tunes_once_for_each_range_and_keeps_the_threads(self):
        script = """
            fast = autotune.tuned(scale)
            for grid in [256, 256, 301, 4096, 130]: fast[grid, 256](*args)"""
        for tunings in [2, 0]:
            self.prints(script)
            self.assertEqual(self.shapes(), [(2 * grid, 128) for grid in [256, 256, 301, 4096, 130]])
            self.assertEqual(len(self.take_lines("workers")), tunings)

    def test_a_winner_never_serves_an_overload_that_uses_its_block(self):
        self.prints("""
            from numba.cuda.extending import overload

            def index(a): pass

            @overload(index)
            def index_by_type(a):
                if str(a) == "float64": return lambda a: cuda.grid(1)
                return lambda a: cuda.blockIdx.x * 256 + cuda.threadIdx.x

            @autotune.tuned
            @cuda.jit
            def fill(a, y):
                y[index(a)] = a

            for a in [1.0, 1, 1.0, 1]: fill[256, 256](a, y)""")
        self.assertEqual(self.shapes(), [(512, 128), (256, 256)] * 2)

    def test_a_wrapper_tunes_only_after_a_graph_is_captured(self):
        self.prints("""
            fast = autotune.tuned(scale)
            args = [cuda.as_cuda_array(arg) if isinstance(arg, Array) else arg for arg in args]
            driver.cuStreamBeginCapture(stream.handle, driver.CUstreamCaptureMode(0))
            fast[256, 256, stream](*args)
            graph = driver.cuStreamEndCapture(stream.handle)[1]
            assert driver.cuGraphGetNodes(graph)[2] == 1
            fast[256, 256, stream](*args)""")
        self.assertEqual(self.shapes(), [(512, 128)])
