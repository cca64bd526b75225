"""Where NaN and the infinities go: through gradients, and not through the mask of attention."""

import math
from functools import partial

import pytest
import torch
import torch.nn.functional as F

import atenc
from harness import assert_same, export, strictly

attend = F.scaled_dot_product_attention

# Whole vectors of each, since the last few elements of a tensor take other code in eager.
EDGES = torch.tensor([math.nan, math.inf, -math.inf, 0, 1, -1, 3, -3, 0.5, 20, -20, 100, -100])
EDGES = EDGES.repeat_interleave(64)
POINTWISE = [
    *(F.elu, F.celu, F.selu, F.relu, F.relu6, F.leaky_relu, F.gelu, F.silu, F.mish, F.softplus),
    *(F.hardswish, F.hardsigmoid, F.hardtanh, F.hardshrink, F.softshrink, F.logsigmoid),
    *(
        torch.sigmoid,
        torch.tanh,
        lambda x: torch.digamma(x.abs() + 1),
        lambda x: F.elu(x * 1, 2, inplace=True),
    ),
    *(
        partial(lambda loss, x: loss(x, torch.ones_like(x), reduction="none"), loss)
        for loss in (F.smooth_l1_loss, F.huber_loss, F.mse_loss, F.l1_loss, F.soft_margin_loss)
    ),
]


def gradients(fn, inputs, seeds):
    inputs = [x.clone().requires_grad_() for x in inputs]
    return torch.autograd.grad(fn(*inputs), inputs, seeds)


def test_pointwise_gradients():
    def fn(*inputs):
        return [op(x) for op, x in zip(POINTWISE, inputs, strict=True)]

    compiled, inputs = strictly(fn), [EDGES] * len(POINTWISE)
    for seed in 2, math.nan, math.inf:
        seeds = [torch.full_like(EDGES, seed)] * len(POINTWISE)
        got, expected = (gradients(f, inputs, seeds) for f in (compiled, fn))
        assert_same([x.isnan() for x in got], [x.isnan() for x in expected])
        assert_same(got, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("shape", [(3,), (4, 3), (4, 3, 2, 2)])
def test_nll_loss_gives_other_classes_no_gradient(reduction, shape):
    x, weight = torch.randn(shape), torch.tensor([1, math.inf, 2])
    labels = torch.arange(1, x.numel() // 3 + 1).view(x.sum(min(1, x.dim() - 1)).shape) % 3
    fn = partial(F.nll_loss, target=labels, weight=weight, ignore_index=2, reduction=reduction)
    for seed in 2, math.nan:
        seeds = torch.full_like(fn(x), seed)
        assert_same(gradients(strictly(fn), [x], seeds), gradients(fn, [x], seeds))


@pytest.mark.parametrize("p", [1, math.inf])
def test_distance_gradients_keep_a_nan(p):
    def fn(x, y):
        return torch.cdist(x, x + 1, 1), F.pdist(y, p)

    x = torch.randn(4, 16)
    x[1, 2] = math.nan
    seeds = torch.ones(4, 4), torch.ones(6)
    assert_same(gradients(strictly(fn), [x, x], seeds), gradients(fn, [x, x], seeds))


def attention_operands(queries, keys, dtype=torch.float32):
    return [torch.randn(1, *sizes, 8, dtype=dtype) for sizes in [(4, queries), *[(2, keys)] * 2]]


def over_shown_keys(query, key, value, shown):
    """Each query on its own, with only the keys that it sees."""
    rows = [
        attend(query[:, :, [row]], key[:, :, flags], value[:, :, flags], enable_gqa=True)
        for row, flags in enumerate(shown)
    ]
    return torch.cat(rows, 2)


ATTENTION_CASES = [
    ("cpu", 2, torch.float32),
    ("cpu", 70, torch.float32),
    ("cpu", 20, torch.float64),
    ("cuda-emu", 20, torch.float32),
    ("hpu-sim", 20, torch.float32),
]


@pytest.mark.parametrize(("target", "queries", "dtype"), ATTENTION_CASES)
def test_causality_hides_what_is_not_finite(target, queries, dtype):
    query, key, value = args = attention_operands(queries, 100, dtype)
    key[0, 0, queries - 1, 1], key[0, 1, 90] = math.nan, math.inf
    value[0, 1, 1, 2], value[0, 1, queries // 2, 3], value[:, :, 80:, 4] = (
        -math.inf,
        *[math.nan] * 2,
    )
    fn = partial(attend, is_causal=True, enable_gqa=True)
    expected = over_shown_keys(*args, torch.ones(queries, 100, dtype=torch.bool).tril())
    assert expected[:, :, 0].isfinite().all()
    assert_same(atenc.compile(export(fn, *args), target)(query, key, value), expected)


@pytest.mark.parametrize(("target", "queries", "dtype"), ATTENTION_CASES)
def test_mask_hides_what_is_not_finite(target, queries, dtype):
    def fn(query, key, value, shown):
        bias = torch.zeros(4, *shown.shape, dtype=dtype).masked_fill(~shown, -math.inf)
        return [attend(query, key, value, mask, enable_gqa=True) for mask in (shown, bias)]

    _, key, value = operands = attention_operands(queries, 100, dtype)
    shown = torch.rand(queries, 100) < 0.7
    shown[:, 5], shown[:, 60:], shown[0, 7], shown[1, 7] = False, False, False, True
    key[:, :, 60:], value[:, :, 60:], value[:, :, 5], key[0, 0, 7] = (
        math.nan,
        math.inf,
        *[math.nan] * 2,
    )
    args = *operands, shown
    expected = over_shown_keys(*args)
    assert expected[:, :, 0].isfinite().all()
    assert_same(atenc.compile(export(fn, *args), target)(*args), [expected] * 2)


def test_hidden_nan_leaves_the_gradients_alone():
    fn = partial(attend, is_causal=True, enable_gqa=True)
    operands, seed = attention_operands(5, 9), torch.randn(1, 4, 5, 8)
    expected = gradients(fn, operands, seed)
    for cache in operands[1:]:
        cache[:, :, 5:] = math.nan
    assert_same(gradients(strictly(fn), operands, seed), expected)
