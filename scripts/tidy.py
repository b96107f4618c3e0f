"""Runs clang-tidy on the given C++ files, at a fraction of its usual cost.

Nearly all of clang-tidy's time goes to the system headers, once for every source. So sources with the same
flags are checked as one text, and a source that passed is skipped until anything that it reads changes.
"""

from __future__ import annotations

import argparse
import bisect
import functools
import hashlib
import itertools
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / ".clang-tidy"
CLANG, SCAN, TIDY = "clang++-16", "clang-scan-deps-16", "clang-tidy-16"
BATCH_SIZE_MAX = 24  # Larger batches save little more, and leave cores idle at the end.

ERROR = re.compile(r"^(?P<file>/.*?):(?P<line>\d+):\d+: (?:fatal )?error: ", re.MULTILINE)
QUOTED_INCLUDE = re.compile(r'^#include "(.+?)"', re.MULTILINE)
MACRO = re.compile(r"^\s*#\s*(define|undef|pragma)\b", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    reads: frozenset[Path]


@dataclass
class Verdict:
    passed: list[Source] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def sources_of(unit: Path) -> list[Path]:
    """The build compiles a folder through a file that includes its sources."""
    names = QUOTED_INCLUDE.findall(unit.read_text()) if unit.parent.name == "Unity" else [unit]
    return [Path(name).resolve() for name in names]


def read_sources(build: Path, wanted: set[Path]) -> list[Source]:
    """The wanted files that the build compiles, each with all the files that it includes."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        for path in wanted.intersection(sources_of(Path(entry["file"]))):
            words = shlex.split(entry["command"])
            flags[path] = tuple(word for word in words[1 : words.index("-o")] if word != "-Werror")

    with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
        entries = [
            {"directory": str(build), "file": str(path), "arguments": [CLANG, *words, "-c", str(path)]}
            for path, words in flags.items()
        ]
        json.dump(entries, database)
        database.flush()
        scan = run(SCAN, "-format=experimental-full", "-compilation-database", database.name)
    if scan.returncode != 0:
        sys.exit(scan.stderr)

    resolve = functools.cache(lambda name: Path(name).resolve())
    reads = {
        resolve(command["input-file"]): frozenset(map(resolve, command["file-deps"]))
        for unit in json.loads(scan.stdout)["translation-units"]
        for command in unit["commands"]
    }
    return [Source(path, flags[path], reads[path]) for path in sorted(flags)]


@functools.cache
def stamp(path: Path) -> str:
    return f"{path} {hashlib.sha256(path.read_bytes()).hexdigest()}"


def cache_key(source: Source, version: str) -> str:
    """Covers all that a verdict depends on except the checkout's place, so that clones share entries."""
    parts = [version, *source.flags, *sorted(map(stamp, [CONFIG, Path(__file__).resolve(), *source.reads]))]
    return hashlib.sha256("\n".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def make_batches(sources: list[Source]) -> list[list[Source]]:
    groups = defaultdict(list)
    for source in sources:
        # A macro would leak into the sources that follow, so one that defines any stays alone.
        alone = source.path if MACRO.search(source.path.read_text()) else None
        groups[source.flags, alone].append(source)
    batches = []
    for group in groups.values():
        count = -(-len(group) // BATCH_SIZE_MAX)
        batches += [group[len(group) * i // count : len(group) * (i + 1) // count] for i in range(count)]
    return sorted(batches, key=len, reverse=True)


class Combined:
    """Sources pasted into one file. Including them instead would hide them from some checks."""

    def __init__(self, sources: list[Source], path: Path) -> None:
        self.sources, self.path = sources, path
        texts = [self.portable_text(source, i) for i, source in enumerate(sources)]
        self.last_lines = list(itertools.accumulate(text.count("\n") for text in texts))
        path.write_text("".join(texts))

    @staticmethod
    def portable_text(source: Source, index: int) -> str:
        def anchored(include: re.Match[str]) -> str:
            neighbour = source.path.parent / include[1]
            return f'#include "{neighbour}"' if neighbour.exists() else include[0]

        text = QUOTED_INCLUDE.sub(anchored, source.path.read_text())
        return text.replace("\nint main(", f"\nint main_{index}(") + "\n"

    def blamed_by(self, output: str) -> list[Source]:
        lines = [int(error["line"]) for error in ERROR.finditer(output) if error["file"] == str(self.path)]
        indices = {bisect.bisect_left(self.last_lines, line) for line in lines}
        return [source for i, source in enumerate(self.sources) if i in indices]


def tidy(path: Path, flags: tuple[str, ...]) -> subprocess.CompletedProcess[str]:
    return run(TIDY, "--quiet", f"--config-file={CONFIG}", "--warnings-as-errors=*", path, "--", *flags)


def split_findings(output: str) -> Iterator[tuple[Path, str]]:
    errors = list(ERROR.finditer(output))
    for error, following in itertools.zip_longest(errors, errors[1:]):
        yield Path(error["file"]).resolve(), output[error.start() : following.start() if following else None]


def check_alone(source: Source, verdict: Verdict) -> None:
    result = tidy(source.path, source.flags)
    if result.returncode == 0:
        verdict.passed.append(source)
    else:
        findings = [text for _, text in split_findings(result.stdout)]
        verdict.findings += findings or [f"{source.path}: clang-tidy failed\n{result.stdout}{result.stderr}"]


def check_together(combined: Combined, verdict: Verdict) -> list[list[Source]]:
    """Judges the sources that it can, and returns the others in smaller batches."""
    sources, flags = combined.sources, combined.sources[0].flags
    halves = [sources[: len(sources) // 2], sources[len(sources) // 2 :]]

    # File-local names may clash. The compiler finds that out much sooner than clang-tidy.
    trial = run(CLANG, "-fsyntax-only", "-w", "-ferror-limit=0", *flags, combined.path)
    if trial.returncode != 0:
        clashing = combined.blamed_by(trial.stderr)
        others = [source for source in sources if source not in clashing]
        return [others, clashing] if others and clashing else halves

    result = tidy(combined.path, flags)
    findings = list(split_findings(result.stdout))
    if result.returncode != 0 and not findings:
        return halves

    # A source with findings is checked again by itself, which gives them their true file and line.
    suspects = combined.blamed_by(result.stdout)
    headers = {path for path, _ in findings} - {combined.path}
    verdict.findings += [text for path, text in findings if path in headers]
    verdict.passed += [each for each in sources if each not in suspects and not each.reads & headers]
    return [[source] for source in suspects]


def check(batch: list[Source]) -> Verdict:
    verdict, pending = Verdict(), [batch]
    with tempfile.TemporaryDirectory(prefix="troupe-tidy-") as folder:
        while pending:
            sources = pending.pop()
            if len(sources) == 1:
                check_alone(sources[0], verdict)
            else:
                pending += check_together(Combined(sources, Path(folder).resolve() / "batch.cpp"), verdict)
    return verdict


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder with compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="where to remember the sources that passed")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+", help="sources and headers")
    args = parser.parse_args()

    wanted = {path.resolve() for path in args.files}
    sources = read_sources(args.build.resolve(), wanted)
    unreached = sorted(wanted.difference(*(source.reads for source in sources)))
    findings = {str(path): f"{path}: error: no target compiles or includes this file\n" for path in unreached}

    version = run(TIDY, "--version").stdout
    args.cache.mkdir(parents=True, exist_ok=True)
    entries = {source: args.cache / cache_key(source, version) for source in sources}
    changed = [source for source in sources if not entries[source].exists()]
    print(f"checking {len(changed)} of {len(sources)} sources; the others passed as they are", flush=True)

    with ThreadPoolExecutor(args.jobs) as pool:
        for verdict in pool.map(check, make_batches(changed)):
            # A header's finding comes once from every batch, with the same first line.
            findings |= {text.partition("\n")[0]: text for text in verdict.findings}
            for source in verdict.passed:
                entries[source].touch()

    print(*(findings[heading] for heading in sorted(findings)), sep="", end="")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
