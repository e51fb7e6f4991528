"""Runs scripts against the package. $BUILD names the build folder, and $NVCC the compiler."""

import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

BUILD = Path(os.environ.get("BUILD", "build")).resolve()
ROOT = Path(__file__).resolve().parents[2]


def copy_package(folder, links):
    """Lays the package out in `folder`/site as pip would, with `links` from its prefix into a build."""
    package = shutil.copytree(ROOT / "tuner/python/autotune_cuda", folder / "site/autotune_cuda")
    for name, target in links.items():
        (package / "prefix" / name).parent.mkdir(parents=True, exist_ok=True)
        (package / "prefix" / name).symlink_to(target)


class ScriptTest(unittest.TestCase):
    prelude = ""
    folder_name = "plain"

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name) / self.folder_name
        self.project = self.folder / "project"
        self.project.mkdir(parents=True)
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("AUTOTUNE_")},
            "PYTHONPATH": os.pathsep.join([str(self.folder / "site"), os.environ.get("PYTHONPATH", "")]),
            "XDG_DATA_HOME": str(self.folder / "data"),
            "XDG_CACHE_HOME": str(self.folder / "cache"),
        }

    def command(self, *arguments):
        return subprocess.run(
            arguments, cwd=self.project, env=self.environment, capture_output=True, text=True, check=False
        )

    def prints(self, script):
        whole = "import autotune_cuda as autotune\n" + textwrap.dedent(self.prelude) + textwrap.dedent(script)
        ran = self.command(sys.executable, "-c", whole)
        self.assertEqual(ran.returncode, 0, ran.stderr)
        self.notes = ran.stderr
        return ran.stdout.splitlines()

    def raises(self, call):
        return "\n".join(
            self.prints(f"\ntry: {call}\nexcept autotune.Error as e: print(type(e).__name__, e)")
        )


class ScriptedTest(ScriptTest):
    """The program's GPUs follow the script in tests/cluster/helper, and the driver is host_gpu.cpp."""

    folder_name = "with space é"

    def setUp(self):
        super().setUp()
        links = {
            "bin/autotune": BUILD / "tests/cluster_helper",
            "lib/autotune/libautotune_python.so": BUILD / "lib/autotune/libautotune_python.so",
            "lib/autotune/libautotune_inject.so": BUILD / "tests/host_gpu/libautotune_inject.so",
            "share": BUILD / "share",
        }
        copy_package(self.folder, links)
        self.environment |= {
            "SCRIPTED_GPUS": "h100",
            "LD_LIBRARY_PATH": str(BUILD / "tests/host_gpu"),
            "CUDA_HOME": str(Path(os.environ["NVCC"]).resolve().parents[1]),
            "FAKE_LAUNCHES": str(self.folder / "launches"),
            "WORKER_LOG": str(self.folder / "workers"),
        }

    def take_lines(self, name):
        """Returns the lines of "launches" or "workers", and empties that file."""
        with (self.folder / name).open("a+") as file:
            file.seek(0)
            lines = file.read().splitlines()
            file.truncate(0)
        return lines
