"""What the benchmarks share: times contenders in one process, and prints them as a table."""

import argparse
import statistics
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch
from torch._inductor.cpu_vec_isa import pick_vec_isa

import clock

Calls = dict[str, Callable[[], Any]]


def require_vectorised_inductor() -> None:
    if not pick_vec_isa():
        raise SystemExit("error: Inductor cannot vectorise here, which would flatter atenc")


def milliseconds(calls: Calls) -> dict[str, float]:
    return clock.alternate({name: partial(clock.one_round, call) for name, call in calls.items()})


def main(description: str | None, names: Iterable[str], prepare: Callable[[str], Calls]) -> None:
    """Prints a row for each name. `prepare` gives its calls, among them eager, inductor, atenc."""
    choices = list(names)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=choices, default=choices, metavar="NAME")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    args = parser.parse_args()

    require_vectorised_inductor()
    warnings.simplefilter("ignore")
    torch.set_num_threads(args.threads)
    clock.keep_freed_memory()

    print(f"milliseconds on {args.threads} threads; speedup is over the faster of atenc's peers")
    speedups: list[float] = []
    for name in args.only:
        torch.compiler.reset()
        with torch.no_grad():
            times = milliseconds(prepare(name))
        if not speedups:
            print(_row("", [*times, "speedup"]))
        speedups.append(min(times["eager"], times["inductor"]) / times["atenc"])
        print(_row(name, [f"{x:.2f}" for x in (*times.values(), speedups[-1])]), flush=True)
    print(f"geometric mean of the speedups: {statistics.geometric_mean(speedups):.2f}")


def _row(name: str, cells: list[str]) -> str:
    return f"{name:30}" + "".join(f"{cell:>10}" for cell in cells)
