"""Runs clang-tidy on the C and C++ sources given, with the flags that the build uses.

clang-tidy spends ten seconds of every run on MLIR's headers, so the sources of a folder are checked
together. Where they do not compile as one, because two keep private names alike, they are halved.
"""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"


@dataclass(frozen=True)
class Batch:
    sources: list[Path]
    flags: tuple[str, ...]


def flags_by_source() -> dict[Path, tuple[str, ...]]:
    flags = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"])] = tuple(words[1 : words.index("-o")])
    return flags


def batches_of(sources: list[Path]) -> list[Batch]:
    flags = flags_by_source()
    if unbuilt := [str(source) for source in sources if source not in flags]:
        raise SystemExit(f"no target builds {', '.join(unbuilt)}")
    groups = defaultdict(list)
    for source in sources:
        groups[source.parent, flags[source]].append(source)
    return [Batch(members, shared) for (_, shared), members in groups.items()]


def findings(batch: Batch) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=batch.sources[0].suffix, dir=BUILD) as whole:
        whole.writelines(f'#include "{source}" // NOLINT\n' for source in batch.sources)
        whole.flush()
        command = ["clang-tidy-22", "--quiet", whole.name, "--", *batch.flags]
        done = subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        return ""
    if "clang-diagnostic-error" not in done.stdout or len(batch.sources) == 1:
        return done.stdout + done.stderr or f"clang-tidy ended with status {done.returncode}\n"
    half = len(batch.sources) // 2
    parts = batch.sources[:half], batch.sources[half:]
    return "".join(findings(Batch(part, batch.flags)) for part in parts)


def main() -> int:
    batches = batches_of([Path(name).resolve() for name in sys.argv[1:]])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        report = "".join(pool.map(findings, batches))
    print(report, end="")
    return int(bool(report))


if __name__ == "__main__":
    sys.exit(main())
