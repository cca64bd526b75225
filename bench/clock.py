"""How the benchmarks time a call. It does not import PyTorch, which some contenders do without."""

import ctypes
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

ROUNDS = 5
SECONDS_PER_ROUND = 0.2
# OpenMP's threads and atenc's spin for a while after a call, and would slow the next contender.
SECONDS_TO_SETTLE = 0.25


def keep_freed_memory() -> None:
    """Stops glibc returning large blocks to the kernel, whose page faults would swamp the times."""
    trim_threshold, mmap_max = -1, -4
    libc = ctypes.CDLL("libc.so.6")
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)


def one_round(call: Callable[[], Any]) -> float:
    """The median time of a call, in milliseconds."""
    time.sleep(SECONDS_TO_SETTLE)
    call()
    times: list[float] = []
    while len(times) < 2 or sum(times) < SECONDS_PER_ROUND:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def alternate(rounds: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    """The median of each one's rounds. They take turns, so that a slow moment hits all alike."""
    results = [{name: play() for name, play in rounds.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(each[name] for each in results) for name in rounds}
