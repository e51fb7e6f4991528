"""What the pages say of the tree holds."""

import re
import unittest

from manual import PAGES, ROOT, prose


class Structure(unittest.TestCase):
    def test_a_folder_includes_only_those_above_it_in_the_architecture(self):
        order = re.findall(r"^\| `(\w+)/(?:autotune/)?` \|", prose("docs/architecture.md"), re.MULTILINE)
        self.assertCountEqual(order, [path.name for path in (ROOT / "tuner").iterdir() if path.is_dir()])
        for rank, folder in enumerate(order):
            for source in (ROOT / "tuner" / folder).rglob("*.[ch]*"):
                included = set(re.findall(r'^#include "(\w+)/', source.read_text(), re.MULTILINE))
                self.assertLessEqual(included, set(order[: rank + 1]), source)

    def test_the_model_knows_nothing_of_cuda_or_files(self):
        for source in (ROOT / "tuner/model").iterdir():
            self.assertNotRegex(
                source.read_text(), r"#include <(cuda|cupti|nvrtc|fstream|filesystem)", source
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

    def test_the_readme_lists_every_page(self):
        for page in PAGES[1:]:
            self.assertIn(f"(docs/{page.name})", prose("README.md"))


if __name__ == "__main__":
    unittest.main()
