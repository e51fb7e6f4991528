"""The lookup, tuning a file, errors and the command."""

import json
import os
import signal
import subprocess
import sys

from scripted import BUILD, ScriptedTest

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


class Package(ScriptedTest):
    def setUp(self):
        super().setUp()
        (self.project / "k.cu").write_text(SOURCE)
        (self.project / "k.json").write_text(json.dumps(SPEC))
        self.environment["LD_LIBRARY_PATH"] = str(BUILD / "tests/fake_driver")
        self.environment["FAKE_GPUS"] = "90 132 NVIDIA H100 80GB HBM3|80 108 NVIDIA A100-SXM4-80GB|"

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

    def test_a_worker_serves_the_next_tuning_and_leaves_the_lock_free(self):
        self.prints("""
            import subprocess, threading
            first = threading.Thread(target=autotune.tune, args=["k.json"])
            first.start(), first.join()
            subprocess.run([autotune.prefix() / "bin/autotune", "--spec", "k.json"], check=True, timeout=100)
            autotune.tune("k.json")""")
        first, of_command, again = self.take_lines("workers")
        self.assertEqual(first, again)
        self.assertNotEqual(first, of_command)

    def test_a_worker_that_faulted_or_would_keep_others_off_the_gpu_is_not_kept(self):
        twice = 'print(autotune.tune("k.json").block, autotune.tune("k.json", flags=["--fresh"]).block)'
        for name, value, workers in [("FAULTING_BLOCK", "64", 4), ("EXCLUSIVE_GPU", "context", 2)]:
            self.environment[name] = value
            self.assertEqual(self.prints(twice), ["(128, 1, 1) (128, 1, 1)"])
            self.assertGreaterEqual(len(set(self.take_lines("workers"))), workers)
            del self.environment[name]

    def test_a_budget_that_runs_out_keeps_what_was_stored(self):
        lines = self.prints("""
            autotune.tune("k.json")
            print(autotune.tune("k.json", budget="0.001s").block, autotune.find("k")(10**6).block)""")
        self.assertEqual(lines, ["(256, 1, 1) (128, 1, 1)"])
        self.assertRegex(self.notes, r"keeps its baseline.* --budget \d+s should")

    def test_the_progress_bar_counts_the_configs(self):
        lines = self.prints("""
            from autotune_cuda._progress import ProgressBar
            show = ProgressBar.show
            ProgressBar.show = lambda bar, *step: (show(bar, *step), print(*step))
            autotune.tune("k.json")""")
        self.assertIn("k at n=4000000: searching, fastest 128.0 us 3 3", lines)
        self.assertNotIn("progress", self.notes)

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
