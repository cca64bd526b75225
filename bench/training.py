"""Times a training step through torch.compile beside eager and Inductor, and the cost of a call.

A step is the forward and the backward pass of a full-size model in training mode. Each contender
has a process of its own, and empty caches.
"""

import argparse
import contextlib
import os
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

import clock
import timing
from contest.processes import Child
from contest.worker import forget_peak, mib
from workloads.zoo import ZOO

CONTENDERS = ("eager", "inductor", "atenc")
CALLS_PER_TIMING = 1000


def through(contender: str, function: Callable[..., Any]) -> Callable[..., Any]:
    if contender == "eager":
        return function
    if contender == "inductor":
        timing.require_vectorised_inductor()
    options: dict[str, Any] | None = {"strict": True} if contender == "atenc" else None
    return torch.compile(function, backend=contender, fullgraph=True, options=options)


def serve(contender: str, args: argparse.Namespace, parent: Connection) -> None:
    """Answers with the first step's seconds, the peak memory and the gradient, then with rounds."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(TORCHINDUCTOR_CACHE_DIR=cache, ATENC_CACHE_DIR=cache)
        torch.set_num_threads(args.threads)
        workload = ZOO[args.model]("full")
        model = workload.module.train()
        inputs = [x.repeat_interleave(args.batch, 0) for x in workload.args]
        loss = through(contender, lambda: sum(x.cos().mean() for x in tree_leaves(model(*inputs))))

        def step() -> None:
            model.zero_grad()
            loss().backward()

        forget_peak()
        before, start = mib("VmRSS"), time.perf_counter()
        step()
        seconds = time.perf_counter() - start
        gradients = [x.grad for x in model.parameters() if x.grad is not None]
        norm = float(torch.nn.utils.get_total_norm(gradients))
        del gradients
        model.zero_grad()
        forget_peak()
        step()
        step()
        parent.send((seconds, mib("VmHWM") - before, norm))
        clock.keep_freed_memory()
        while parent.recv():
            parent.send(clock.one_round(step))
    parent.send(None)


def time_steps(args: argparse.Namespace) -> None:
    figures = {}
    with contextlib.ExitStack() as stack:
        workers = {}
        for name in args.contenders:
            workers[name] = worker = Child(partial(serve, name, args), timeout=1800)
            stack.callback(worker.close)
            figures[name] = worker.answer()
        times = clock.alternate({name: partial(x.ask, True) for name, x in workers.items()})
        for worker in workers.values():
            worker.ask(False)
    print(f"{args.model}, batch {args.batch}, {args.threads} threads")
    print(f"{'':10}{'step, ms':>12}{'first, s':>12}{'peak, MiB':>12}{'|gradient|':>12}")
    for name, (seconds, peak, norm) in figures.items():
        print(f"{name:10}{times[name]:12.1f}{seconds:12.1f}{peak:12.0f}{norm:12.4g}")


def time_calls(args: argparse.Namespace) -> None:
    x = torch.randn(8)

    def repeat(function: Callable[..., Any]) -> None:
        for _ in range(CALLS_PER_TIMING):
            function(x)

    calls: timing.Calls = {
        name: partial(repeat, through(name, lambda x: x + 1)) for name in args.contenders
    }
    for name, milliseconds in timing.milliseconds(calls).items():
        print(f"{name:10}{1e3 * milliseconds / CALLS_PER_TIMING:8.2f} microseconds a call")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=ZOO, default="bert")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--calls", action="store_true", help="time a function of one op instead")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    (time_calls if args.calls else time_steps)(args)


if __name__ == "__main__":
    main()
