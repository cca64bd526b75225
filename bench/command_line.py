"""What the benchmarks measure through atenc's command-line tools."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / "build" / "bin"

NO_KERNELS = "func.func @main() { return }"

# A process starts with the peak of the one that started it, so a small one goes in between.
PRINT_PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def compile_seconds(model: Path, compiled: Path, flags: Sequence[str] = ()) -> float:
    """The whole process of `atenc compile`, with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        done = subprocess.run(
            [TOOLS / "atenc", "compile", model, "-o", compiled, "--keep-example-inputs", *flags],
            env=os.environ | {"ATENC_CACHE_DIR": cache},
            stderr=subprocess.PIPE,
            text=True,
        )
        seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(done.stderr or f"atenc ended with status {done.returncode}")
    return seconds


def run_milliseconds(report: str) -> float:
    """The median time of a run, from what `--bench` prints."""
    number, unit = re.findall(r"run: ([\d.]+) (\w+)", report)[0]
    return float(number) * {"us": 1e-3, "ms": 1.0, "s": 1e3}[unit]


def peak_gflops(threads: int) -> float:
    """The machine's FMA peak, as `--profile` measures it."""
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "empty.mlir")
        model.write_text(NO_KERNELS)
        report = subprocess.check_output(
            [TOOLS / "atenc", "run", model, "--profile", f"--threads={threads}"], text=True
        )
    return float(re.findall(r"peak ([\d.]+) GFLOP/s", report)[0])


def process_milliseconds(compiled: Path, flags: Sequence[str] = ()) -> float:
    """The whole process of `atenc-run`: it loads the file, runs it once and sums up the result."""
    start = time.perf_counter()
    subprocess.run([TOOLS / "atenc-run", compiled, *flags], check=True, stdout=subprocess.DEVNULL)
    return 1e3 * (time.perf_counter() - start)


def peak_mib_of_run(compiled: Path, flags: Sequence[str] = ()) -> float:
    """The largest resident size of `atenc-run --bench`."""
    measure = [sys.executable, "-S", "-c", PRINT_PEAK_OF_CHILD]
    command: list[str | Path] = [TOOLS / "atenc-run", compiled, "--bench", *flags]
    return int(subprocess.check_output([*measure, *command])) / 1024
