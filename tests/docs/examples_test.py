"""The pages' examples work against an installed package, with no GPU.

usage: examples_test.py PREFIX [TEST]...
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from manual import PAGES, ROOT, blocks, prose

PREFIX = Path(sys.argv.pop(1)).resolve()
EXAMPLES = ROOT / "examples"

# What the fragments take for granted.
SURROUNDINGS = """
#include <cstdio>
#include <tuned/blend.hpp>
#include <tuned/scale.hpp>
__global__ void blend(long n, float weight, const float* x, float* y);
__global__ void saxpy(int n, float a, const float* x, float* y);
__global__ void count_up(int n, float* y);
namespace ops { template <class T, int ITEMS> __global__ void scale(int, T, T*) {} }
extern int n;
extern float a, weight, *x, *y, *data;
extern cudaStream_t stream;
extern const autotune::Config c;
"""


class Examples(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.home = Path(scratch.name)
        (self.home / ".local").symlink_to(PREFIX)
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("AUTOTUNE_")},
            "HOME": str(self.home),
            "XDG_DATA_HOME": str(self.home / "data"),
            "XDG_CACHE_HOME": str(self.home / "cache"),
            "PATH": f"{PREFIX}/bin:{os.environ['PATH']}",
            "CUDA_VISIBLE_DEVICES": "",
        }
        (self.home / "saxpy.cu").write_text(blocks("docs/tutorial.md", "cpp")[0])

    def run_line(self, line, status=0, saying=""):
        ran = subprocess.run(
            ["bash", "-c", line],
            cwd=self.home,
            env=self.environment,
            capture_output=True,
            text=True,
            check=False,
        )
        output = ran.stdout + ran.stderr
        self.assertEqual(ran.returncode, status, f"{line}\n{output}")
        self.assertIn(saying, output, line)
        return ran.stdout

    def test_the_tutorial_goes_as_far_as_it_says(self):
        see, save, build, check = blocks("docs/tutorial.md", "sh")
        program, include, launch = blocks("docs/tutorial.md", "cpp")
        self.run_line(see, status=2, saying="holds no capture")
        self.run_line(save.replace("--capture captures/saxpy", "--kernel saxpy"))
        changed, count = re.subn(r".*<<<.*\n", lambda _: launch, program)
        self.assertEqual(count, 1)
        (self.home / "saxpy.cu").write_text(include + changed)
        (self.home / "CMakeLists.txt").write_text(blocks("docs/tutorial.md", "cmake")[0])
        configure, first_build, tune, _, start = build.splitlines()
        self.run_line(configure)
        self.run_line(first_build)
        self.run_line(f"! {tune}", saying="no usable GPU")
        self.run_line(start, saying="baseline")
        self.run_line(check, status=1)

    def test_every_command_runs(self):
        for source in [
            *EXAMPLES.glob("cmake_thrust/scale.*"),
            *ROOT.glob("kernels/*.cuh"),
            ROOT / "kernels/matmul.tune.json",
        ]:
            shutil.copy(source, self.home)
        (self.home / "profiles").mkdir()
        (self.home / "app").write_text("#!/bin/sh\n")
        (self.home / "app").chmod(0o755)
        space = subprocess.run(
            [sys.executable, ROOT / "tests/slurm/make_space.py"], capture_output=True, check=True
        )
        (self.home / "convolution_A100.json.gz").write_bytes(gzip.compress(space.stdout))
        self.run_line("autotune init saxpy.cu --kernel saxpy > saxpy.tune.json")
        # These cannot succeed with no GPU, and must say why.
        refusals = {
            "--shard": (3, "GPU"),
            "merge shards": (2, "shards"),
            "check --spec scale": (1, "scale"),
            "--capture": (2, "holds no capture"),
        }
        lines = {
            line: None
            for page in PAGES
            for block in blocks(page, "sh")
            for line in block.splitlines()
            if line.startswith("autotune ") and page.name != "tutorial.md"
        }
        self.assertGreater(len(lines), 15)
        for line in lines:
            with self.subTest(line):
                # A command that fails must not empty the spec that later ones read.
                command = line.split(" > ")[0] if "--capture" in line else line
                self.run_line(command, *next((how for part, how in refusals.items() if part in line), ()))

    def test_every_fragment_compiles(self):
        self.run_line("autotune init saxpy.cu --kernel saxpy > saxpy.tune.json")
        for spec in [self.home / "saxpy.tune.json", *EXAMPLES.glob("[cm]*/*.tune.json")]:
            self.run_line(f"autotune generate --spec '{spec}' --output tuned/{spec.name.split('.')[0]}.hpp")
        fragments = [
            block
            for page in PAGES
            if page.name != "tutorial.md"
            for block in blocks(page, "cpp") + blocks(page, "c")
        ]
        self.assertGreater(len(fragments), 5)
        includes = re.compile(r"^#include.*$", re.MULTILINE)
        lines = [*includes.findall("".join(fragments)), SURROUNDINGS]
        for number, fragment in enumerate(fragments):
            lines.append(f"void fragment_{number}() {{\n{includes.sub('', fragment)}}}")
        (self.home / "all.cu").write_text("\n".join(lines))
        self.run_line(f"nvcc -std=c++17 -c -I . -I '{PREFIX}/include' -I '{ROOT}/kernels/include' all.cu")

    def test_the_spec_is_accepted(self):
        shutil.copy(EXAMPLES / "cmake_thrust/scale.cu", self.home)
        (self.home / "scale.tune.json").write_text(blocks("docs/spec.md", "json")[0])
        result = json.loads(self.run_line("autotune --spec scale.tune.json --json"))
        self.assertEqual(len(result["results"]), 2)

    def test_every_flag_is_in_the_docs(self):
        text = "".join(prose(page) for page in PAGES)
        commands = re.findall(r"^  (\w+)  ", self.run_line("autotune --help"), re.MULTILINE)
        self.assertIn("run", commands)
        for command in commands:
            self.assertIn(f"| `{command}", prose("docs/commands.md"))
            for names in re.findall(
                r"^ +(-[\w, -]*?\w)(?: [A-Z[a-z]|  |$)",
                self.run_line(f"autotune {command} --help"),
                re.MULTILINE,
            ):
                flags = re.findall(r"-[\w-]+", names)
                self.assertTrue(any(re.search(rf"{flag}\b", text) for flag in flags), f"{command} {names}")


if __name__ == "__main__":
    unittest.main()
