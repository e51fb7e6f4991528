"""A kernel that was loaded from a file is tuned as it was loaded, whatever its path has come to mean."""

from launch_test import PRELUDE
from scripted import ScriptedTest

FILES = (
    PRELUDE
    + """
import os
from pathlib import Path
from cuda.core import ObjectCode
from autotune_cuda import _call, _cuda_core

def build(kind, source):
    return Program(source, "c++", ProgramOptions(arch="sm_90")).compile(kind).code

def load(kind, path):
    global code
    code = getattr(ObjectCode, "from_" + kind)(path)
    return code.get_kernel("scale")

def code_to_tune(kernel):
    return _cuda_core.call_of(kernel, _call.Shape.of(2048, 32, 0), (), None).code[0]

TIED = SOURCE.replace("blockDim.x", "32")
"""
)


class LoadedCubin(ScriptedTest):
    prelude = FILES

    def setUp(self):
        super().setUp()
        self.environment["CUDA_CACHE_DISABLE"] = "1"

    def test_a_file_that_the_script_has_just_built_is_taken_with_its_ptx(self):
        lines = self.prints("""
            for kind in ["cubin", "ptx"]:
                Path("k").write_bytes(build(kind, SOURCE))
                print(code_to_tune(load(kind, "k")) == Path("k").read_bytes())""")
        self.assertEqual(lines, ["True"] * 2)

    def test_no_change_to_a_file_or_a_folder_gives_other_code(self):
        lines = self.prints("""
            def rename_folders():
                os.rename("one", "old")
                os.rename("two", "one")
                Path("one/log").touch()

            changes = [
                lambda: Path("one/k").write_bytes(free),
                lambda: Path("one/k").write_bytes(tied[: len(tied) // 2]),
                lambda: Path("one/k").write_bytes(tied.replace(b"scale", b"other")),
                lambda: Path("one/k").write_bytes(b""),
                lambda: os.remove("one/k"),
                lambda: ctypes.CDLL(None).chdir(b"two"),
                rename_folders,
            ]
            project = Path.cwd()
            for kind in ["cubin", "ptx"]:
                tied, free = build(kind, TIED), build(kind, SOURCE)
                for index, change in enumerate(changes):
                    (project / f"{kind}{index}/two/one").mkdir(parents=True)
                    os.chdir(project / f"{kind}{index}")
                    os.mkdir("one")
                    for path, image in [("one/k", tied), ("two/k", free), ("two/one/k", free)]:
                        Path(path).write_bytes(image)
                    kernel = load(kind, "one/k")
                    loaded = tied if kind == "cubin" else Path("jit.cubin").read_bytes()
                    change()
                    print(code_to_tune(kernel) == loaded)""")
        self.assertEqual(lines, ["True"] * 14)

    def test_a_kernel_whose_object_code_is_gone_is_tuned(self):
        lines = self.prints("""
            kernel = ObjectCode.from_cubin(build("cubin", SOURCE)).get_kernel("scale")
            best = autotune.tune(kernel, 256, 256, (numpy.int32(n), numpy.float32(2), x, y))
            print(best.block, best.block_freedom)""")
        self.assertEqual(lines, ["(128, 1, 1) tested"])
        self.assertIn("keep its ObjectCode", self.notes)

    def test_another_kernels_file_is_not_loaded_early(self):
        lines = self.prints("""
            for name in "ab": Path(name).write_bytes(build("cubin", SOURCE))
            later = ObjectCode.from_cubin("a")
            code_to_tune(load("cubin", "b"))
            Path("a").write_bytes(build("cubin", TIED))
            print(code_to_tune(later.get_kernel("scale")) == build("cubin", TIED))""")
        self.assertEqual(lines, ["True"])

    def test_two_builds_differ_if_a_callee_a_variable_or_a_shared_array_does(self):
        lines = self.prints("""
            from autotune_cuda._library import Bytes, ask

            def built(name="a.cu", side="32", tile="32", callee="index", variable="shift"):
                source = f'''
                __device__ __noinline__ int index() {{ return blockIdx.x * {side} + threadIdx.x; }}
                __device__ __noinline__ int other() {{ return blockIdx.x * blockDim.x + threadIdx.x; }}
                __constant__ int {variable};
                extern "C" __global__ void k(const char** names) {{
                  __shared__ const char* tile[{tile}];
                  tile[threadIdx.x] = __FILE__;
                  __syncthreads();
                  names[{callee}()] = tile[threadIdx.x ^ {variable}];
                }}'''
                options = ProgramOptions(name=name, arch="sm_90", relocatable_device_code=True)
                return Bytes.of(Program(source, "c++", options).compile("cubin").code)

            for change in [dict(name="folder/a.cu"), dict(side="64"), dict(tile="1024"), dict(callee="other"),
                           dict(variable="renamed")]:
                print(ask("is_same_code", built(), built(**change)))""")
        self.assertEqual(lines, ["True", *["False"] * 4])
