"""`torch.set_default_dtype`, on each way into the compiler."""

import contextlib

import pytest
import torch

import atenc
from harness import assert_same, export, run_on_command_line, strictly, tool

# Pairs that round to one value in f32, in bf16 and in f16.
INTEGERS = torch.tensor([2**24 + 1, 2**24, 257, 256, 2049, 2048])
DEFAULTS = [torch.float64, torch.float16, torch.bfloat16]


@contextlib.contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


def comparisons(i):
    """No result is a float, so no recorded dtype shows the default."""
    return (
        [i > 2**24 + 0.5, i >= 256.5, i == 2049.0, i.clone().le_(2048.5)],
        [torch.isin(i, 257.0), torch.isin(i, 2.0**24), torch.searchsorted(i.flip(0)[:2], 2048.5)],
        [torch.bucketize(2**24 + 0.5, i[:2].flip(0)), torch.isclose(i, i % 2**13 - 1, 0, 0.5)],
    )


def floats(i):
    small, mask = i % 300, i % 2 == 1
    return (
        [small / 3, small / (small + 1), small / i.sum(), small * 0.1, 0.1 - small, small + mask],
        [small // 0.7, small % 0.7, (small % 9) ** 1.5, 1.01**small, small.clamp(max=100.1)],
        [small.sqrt(), small.sin(), small.sigmoid(), small.atan2(small + 1), small.logsumexp(0)],
        [torch.where(mask, 0.1, 0.2), torch.where(mask, small, 0.1), torch.float_power(small, 0.5)],
        [torch.ones(2), torch.full((2,), 0.1), torch.eye(2), torch.scalar_tensor(0.1)],
        [torch.arange(0, 0.5, 0.1), torch.linspace(0, 1, 4), torch.zeros(2, dtype=torch.float32)],
        [small.float() * 0.1, torch.full_like(i, 2.5), small.masked_fill(mask, 2.5)],
    )


def everything(i):
    return comparisons(i), floats(i)


def assert_follows(got, expected):
    """The tolerance in f64 is one that a step in f32 would miss."""
    is_wide = torch.get_default_dtype() == torch.float64
    assert_same(got, expected, **({"rtol": 1e-12, "atol": 1e-12} if is_wide else {}))


@pytest.mark.parametrize("dtype", DEFAULTS)
@pytest.mark.parametrize("fn", [comparisons, floats])
def test_follows_the_default(fn, dtype):
    with default_dtype(dtype):
        assert_follows(strictly(fn)(INTEGERS), fn(INTEGERS))
        assert_follows(atenc.compile(export(fn, INTEGERS))(INTEGERS), fn(INTEGERS))


def test_numbers_that_only_f64_holds():
    def fn(i):
        return torch.full((2,), 1e300), i.clamp(min=1e300), torch.where(i > 256, i, 1e300)

    with default_dtype(torch.float64):
        assert_same(atenc.compile(export(fn, INTEGERS))(INTEGERS), fn(INTEGERS))


def test_a_file_shows_the_default_by_its_dtypes(tmp_path):
    with default_dtype(torch.float64):
        program, expected = export(everything, INTEGERS), everything(INTEGERS)
    assert_same(run_on_command_line(program, [INTEGERS], tmp_path)[0], expected)
    tool("atenc", "import", tmp_path / "model.pt2", "-o", tmp_path / "model.mlir")
    assert_same(atenc.compile(tmp_path / "model.mlir")(INTEGERS), expected)


def test_the_default_at_export_wins_where_it_shows():
    program, expected = export(everything, INTEGERS), everything(INTEGERS)
    with default_dtype(torch.float64):
        assert_same(atenc.compile(program)(INTEGERS), expected)


def test_backward_repeats_the_forward_pass_under_its_default():
    def fn(x, i):
        return torch.where(i > 2**24 + 0.5, x, 0).sum()

    x = torch.ones(len(INTEGERS), requires_grad=True)
    with default_dtype(torch.float64):
        losses = [f(x, INTEGERS) for f in (strictly(fn), fn)]
    assert_same(*(torch.autograd.grad(loss, x) for loss in losses))
