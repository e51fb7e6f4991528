#!/usr/bin/env python3
"""Runs clang-tidy on each source by itself, for scripts/lint.

A source is skipped if exactly the same input has passed before, in any checkout: the same clang-tidy,
configuration and flags, and the same contents of every file that it reads. Sources that include the same
large libraries share a precompiled header of just those, so it never makes up for a missing #include.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CORES = len(os.sched_getaffinity(0))
LARGE_HEADERS = ("filesystem", "fmt/format.h", "nlohmann/json.hpp", "gtest/gtest.h", "gmock/gmock.h")
SOURCES_WORTH_PRECOMPILING = 4
CACHE_DAYS = 30


@dataclass
class Source:
    path: Path
    flags: list[str]
    reads: list[str] = field(default_factory=list)  # empty if it cannot be preprocessed
    precompiled: list[str] = field(default_factory=list)  # the flags that add a precompiled header


def build_flags(commands: Path) -> dict[Path, list[str]]:
    """Returns the flags that the build gives each C++ source."""
    flags = {}
    for entry in json.loads(commands.read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"])] = words[1 : words.index("-o")]
    return flags


def find_reads(sources: list[Source], tools: Path, scratch: Path) -> None:
    """Fills in the files that each source reads. One that cannot be preprocessed is left to clang-tidy."""
    compiler = str(next(tools.glob("clang++-*")))
    entries = [
        {"directory": str(ROOT), "file": str(s.path), "arguments": [compiler, *s.flags, "-c", str(s.path)]}
        for s in sources
    ]
    database = scratch / "scan.json"
    database.write_text(json.dumps(entries))
    scan = [str(tools / "clang-scan-deps"), f"-compilation-database={database}", "-format=experimental-full"]
    found = json.loads(subprocess.run(scan, capture_output=True, check=False).stdout)
    by_path = {str(source.path): source for source in sources}
    for unit in found["translation-units"]:
        for command in unit["commands"]:
            by_path[command["input-file"]].reads += command["file-deps"]


@functools.cache
def content_hash(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def cache_key(source: Source, version: str) -> str:
    configurations = [str(folder / ".clang-tidy") for folder in source.path.parents]
    files = [*source.reads, *filter(os.path.exists, configurations), __file__]
    text = "\n".join([version, *source.flags, *(f"{path} {content_hash(path)}" for path in files)])
    return hashlib.sha256(text.replace(f"{ROOT}/", "").encode()).hexdigest()


def precompile(sources: list[Source], tools: Path, scratch: Path) -> None:
    groups = defaultdict(list)
    for source in sources:
        headers = tuple(h for h in LARGE_HEADERS if any(path.endswith("/" + h) for path in source.reads))
        if headers and source.path.suffix == ".cpp":
            groups[headers, tuple(source.flags)].append(source)

    def compile_group(number: int, headers: tuple[str, ...], members: list[Source]) -> None:
        header = scratch / f"{number}.hpp"
        header.write_text("".join(f"#include <{name}>\n" for name in headers))
        compiler = [str(next(tools.glob("clang++-*"))), *members[0].flags, "-fpch-instantiate-templates"]
        subprocess.run([*compiler, "-xc++-header", str(header), "-o", f"{header}.pch"], check=True)
        for source in members:
            source.precompiled = ["-include-pch", f"{header}.pch"]

    with ThreadPoolExecutor(CORES) as pool:
        jobs = [
            pool.submit(compile_group, number, headers, members)
            for number, ((headers, _), members) in enumerate(groups.items())
            if len(members) >= SOURCES_WORTH_PRECOMPILING
        ]
    for job in jobs:
        job.result()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, required=True, help="the folder of clang-tidy")
    parser.add_argument("--cache", type=Path, required=True, help="where passes are recorded")
    parser.add_argument("--commands", type=Path, required=True, help="a compile_commands.json")
    parser.add_argument("--toolkit", type=Path, required=True, help="the CUDA Toolkit")
    parser.add_argument("--flag", action="append", default=[], help="one more flag for every source")
    parser.add_argument("sources", type=Path, nargs="+")
    return parser.parse_args()


def describe_sources(arguments: argparse.Namespace) -> list[Source]:
    built = build_flags(arguments.commands)
    folders = ("tuner", "tuner/include", "kernels", "kernels/include", "tests")
    plain = ["-std=c++17", "-Wall", "-Wextra", *(f"-I{ROOT / folder}" for folder in folders)]
    # The build's own commands for CUDA are nvcc's, which clang does not read.
    cuda = ["-xcuda", "--cuda-host-only", "-nocudalib", "-Wno-unknown-cuda-version"]
    cuda.append(f"--cuda-path={arguments.toolkit}")
    return [
        Source(path, [*(plain + cuda if path.suffix == ".cu" else built.get(path, plain)), *arguments.flag])
        for path in map(Path.resolve, arguments.sources)
    ]


def main() -> int:
    arguments = parse_arguments()
    cache: Path = arguments.cache
    cache.mkdir(parents=True, exist_ok=True)
    tidy = str(arguments.tools / "clang-tidy")
    version = content_hash(tidy)
    sources = describe_sources(arguments)

    def check(source: Source) -> bool:
        key = cache_key(source, version)
        command = [tidy, "--quiet", str(source.path), "--", *source.flags, *source.precompiled]
        ran = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
        )
        if ran.returncode != 0:
            print(ran.stdout, end="", flush=True)
        # A file that was edited while clang-tidy ran may not be the one that passed.
        elif source.reads and all(os.path.getmtime(path) < start for path in source.reads):
            (cache / key).touch()
        return ran.returncode == 0

    start = time.time()
    with tempfile.TemporaryDirectory() as scratch:
        find_reads(sources, arguments.tools, Path(scratch))
        unchecked = []
        for source in sources:
            record = cache / cache_key(source, version)
            if record.exists():
                record.touch()
            else:
                unchecked.append(source)
        print(f"clang-tidy: {len(unchecked)} of {len(sources)} sources have no recorded pass", flush=True)
        precompile(unchecked, arguments.tools, Path(scratch))
        with ThreadPoolExecutor(CORES) as pool:
            passed = list(pool.map(check, unchecked))

    for record in cache.iterdir():
        if record.stat().st_mtime < start - CACHE_DAYS * 86400:
            record.unlink(missing_ok=True)
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
