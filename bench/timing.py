"""What the benchmarks share: times contenders in one process, and prints them as a table."""

import argparse
import ctypes
import statistics
import time
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch._inductor.cpu_vec_isa import pick_vec_isa

Calls = dict[str, Callable[[], Any]]

ROUNDS = 5
SECONDS_PER_ROUND = 0.2
# OpenMP's threads and atenc's spin for a while after a call, and would slow the next contender.
SECONDS_TO_SETTLE = 0.25


def main(description: str | None, names: Iterable[str], prepare: Callable[[str], Calls]) -> None:
    """Prints a row for each name. `prepare` gives its calls, among them eager, inductor, atenc."""
    choices = list(names)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=choices, default=choices, metavar="NAME")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    args = parser.parse_args()

    if not pick_vec_isa():
        raise SystemExit("error: Inductor cannot vectorise here, which would flatter atenc")
    warnings.simplefilter("ignore")
    torch.set_num_threads(args.threads)
    _keep_freed_memory()

    print(f"milliseconds on {args.threads} threads; speedup is over the faster of atenc's peers")
    speedups: list[float] = []
    for name in args.only:
        torch.compiler.reset()
        with torch.no_grad():
            times = _milliseconds(prepare(name))
        if not speedups:
            print(_row("", [*times, "speedup"]))
        speedups.append(min(times["eager"], times["inductor"]) / times["atenc"])
        print(_row(name, [f"{x:.2f}" for x in (*times.values(), speedups[-1])]), flush=True)
    print(f"geometric mean of the speedups: {statistics.geometric_mean(speedups):.2f}")


def _row(name: str, cells: list[str]) -> str:
    return f"{name:30}" + "".join(f"{cell:>10}" for cell in cells)


def _keep_freed_memory() -> None:
    """Stops glibc returning large blocks to the kernel, whose page faults would swamp the times."""
    trim_threshold, mmap_max = -1, -4
    libc = ctypes.CDLL("libc.so.6")
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)


def _milliseconds(calls: Calls) -> dict[str, float]:
    """The contenders take turns, so that a slow moment of the machine's hits all alike."""
    rounds = [{name: _seconds(call) for name, call in calls.items()} for _ in range(ROUNDS)]
    return {name: 1e3 * statistics.median(each[name] for each in rounds) for name in calls}


def _seconds(call: Callable[[], Any]) -> float:
    time.sleep(SECONDS_TO_SETTLE)
    call()
    times: list[float] = []
    while len(times) < 2 or sum(times) < SECONDS_PER_ROUND:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
