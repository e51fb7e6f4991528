"""What the pages say of the tree holds."""

import re
import unittest

from manual import PAGES, ROOT, prose


class Structure(unittest.TestCase):
    def test_a_folder_includes_only_what_the_architecture_allows(self):
        allowed = {}
        rows = re.findall(r"^\| `([a-z]+)` \|.*\|([a-z, ]*)\|$", prose("docs/architecture.md"), re.MULTILINE)
        for folder, used in rows:
            allowed[folder] = {folder}.union(*(allowed[other] for other in re.findall(r"\w+", used)))
        self.assertCountEqual(allowed, [path.name for path in (ROOT / "tuner").iterdir() if path.is_dir()])
        for folder, may_use in allowed.items():
            for source in (ROOT / "tuner" / folder).rglob("*.[ch]*"):
                included = set(re.findall(r'^#include "(\w+)/', source.read_text(), re.MULTILINE))
                self.assertLessEqual(included, may_use, source)

    def test_the_architecture_names_only_files_that_exist(self):
        for name in re.findall(r"`(\w+/\w+\.[ch]pp)`", prose("docs/architecture.md")):
            self.assertTrue((ROOT / "tuner" / name).exists(), name)

    def test_the_core_calls_no_cuda_and_reads_no_files(self):
        for source in (ROOT / "tuner/core").iterdir():
            self.assertNotRegex(
                source.read_text(),
                r"#include <(cuda(?!_fp8|_fp16|_bf16|_occupancy)|cupti|nvrtc|fstream|filesystem)",
                source,
            )

    def test_every_link_leads_somewhere(self):
        for page in PAGES:
            for link in re.findall(r"\]\((?!https://)([^)]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                with self.subTest(page=page.name, link=link):
                    self.assertTrue(target.exists())
                    if anchor:
                        headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
                        self.assertIn(
                            anchor, [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                        )

    def test_the_index_lists_every_page(self):
        for page in PAGES:
            if page.name != "README.md":
                self.assertIn(f"({page.name})", prose("docs/README.md"))


if __name__ == "__main__":
    unittest.main()
