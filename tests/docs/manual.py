"""The project's pages, and the code in them."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [code for named, code in FENCE.findall((ROOT / page).read_text()) if named == language]


def prose(page):
    return FENCE.sub("", (ROOT / page).read_text())
