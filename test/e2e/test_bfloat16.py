"""The tiny zoo in bf16, whose rounding errors may differ from eager's but not outgrow them."""

import pytest
import torch
from torch.utils._pytree import tree_leaves

import atenc
from workloads.zoo import ZOO


@pytest.mark.parametrize("name", ZOO)
@torch.no_grad()
def test_error_is_at_most_twice_that_of_eager(name):
    workload = ZOO[name]("tiny")
    exact = workload.module(*workload.args)
    module = workload.module.bfloat16()
    args = tuple(x.bfloat16() if x.is_floating_point() else x for x in workload.args)
    compiled = atenc.compile(torch.export.export(module, args))(*args)
    outputs = map(tree_leaves, (compiled, module(*args), exact))
    for ours, eagers, reference in zip(*outputs, strict=True):
        assert (ours.dtype, ours.shape) == (eagers.dtype, eagers.shape)
        assert (ours - reference).abs().max() <= 2 * (eagers - reference).abs().max()
