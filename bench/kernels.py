"""Times memory-bound kernels in eager, Inductor and atenc, beside a copy of the same bytes."""

from functools import partial

import torch

import timing
from workloads.kernels import CASES, TRAFFIC


def prepare(name: str) -> timing.Calls:
    build = CASES[name]
    fn = build().fn
    contenders = {
        "eager": fn,
        "inductor": torch.compile(fn, fullgraph=True),
        "atenc": torch.compile(fn, backend="atenc", fullgraph=True, options={"strict": True}),
    }
    calls = {label: partial(contender, *build().args) for label, contender in contenders.items()}
    expected = calls["eager"](), calls["eager"].args
    for call in calls.values():
        torch.testing.assert_close((call(), call.args), expected, check_stride=True)
    # Half of the traffic is read, and half is written.
    source = torch.randn(TRAFFIC[name] // 2 // torch.float32.itemsize)
    return {**calls, "copy": partial(torch.empty_like(source).copy_, source)}


if __name__ == "__main__":
    timing.main(__doc__, CASES, prepare)
