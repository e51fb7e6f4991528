"""The Python package, with the program whose GPUs follow the script in tests/cluster/helper.

usage: package_test.py BUILD [TEST]...
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

BUILD = Path(sys.argv.pop(1)).resolve()
ROOT = Path(__file__).resolve().parents[2]

SOURCE = """
template <int ITEMS> __global__ void k(int n, float* y) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] = ITEMS;
}
"""
SPEC = {
    "source": "k.cu",
    "kernel": "k<1>",
    "sizes": [1000000, 4000000],
    "threads": ["n"],
    "block": [64, 128, 256],
    "waves": [0],
    "args": [{"name": "n", "type": "int32", "value": "n"}, {"name": "y", "type": "float32", "count": "n"}],
}


class Package(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="with space é ")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        package = shutil.copytree(ROOT / "tuner/python/autotune_cuda", self.folder / "site/autotune_cuda")
        (package / "prefix/bin").mkdir(parents=True)
        (package / "prefix/bin/autotune").symlink_to(BUILD / "tests/cluster_helper")
        for name in ["lib", "share"]:
            (package / "prefix" / name).symlink_to(BUILD / name)
        self.project = self.folder / "project"
        self.project.mkdir()
        (self.project / "k.cu").write_text(SOURCE)
        (self.project / "k.json").write_text(json.dumps(SPEC))
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("AUTOTUNE_")},
            "PYTHONPATH": str(self.folder / "site"),
            "XDG_DATA_HOME": str(self.folder / "data"),
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "SCRIPTED_GPUS": "h100",
            "LD_LIBRARY_PATH": str(BUILD / "tests/fake_driver"),
            "FAKE_GPUS": "90 132 NVIDIA H100 80GB HBM3|80 108 NVIDIA A100-SXM4-80GB|",
        }

    def command(self, *arguments):
        return subprocess.run(
            arguments, cwd=self.project, env=self.environment, capture_output=True, text=True, check=False
        )

    def prints(self, script):
        ran = self.command(
            sys.executable, "-c", "import autotune_cuda as autotune\n" + textwrap.dedent(script)
        )
        self.assertEqual(ran.returncode, 0, ran.stderr)
        return ran.stdout.splitlines()

    def raises(self, call):
        return "\n".join(self.prints(f"try: {call}\nexcept autotune.Error as e: print(type(e).__name__, e)"))

    def test_find_gives_the_answers_of_cpp(self):
        sizes = [1, 1000, 2**20, 2**20 + 1, 3 * 2**24]
        in_python = self.prints(f"""
            for size in {sizes}:
                c = autotune.find("builtin::saxpy")(size)
                print("x".join(map(str, c.grid)), "x".join(map(str, c.block)), c.shared_bytes, c.match)""")
        in_cpp = self.command(BUILD / "tests/lookup_helper", "find", "builtin::saxpy", *map(str, sizes))
        self.assertEqual(in_python, in_cpp.stdout.splitlines())

    def test_a_lookup_follows_the_device_and_needs_no_gpu(self):
        self.prints('autotune.tune("k.json")')
        ask = 'k = autotune.find("k"); print(k(10**6).block[0], k(0).empty)'
        self.assertEqual(self.prints(ask + "; print(k.on(1)(10**6).match)"), ["128 True", "baseline"])
        del self.environment["LD_LIBRARY_PATH"]
        self.environment["CUDA_VISIBLE_DEVICES"] = ""
        self.assertEqual(self.prints(ask), ["256 True"])

    def test_tuning_gives_the_winner_the_trials_and_the_report(self):
        lines = self.prints("""
            best = autotune.tune("k.json")
            print(best.grid, best.block, best.speedup, best.size, best.other_sizes[0].size)
            frame = best.to_frame()
            print(len(frame), frame["size.n"].max(), frame.loc[frame.time_us.idxmin(), "block"])
            print(best._repr_html_().startswith("<iframe"), "&lt;svg" in best._repr_html_())""")
        self.assertEqual(
            lines,
            [
                "(7813, 1, 1) (128, 1, 1) 2.0 {'n': 1000000} {'n': 4000000}",
                "6 4000000 [128, 1, 1]",
                "True True",
            ],
        )

    def test_a_source_is_tuned_with_its_parameters(self):
        lines = self.prints("""
            best = autotune.tune("k.cu", kernel="k<ITEMS>", params={"ITEMS": range(1, 3)}, sizes={"n": "1M"},
                                 profiles="own", flags=["--set", "block=[128]", "--set", "waves=[0]"])
            print(best.size, sorted({trial["params"]["ITEMS"] for trial in best.trials}))""")
        self.assertEqual(lines, ["{'n': 1048576} [1, 2]"])
        self.assertTrue((self.project / "own").is_dir())

    def test_find_follows_a_kernel_that_is_edited_and_tuned_again(self):
        lines = self.prints("""
            for blocks in ["[128]", "[256]"]:
                with open("k.cu", "a") as source: source.write(f"// {blocks}")
                autotune.tune("k.json", flags=["--set", f"block={blocks}"])
                print(autotune.find("k")(10**6).block[0])""")
        self.assertEqual(lines, ["128", "256"])
        (self.project / "k.cu").write_text(SOURCE.replace("ITEMS;", "2;"))
        self.assertIn("not for this program's kernel", self.raises('autotune.find("k")'))

    def test_errors_have_the_commands_messages(self):
        self.assertRegex(self.raises('autotune.tune("absent.json")'), "^BadInput .*absent.json")
        self.assertRegex(self.raises('autotune.tune("k.json", budget="soon")'), "^BadInput .*not a budget")
        self.assertRegex(self.raises('autotune.find("builtin::sxapy")'), "^Error .*saxpy")
        for size, message in [("1, 2", "takes 1"), ("-1", "negative"), ("2**64", "64 bits")]:
            self.assertRegex(self.raises(f'autotune.find("builtin::add")({size})'), f"^BadInput .*{message}")
        self.environment["BUSY_GPU"] = "0"
        self.assertRegex(self.raises('autotune.tune("k.json")'), "^Unavailable .*busy")

    def test_an_interrupt_ends_the_program_too(self):
        program = self.folder / "site/autotune_cuda/prefix/bin/autotune"
        program.unlink()
        program.write_text("#!/bin/sh\necho $$ >&2\nexec sleep 20\n")
        program.chmod(0o755)
        script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        script += "import autotune_cuda; autotune_cuda.tune('k.json')"
        with subprocess.Popen(
            [sys.executable, "-c", script], env=self.environment, stderr=subprocess.PIPE, text=True
        ) as python:
            child = int(python.stderr.readline())
            python.send_signal(signal.SIGINT)
            self.assertIn("KeyboardInterrupt", python.stderr.read())
        self.assertRaises(ProcessLookupError, os.kill, child, 0)

    def test_the_command_keeps_a_programs_signals_and_status(self):
        ran = self.command(
            sys.executable,
            "-m",
            "autotune_cuda",
            "run",
            "--",
            "sh",
            "-c",
            "grep SigIgn /proc/$$/status; exit 7",
        )
        self.assertEqual(ran.returncode, 7, ran.stderr)
        self.assertEqual(int(ran.stdout.split()[1], 16) & 1 << signal.SIGPIPE - 1, 0)


if __name__ == "__main__":
    unittest.main()
