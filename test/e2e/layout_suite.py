"""Compares the strides of results with eager's, for inputs that are not row-major.

    layout_suite.py                     every entry of PyTorch's operator suite, by every route
    layout_suite.py --only images roll --route export

PyTorch traces with meta functions, whose strides are not always those of its kernels, so the
oracle is a real run. It prints each call that differs, and exits 1 if one does.
"""

import argparse
import sys
import warnings
from unittest import mock

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.testing._internal import common_methods_invocations
from torch.utils._pytree import tree_map_only

import atenc
from calls import copied, tensors_in
from harness import export, strictly
from layout_samples import ENTRIES, LAYOUTS, calls_of, laid_out, row_major, steps_of
from op_suite import unseeded


def mistraced(x, order):
    """A tensor that eager lays out in `order`, and that PyTorch traces as laid out like `x`."""
    back = [order.index(dim) for dim in range(len(order))]
    return F.logsigmoid(x.permute(order)).permute(back).exp()


def _order_of(x):
    """A program returns a view with gaps as a dense tensor, in the same order."""
    steps = steps_of(x)
    return [sorted(steps).index(step) for step in steps]


def _with_tensors(given, tensors):
    supply = iter(tensors)
    return tree_map_only(Tensor, lambda _: next(supply), given)


def _case(function, given, hides_layouts):
    """A function of tensors alone, and those."""
    tensors = tensors_in(given)
    hidden = [hides_layouts and x.dim() > 1 and x.is_floating_point() for x in tensors]
    orders = [list(x.dim_order()) for x in tensors]

    def run(*inputs):
        each = zip(inputs, hidden, orders, strict=True)
        args, kwargs = _with_tensors(given, [mistraced(x, to) if h else x for x, h, to in each])
        return tensors_in(function(*args, **kwargs))

    return run, [row_major(x) if h else x for x, h in zip(tensors, hidden, strict=True)]


def _by_torch_compile(fn, *inputs):
    torch.compiler.reset()
    return strictly(fn)(*inputs)


def _by_export(fn, *inputs):
    return atenc.compile(export(fn, *copied(inputs)))(*inputs)


# The last gives each op operands whose traced strides are wrong.
ROUTES = {"compile": _by_torch_compile, "export": _by_export, "mistraced": _by_export}


@mock.patch.object(common_methods_invocations, "wrapper_set_seed", unseeded)
def differences(calls, route, layouts=LAYOUTS):
    """Compiles the calls in all layouts as one graph, and describes each result that differs."""
    cases, expected = [], []
    for function, *given in calls:
        for layout in layouts:
            run, inputs = _case(function, laid_out(given, *layout), route == "mistraced")
            try:
                expected.append(run(*copied(inputs)))
            except (RuntimeError, IndexError, ValueError):
                # Such as a `view` of a transposed tensor.
                continue
            name = getattr(function, "__code__", None)
            name = f"line {name.co_firstlineno}" if name else function.__name__
            cases.append((run, inputs, f"{name}, {[x.__name__ for x in layout]}"))
    if not cases:
        return []
    runs = [(run, len(inputs)) for run, inputs, _ in cases]

    def run_all(*inputs):
        results, start = [], 0
        for run, count in runs:
            results.append(run(*inputs[start : start + count]))
            start += count
        return results

    results = ROUTES[route](run_all, *(x for _, inputs, _ in cases for x in inputs))
    describe = steps_of if route == "compile" else _order_of
    return [
        f"{name}: result {index} of shape {[*got.shape]} has strides {got.stride()}, "
        f"not {want.stride()}"
        for (*_, name), ours, eagers in zip(cases, results, expected, strict=True)
        for index, (got, want) in enumerate(zip(ours, eagers, strict=True))
        if got.shape == want.shape
        and describe(got) != describe(want)
        and _is_comparable(want, route)
    ]


def _is_comparable(eagers, route):
    """A view that repeats elements has no order."""
    steps = steps_of(eagers)
    return route == "compile" or (0 not in steps and len(set(steps)) == len(steps))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--route", nargs="+", choices=ROUTES, default=ROUTES)
    parser.add_argument("--samples", default=1, type=int, help="for each entry, and as many grown")
    parser.add_argument("--only", nargs="+", choices=ENTRIES, metavar="ENTRY", default=ENTRIES)
    args = parser.parse_args()

    warnings.simplefilter("ignore")
    compared = differing = refused = 0
    for entry in args.only:
        for call in calls_of(entry, args.samples):
            for route in args.route:
                try:
                    found = differences([call], route)
                except Exception as error:
                    # op_suite.py is the judge of what atenc lacks and what PyTorch cannot trace.
                    refused += 1
                    reason = " ".join(repr(error).split())[:150]
                    print(f"{entry} by {route}: not run: {reason}", flush=True)
                    continue
                compared += 1
                differing += bool(found)
                for line in found:
                    print(f"{entry} by {route}: {line}", flush=True)
    print(f"{compared} compared, of which {differing} differ; {refused} not run")
    return differing > 0


if __name__ == "__main__":
    sys.exit(main())
