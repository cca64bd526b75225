"""Times each entry of PyTorch's operator suite beside eager, and prints the worst first.

An entry's largest sample is enlarged until it has about a million elements. Entries whose samples
fix their sizes, and those that atenc does not support, are left out.
"""

import argparse
import statistics
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch import Tensor
from torch.testing._internal import common_methods_invocations as suite
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

import atenc
import clock
from workloads.case import Case, Function

WANTED_ELEMENTS, FEWEST_ELEMENTS, SLOW_SECONDS = 1 << 20, 1 << 15, 0.01


class Row(NamedTuple):
    speedup: float
    name: str
    eager_ms: float
    atenc_ms: float
    shapes: str


def elements_in(tree: Any) -> int:
    return max((x.numel() for x in tree_leaves(tree) if isinstance(x, Tensor)), default=0)


def enlarged(x: Tensor, factor: int) -> Tensor:
    """Floats are drawn from the same range, and others from the same values."""
    shape = [size * factor if size > 1 else size for size in x.shape]
    if x.is_floating_point():
        return torch.lerp(x.min(), x.max(), torch.rand(shape, dtype=x.dtype))
    return x.flatten()[torch.randint(x.numel(), shape)]


def realistic_case(op: Callable[..., Any], sample: Any) -> Case | None:
    leaves, spec = tree_flatten((sample.input, sample.args, sample.kwargs))
    tensors = [x for x in leaves if isinstance(x, Tensor)]

    def call(*given: Tensor) -> Any:
        left = iter(given)
        filled = [next(left) if isinstance(x, Tensor) else x for x in leaves]
        first, args, kwargs = tree_unflatten(filled, spec)
        return op(first, *args, **kwargs)

    for factor in sorted({round(1.4**step) for step in range(40)}):
        try:
            args = tuple(enlarged(x, factor) for x in tensors)
            start = time.perf_counter()
            elements = elements_in((call(*args), args))
        except (RuntimeError, ValueError, IndexError, AssertionError):
            return None
        is_slow = time.perf_counter() - start > SLOW_SECONDS and factor > 1
        if elements >= WANTED_ELEMENTS or is_slow:
            return Case(call, args) if elements >= FEWEST_ELEMENTS else None
    return None


def milliseconds(call: Callable[[], Any]) -> float:
    """The best of a few, since hundreds of entries leave no time for rounds."""
    time.sleep(0.02)  # For the other contender's threads to stop spinning.
    times: list[float] = []
    while len(times) < 2 or (sum(times) < 0.04 and len(times) < 200):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times) * 1e3


def computes_dense_tensor(case: Case) -> bool:
    """For a view eager does no work, but a compiled program's results have memory of their own."""
    memory = {x.untyped_storage().data_ptr() for x in case.args}
    results = [x for x in tree_leaves(case.fn(*case.args)) if isinstance(x, Tensor)]
    return any(
        x.layout == torch.strided and x.untyped_storage().data_ptr() not in memory for x in results
    )


@mock.patch.object(suite, "wrapper_set_seed", lambda op, *args, **kwargs: op(*args, **kwargs))
def measure(info: Any) -> Row | None:
    samples = sorted(info.sample_inputs("cpu", torch.float32), key=lambda x: -elements_in(x.input))
    case = next(filter(None, (realistic_case(info.op, x) for x in samples[:3])), None)
    if case is None or not computes_dense_tensor(case):
        return None
    try:
        exported = torch.export.export(Function(case.fn), case.args)
    except Exception:  # PyTorch has no common base for the errors of tracing.
        return None
    try:
        program = atenc.compile(exported)
    except atenc.UnsupportedError:
        return None
    eager, ours = (milliseconds(partial(fn, *case.args)) for fn in (case.fn, program))
    shapes = " ".join("x".join(map(str, x.shape)) for x in case.args[:3])
    return Row(eager / ours, info.full_name, eager, ours, shapes)


@torch.no_grad()
def main() -> None:
    entries = {x.full_name: x for x in suite.op_db if torch.float32 in x.supported_dtypes("cpu")}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=entries, default=entries, metavar="ENTRY")
    args = parser.parse_args()

    warnings.simplefilter("ignore")
    clock.keep_freed_memory()
    rows: list[Row] = []
    for name in args.only:
        try:
            rows += filter(None, [measure(entries[name])])
        except Exception as error:
            print(f"{name} failed: {str(error).splitlines()[0]}", flush=True)
    rows.sort()
    print(f"{'':44}{'eager ms':>10}{'atenc ms':>10}{'speedup':>9}")
    for row in rows:
        times = f"{row.eager_ms:10.2f}{row.atenc_ms:10.2f}{row.speedup:9.2f}"
        print(f"{row.name:44}{times}  {row.shapes}")
    mean = statistics.geometric_mean(row.speedup for row in rows)
    slower = sum(row.speedup < 1 for row in rows)
    print(f"geometric mean {mean:.2f}; {slower} of {len(rows)} are slower than eager")


if __name__ == "__main__":
    main()
