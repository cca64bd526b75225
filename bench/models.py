"""Times the full-size models in eager, Inductor and atenc. Both compilers may pack the weights."""

from functools import partial

import torch
import torch._inductor.config

import atenc
import timing
from workloads.zoo import ZOO


def prepare(name: str) -> timing.Calls:
    workload = ZOO[name]("full")
    expected = workload.module(*workload.args)
    calls: timing.Calls = {
        "eager": partial(workload.module, *workload.args),
        "inductor": partial(torch.compile(workload.module), *workload.args),
        "atenc": partial(
            atenc.compile(torch.export.export(workload.module, workload.args)), *workload.args
        ),
    }
    for call in calls.values():
        torch.testing.assert_close(call(), expected, rtol=1e-3, atol=1e-3)
    return calls


if __name__ == "__main__":
    torch._inductor.config.freezing = True
    timing.main(__doc__, ZOO, prepare)
