"""Ops that PyTorch would rewrite on the way to atenc, into something that differs from eager."""

import math

import pytest
import torch
import torch.nn.functional as F

import atenc
from harness import assert_native, assert_same, export, strictly


def ramp(*shape):
    return torch.arange(float(math.prod(shape))).view(shape)


def with_gradients(fn, *inputs):
    inputs = [x.clone().requires_grad_() for x in inputs]
    results = fn(*inputs)
    seeds = [ramp(*x.shape).to(x.dtype) % 7 for x in results]
    return results, torch.autograd.grad(results, inputs, seeds)


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_nearest_picks_eagers_pixels(mode, dtype):
    """Scales that keep or double a size, centers on a boundary, and small and large images."""

    def fn(x):
        by_factor = [(x, (1.15, 2.1)), (x, (1.15, 41.1)), (x[0], 1.2), (x[None], (2.2, 1.1, 0.7))]
        by_size = [(x[0], 82), (x[0], 94), (x, (7, 82)), (x, (50, 82)), (x[None], (1, 3, 214))]
        return [F.interpolate(image, None, factor, mode) for image, factor in by_factor] + [
            F.interpolate(image, size, mode=mode) for image, size in by_size
        ]

    x = ramp(1, 2, 5, 4).to(dtype)
    assert_same(with_gradients(strictly(fn), x), with_gradients(fn, x), rtol=0, atol=0)
    assert_same(atenc.compile(export(fn, x))(x), fn(x), rtol=0, atol=0)


def test_bytes_are_resized_in_fixed_point():
    def fn(x):
        return [F.interpolate(x, (7, 9), mode=mode) for mode in ("bilinear", "bicubic")]

    x, compiled = torch.randint(256, (1, 3, 20, 23), dtype=torch.uint8), strictly(fn)
    assert_same(compiled(x), fn(x))
    assert_native(lambda: compiled(x))


def test_kept_size_ignores_the_scale_and_keeps_nan_in_place():
    def fn(x, y):
        return [
            F.interpolate(x[0], 5, mode="linear"),
            F.interpolate(x, scale_factor=1.1, mode="bilinear"),
            F.interpolate(x, (8, 5), mode="bilinear", align_corners=True),
            F.interpolate(x[None], (1, 4, 5), mode="trilinear"),
            F.interpolate(y, scale_factor=1.1, mode="bicubic"),
        ]

    x, y = torch.randn(2, 1, 1, 4, 5)
    x[0, 0, 2, 3] = math.nan
    assert_same(with_gradients(strictly(fn), x, y), with_gradients(fn, x, y))


def test_one_graph_resizes_every_size():
    def fn(x):
        modes = "nearest", "nearest-exact", "bilinear", "bicubic"
        return [F.interpolate(x, scale_factor=(1.125, 2), mode=mode) for mode in modes]

    compiled = strictly(fn, dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for shape in (2, 3, 9, 5), (2, 3, 7, 70), (3, 2, 17, 4):
            x = torch.randn(shape)
            assert_same(with_gradients(compiled, x), with_gradients(fn, x), rtol=1e-4, atol=1e-4)


def test_resize_under_function_transforms():
    def fn(x):
        slope = torch.func.grad(lambda x: F.interpolate(x, None, (1.15, 2.5)).square().sum())
        return torch.vmap(slope)(x)

    x = ramp(2, 1, 1, 5, 6)
    assert_same(strictly(fn)(x), fn(x))


def test_other_backends_keep_their_decompositions():
    op = torch.ops.aten.upsample_nearest2d.vec
    before = dict(op.py_kernels)
    strictly(lambda x: F.interpolate(x, scale_factor=2))(ramp(1, 1, 2, 2))
    assert op.py_kernels == before


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_margin_losses_at_the_hinge_and_at_nan(reduction):
    labels, weight = torch.tensor([0, 2, 1]), torch.tensor([1.0, 2, 3])
    lists = torch.tensor([[0, -1, 1], [2, 1, -1], [1, 0, 2]])

    def fn(x):
        return [
            F.multi_margin_loss(x, labels, reduction=reduction),
            F.multi_margin_loss(x, labels, 2, 1.5, weight, reduction=reduction),
            F.multi_margin_loss(x[0], labels[0], reduction=reduction),
            F.multi_margin_loss(x[0], labels[:1], reduction=reduction),
            F.multilabel_margin_loss(x, lists, reduction=reduction),
            F.multilabel_margin_loss(x[1], lists[1], reduction=reduction),
        ]

    x = torch.tensor([[2, 1, 3], [1, 0.5, 2], [4, 2, 1]])
    assert_same(with_gradients(strictly(fn), x), with_gradients(fn, x))
    x[0, 1] = math.nan
    assert_same(strictly(fn)(x), fn(x))
    # Export records a wrong shape for the unreduced loss of a single row.
    if reduction != "none":
        assert_same(atenc.compile(export(fn, x))(x), fn(x))


@pytest.mark.parametrize("value", [1e-3, torch.tensor(1e-3)])
def test_scaled_products_do_not_overflow_in_f16(value):
    def fn(x, large, small):
        added = torch.addcdiv(x, large, small, value=1e-3)
        x.addcmul_(large, large, value=value).add_(large, alpha=value)
        return added, x.addcdiv_(large, small, value=value)

    x, large, small = (torch.full((3,), each, dtype=torch.float16) for each in (1, 1000, 0.01))
    assert_same(strictly(fn)(x.clone(), large, small), fn(x, large, small))


def test_full_of_a_tensor():
    def fn(value):
        own = torch.empty(2).fill_(value)
        return own, torch.full((2,), value), torch.full((2,), value, dtype=torch.int8)

    compiled = strictly(fn)
    assert_same(compiled(torch.tensor(7)), fn(torch.tensor(7)))
    with pytest.raises(RuntimeError, match="without overflow"):
        compiled(torch.tensor(300))


@pytest.mark.parametrize("fn", [lambda x: torch.dropout(x, 1.5, False), lambda x: F.one_hot(x, 3)])
def test_decomposed_op_keeps_its_check(fn):
    x = torch.ones(2, dtype=torch.int32)
    for each in fn, strictly(fn):
        with pytest.raises(RuntimeError, match=r"dropout|one_hot"):
            each(x)
