#!/usr/bin/env python3
"""Runs clang-tidy for scripts/lint, and saves time in three ways that change no verdict.

- A source is skipped if exactly the same input has passed before, in any checkout: the same clang-tidy,
  configuration and flags, and the same contents of every file that it reads.
- A folder's sources are checked as one text, so that its templates are instantiated once. Each is also parsed
  by itself, which finds a missing #include. If anything is wrong, each is checked by itself.
- Sources that include the same large libraries share a precompiled header of what they all include.
"""

import argparse
import functools
import hashlib
import json
import os
import re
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
SOURCES_WORTH_JOINING = 3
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


def compiler(tools: Path) -> str:
    return str(next(tools.glob("clang++-*")))


def find_reads(sources: list[Source], tools: Path, scratch: Path) -> None:
    """Fills in the files that each source reads. One that cannot be preprocessed is left to clang-tidy."""
    entries = [
        {
            "directory": str(ROOT),
            "file": str(s.path),
            "arguments": [compiler(tools), *s.flags, "-c", str(s.path)],
        }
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
    files = [*source.reads, str(ROOT / ".clang-tidy"), __file__]
    text = "\n".join([version, *source.flags, *(f"{path} {content_hash(path)}" for path in files)])
    return hashlib.sha256(text.replace(f"{ROOT}/", "").encode()).hexdigest()


def precompile(sources: list[Source], tools: Path, scratch: Path) -> None:
    groups = defaultdict(list)
    for source in sources:
        headers = tuple(h for h in LARGE_HEADERS if any(path.endswith("/" + h) for path in source.reads))
        if source.reads and source.path.suffix == ".cpp":
            groups[headers, tuple(source.flags)].append(source)

    def compile_group(number: int, headers: tuple[str, ...], members: list[Source]) -> None:
        common = set.intersection(*(set(source.reads) for source in members))
        standard = re.findall(r"/c\+\+(?:/[\d.]+)?/([a-z_]+)$", "\n".join(common), re.MULTILINE)
        header = scratch / f"{number}.hpp"
        header.write_text("".join(f"#include <{name}>\n" for name in (*sorted(standard), *headers)))
        command = [compiler(tools), *members[0].flags, "-fpch-instantiate-templates"]
        subprocess.run([*command, "-xc++-header", str(header), "-o", f"{header}.pch"], check=True)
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


def may_hide_in_a_folder(source: Source) -> bool:
    """Whether it seems to have an unused using-declaration or alias, which a neighbour's use would hide."""
    text = re.sub(r'"(?:\\.|[^"\\\n])*"|//.*|#include.*', "", source.path.read_text())
    declared = re.findall(r"\busing [\w:]*::(\w+)[^=;]*;|\bnamespace (\w+) =", text)
    return any(
        len(re.findall(rf"(?<![\w.])(?<!::){using or alias}\b", text)) < (1 if using else 2)
        for using, alias in declared
    )


def batches(sources: list[Source]) -> list[list[Source]]:
    """Groups the sources that can be joined, with the largest group first."""
    folders = defaultdict(list)
    alone = []
    for source in sources:
        if source.path.suffix == ".cpp" and source.reads and not may_hide_in_a_folder(source):
            folders[source.path.parent, tuple(source.flags)].append(source)
        else:
            alone.append(source)
    joined = [batch for batch in folders.values() if len(batch) >= SOURCES_WORTH_JOINING]
    alone += [source for batch in folders.values() if len(batch) < SOURCES_WORTH_JOINING for source in batch]
    return sorted(joined, key=len, reverse=True) + [[source] for source in alone]


def run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)


def tidy_command(path: Path, tools: Path) -> list[str]:
    return [str(tools / "clang-tidy"), "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(path), "--"]


def passes_alone(source: Source, tools: Path) -> bool:
    ran = run([*tidy_command(source.path, tools), *source.flags, *source.precompiled])
    if ran.returncode != 0:
        print(ran.stdout, end="", flush=True)
    return ran.returncode == 0


def passes_joined(batch: list[Source], tools: Path) -> bool:
    # The text is pasted in, not included, since some checks look only at the main file. An #undef makes
    # readability-duplicate-include forget the includes before it.
    text = "\n#undef NEXT_SOURCE\n".join(source.path.read_text() for source in batch)
    with tempfile.TemporaryDirectory() as scratch:
        joined = Path(scratch, "joined.cpp")
        joined.write_text(text)
        # A name may shadow a neighbour's, so shadowing is judged when each source is parsed by itself.
        flags = [*batch[0].flags, f"-iquote{batch[0].path.parent}", "-Wno-shadow"]
        if run([*tidy_command(joined, tools), *flags]).returncode != 0:
            return False
        # clang parses a header without instantiating the function templates that it calls.
        parse = ["-Werror=shadow", "-xc++-header", "-o", f"{joined}.pch"]
        return all(
            run([compiler(tools), *s.flags, *s.precompiled, *parse, str(s.path)]).returncode == 0
            for s in batch
        )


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
    version = content_hash(str(arguments.tools / "clang-tidy"))
    sources = describe_sources(arguments)

    def check(batch: list[Source]) -> bool:
        if len(batch) > 1 and passes_joined(batch, arguments.tools):
            passed = batch
        else:
            if len(batch) > 1:
                print(f"clang-tidy: checking each source of {batch[0].path.parent} by itself", flush=True)
            passed = [source for source in batch if passes_alone(source, arguments.tools)]
        for source in passed:
            # A file that was edited while clang-tidy ran may not be the one that passed.
            if source.reads and all(os.path.getmtime(path) < start for path in source.reads):
                (cache / cache_key(source, version)).touch()
        return len(passed) == len(batch)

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
            passed = list(pool.map(check, batches(unchecked)))

    for record in cache.iterdir():
        if record.stat().st_mtime < start - CACHE_DAYS * 86400:
            record.unlink(missing_ok=True)
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
