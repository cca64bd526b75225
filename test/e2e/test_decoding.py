"""Attention from a few queries over a cache, and matmuls with few rows."""

import itertools
import re

import pytest
import torch
import torch.nn.functional as F

import atenc
from harness import assert_same, export, needs_toolkit, save, tool
from workloads.case import Function

TOLERANCES = {torch.float32: 1e-5, torch.float16: 2e-3, torch.bfloat16: 1.6e-2}


def attention(query, key, value, mask=None, causal=False):
    return F.scaled_dot_product_attention(
        query, key, value, mask, is_causal=causal, enable_gqa=True
    )


def masks_of(queries, keys, heads, dtype):
    at = torch.arange(keys)
    window = (at >= keys // 3) & (at <= keys // 2 + torch.arange(queries)[:, None])
    holes = torch.rand(2, heads, queries, keys) < 0.3
    holes[0, 0, 0] = False
    return window, holes, torch.randn(2, 1, 1, keys, dtype=dtype).masked_fill(at > 70, -torch.inf)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize(
    ("heads", "groups", "queries", "keys", "features", "value_features"),
    [
        (9, 3, 1, 1500, 64, 64),
        (4, 1, 2, 700, 32, 96),
        (2, 2, 8, 131, 20, 7),
        (5, 1, 3, 3, 128, 128),
    ],
)
def test_few_queries(dtype, heads, groups, queries, keys, features, value_features):
    query = torch.randn(2, queries, heads, features, dtype=dtype).transpose(1, 2)
    key, value = (torch.randn(2, groups, keys, n, dtype=dtype) for n in (features, value_features))
    masks = masks_of(queries, keys, heads, dtype)

    def every_way(query, key, value, masks):
        masked = [attention(query, key, value, mask) for mask in masks]
        return attention(query, key, value), attention(query, key, value, causal=True), masked

    args = query, key, value, masks
    program = atenc.compile(export(every_way, *args))
    exact = every_way(*(x.double() for x in args[:3]), [*masks[:2], masks[2].double()])
    got = torch.utils._pytree.tree_map(torch.Tensor.double, program(*args))
    assert_same(got, exact, rtol=TOLERANCES[dtype], atol=TOLERANCES[dtype])

    threads = torch.get_num_threads()
    try:
        results = [(torch.set_num_threads(count), program(*args))[1] for count in (1, 3)]
    finally:
        torch.set_num_threads(threads)
    assert_same(*results, rtol=0, atol=0)


def step(keys, values, query, new, at):
    keys.index_copy_(2, at, new)
    values.index_copy_(2, at, -new)
    repeated = (x[:, :, None].expand(-1, -1, 3, -1, -1).flatten(1, 2) for x in (keys, values))
    return F.scaled_dot_product_attention(
        query, *repeated, torch.arange(keys.shape[2]) <= at[:, None]
    )


def step_inputs(capacity, start, count):
    caches = torch.randn(2, 1, 2, capacity, 16)
    caches[..., start:, :] = torch.nan
    query, new = torch.randn(1, 6, count, 16), torch.randn(1, 2, count, 16)
    return *map(torch.clone, caches), query, new, torch.arange(start, start + count)


@pytest.mark.parametrize(
    "target", ["cpu", "hpu-sim", pytest.param("cuda-emu", marks=needs_toolkit)]
)
def test_what_the_cache_does_not_hold_yet_is_ignored(target):
    count = torch.export.Dim("count", min=1, max=64)
    shapes = ((None, None, {2: count}, {2: count}, {0: count}),)
    exported = torch.export.export(Function(step), step_inputs(1100, 0, 2), dynamic_shapes=shapes)
    program = atenc.compile(exported, target)
    for start, length in (0, 1), (255, 2), (600, 1), (3, 20), (1099, 1):
        args = step_inputs(1100, start, length)
        assert_same(program(*args), step(*(x.nan_to_num() for x in args)))


def test_simulated_hpu_attends_to_what_is_filled(tmp_path):
    def moved_mebibytes(start, flag):
        args = step_inputs(16384, start, 1)
        files = save(export(step, *args), args, tmp_path)
        report = tool("atenc", "run", *files, "--target=hpu-sim", flag).stdout
        return float(re.findall(r"HBM: ([\d.]+) MiB moved", report)[0])

    # Without data, the estimate is for a full cache.
    full = moved_mebibytes(16383, "--profile")
    assert 20 * moved_mebibytes(10, "--profile") < full == moved_mebibytes(10, "--estimate")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_every_number_of_rows(dtype):
    layers = torch.nn.Sequential(torch.nn.Linear(1200, 300), torch.nn.Linear(300, 41)).to(dtype)
    rows = ({0: torch.export.Dim("rows", min=1)},)
    example = (torch.zeros(2, 1200, dtype=dtype),)
    program = atenc.compile(torch.export.export(layers, example, dynamic_shapes=rows))
    for count in itertools.chain(range(1, 27), (245, 247)):
        x = torch.randn(count, 1200, dtype=dtype)
        assert_same(program(x), layers(x), rtol=TOLERANCES[dtype], atol=TOLERANCES[dtype])
