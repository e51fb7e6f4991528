"""Reading the file that a kernel was loaded from. Each file holds its own path."""

import sys
import time

from scripted import ScriptedTest

PRELUDE = """
import ctypes, os
from autotune_cuda._loaded_files import read_loaded_file

def start_cuda():
    ctypes.CDLL("libcuda.so.1").cuInit(0)

def show(path):
    try: print(read_loaded_file(path).decode())
    except autotune.Refusal as error: print(error)
"""
MOVED = "may have been in another folder then; load it by its absolute path"


class LoadedFiles(ScriptedTest):
    prelude = PRELUDE

    def setUp(self):
        super().setUp()
        for name in ("k.cubin", "one/k.cubin", "two/k.cubin"):
            (self.project / name).parent.mkdir(exist_ok=True)
            (self.project / name).write_text(name)
        (self.project / "current").symlink_to("one")
        (self.project / "link.cubin").symlink_to("current/k.cubin")
        time.sleep(0.05)  # A process's start is known only to a clock tick.

    def test_a_file_that_may_have_been_rebuilt_is_refused_and_a_new_neighbour_does_no_harm(self):
        lines = self.prints("""
            for name in ("output", "one/output", "two/k.cubin"): open(name, "w").close()
            for path in (os.path.abspath("one/k.cubin"), "two/k.cubin", "none.cubin"): show(path)""")
        self.assertEqual(lines[0], "one/k.cubin")
        self.assertIn("two/k.cubin was changed after Python started", lines[1])
        self.assertIn("is no longer there", lines[2])

    def test_a_link_that_was_repointed_to_an_older_file_is_refused(self):
        lines = self.prints("""
            show("link.cubin")
            os.remove("current")
            os.symlink("two", "current")
            show("link.cubin")""")
        self.assertEqual(lines[0], "one/k.cubin")
        self.assertIn("current was changed after", lines[1])

    def test_an_older_folder_that_was_renamed_into_place_is_refused(self):
        lines = self.prints("""
            os.rename("one", "old")
            os.rename("two", "one")
            show(os.path.abspath("one/k.cubin"))""")
        self.assertIn("one was changed after", lines[0])

    def test_a_relative_path_holds_until_the_folder_changes_with_cuda_started(self):
        lines = self.prints("""
            os.chdir("one")
            start_cuda()
            show("k.cubin")
            os.chdir("../two")
            os.chdir("../one")
            show("k.cubin")
            show(os.path.abspath("k.cubin"))""")
        self.assertEqual(lines[::2], ["one/k.cubin"] * 2)
        self.assertIn(MOVED, lines[1])

    def test_a_change_of_folder_by_c_code_is_seen(self):
        self.assertIn(MOVED, self.prints('ctypes.CDLL(None).chdir(b"one"); show("k.cubin")')[0])

    def test_a_change_of_folder_before_the_import_is_seen(self):
        self.environment["PWD"] = str(self.project)
        for folder, expected in [(".", "k.cubin\n"), ("one", MOVED)]:
            start = f'import ctypes, os; ctypes.CDLL("libcuda.so.1").cuInit(0); os.chdir("{folder}")\n'
            script = f'{start}import autotune_cuda as autotune{PRELUDE}show("k.cubin")'
            self.assertIn(expected, self.command(sys.executable, "-c", script).stdout)
