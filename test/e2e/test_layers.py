"""Recurrent and transformer layers, counting ops and `torch.vmap`, against eager."""

import math

import pytest
import torch
from torch import nn

import atenc
from harness import assert_same, export, needs_toolkit, save, tool

aten = torch.ops.aten


def check(fn, *args):
    program = torch.export.export(fn, args) if isinstance(fn, nn.Module) else export(fn, *args)
    assert_same(atenc.compile(program)(*args), fn(*args))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (nn.LSTM, {"proj_size": 3, "bidirectional": True}),
        (nn.LSTM, {"proj_size": 3, "bias": False}),
        (nn.GRU, {"bias": False, "bidirectional": True}),
        (nn.RNN, {"dropout": 0.5}),
    ],
)
def test_recurrent_network_starts_from_a_given_state(kind, settings):
    layers = kind(4, 5, 2, **settings).eval()
    x = torch.randn(3, 2, 4)
    with torch.no_grad():
        state = layers(x)[1]
    check(layers, x, state)


@pytest.mark.parametrize(
    "target", ["cpu", "hpu-sim", pytest.param("cuda-emu", marks=needs_toolkit)]
)
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
@torch.no_grad()
def test_long_recurrence_is_a_loop_that_starts_afresh(kind, target):
    layers = kind(4, 5, 2, batch_first=kind is nn.GRU, bidirectional=True)
    program = atenc.compile(torch.export.export(layers, (torch.randn(11, 12, 4),)), target)
    for x in torch.randn(2, 11, 12, 4):
        assert_same(program(x), layers(x))


@torch.no_grad()
def test_steps_of_an_unrolled_recurrence_share_their_code(tmp_path):
    cell = nn.GRUCell(8, 8)

    def unrolled(x):
        hidden = x[0]
        for step in x:
            hidden = cell(step, hidden)
        return hidden

    def kernels_for(steps):
        x = torch.randn(steps, 2, 8)
        check(unrolled, x)
        model = save(export(unrolled, x), [x], tmp_path)[0]
        return tool("atenc", "compile", model, "--emit", "llvm").stdout.count("define ")

    assert 0 < kernels_for(40) == kernels_for(10)


@pytest.mark.parametrize("kind", [nn.LSTMCell, nn.GRUCell, nn.RNNCell])
def test_recurrent_cell(kind):
    cell = kind(4, 5)
    x = torch.randn(2, 4)
    with torch.no_grad():
        state = cell(x)
    check(cell, x, state)


# The batch is as long as the sequences, so that only `mask_type` tells the two 2-d masks apart.
each_mask = pytest.mark.parametrize(
    ("shape", "mask_type"), [(None, None), ((5, 5), 0), ((5, 5), 1), ((5, 2, 5, 5), 2)]
)


def attention_arguments(shape):
    mask = None if shape is None else (torch.rand(shape) < 0.4) & (torch.arange(5) > 0)
    weights = [torch.randn(size) / 3 for size in ((24, 8), (24,), (8, 8), (8,))]
    return weights, mask


@each_mask
def test_fused_multi_head_attention(shape, mask_type):
    def fn(query, key, value, weights, mask):
        return aten._native_multi_head_attention(
            query, key, value, 8, 2, *weights, mask, True, mask_type == 1, mask_type
        )

    check(fn, *(torch.randn(5, 5, 8) for _ in range(3)), *attention_arguments(shape))


@each_mask
def test_fused_encoder_layer(shape, mask_type):
    def fn(x, rest, weights, mask):
        flags = mask_type == 0, mask_type == 1
        return aten._transformer_encoder_layer_fwd(
            x, 8, 2, *weights, *flags, 1e-5, *rest, mask, mask_type
        )

    rest = [torch.randn(size) / 3 for size in (8, 8, 8, 8, (6, 8), 6, (8, 6), 8)]
    check(fn, torch.randn(5, 5, 8), rest, *attention_arguments(shape))


def grouped_arguments(*offsets):
    rows, matrices = torch.randint(-3, 4, (7, 16)), torch.randint(-3, 4, (3, 16, 8))
    return rows.bfloat16(), matrices.bfloat16(), torch.tensor(offsets, dtype=torch.int32)


def test_grouped_product_skips_an_empty_group():
    check(torch._grouped_mm, *grouped_arguments(2, 2, 7))


def test_grouped_product_refuses_falling_offsets():
    args = grouped_arguments(4, 2, 7)
    with pytest.raises(RuntimeError, match="offsets that rise"):
        atenc.compile(export(torch._grouped_mm, *args))(*args)


def test_histc():
    def fn(x, same):
        return x.histc(7, -1, 1), x.histc(5), same.histc(4)

    check(fn, torch.cat([torch.randn(50), torch.tensor([-1.0, 1.0])]), torch.full((3,), 2.5))


def test_bincount():
    def fn(x, weights):
        return x.bincount(), x.bincount(weights, minlength=12)

    check(fn, torch.randint(9, (30,)), torch.randn(30, dtype=torch.float64))


def test_bincount_refuses_a_negative_element():
    program = atenc.compile(export(torch.bincount, torch.tensor([1, 2])))
    with pytest.raises(RuntimeError, match="negative"):
        program(torch.tensor([1, -2]))


def test_isin():
    def fn(x, tests):
        return torch.isin(x, tests), torch.isin(x, 3, invert=True), torch.isin(x, tests[:0])

    check(fn, torch.randint(9, (4, 5)), torch.randint(9, (2, 2)))


def test_searchsorted_with_ties_and_nan():
    def fn(rows, x, order):
        return (
            torch.searchsorted(rows, x),
            torch.searchsorted(rows.flip(1), x, side="right", sorter=order, out_int32=True),
            torch.bucketize(x, rows[0], right=True),
            torch.bucketize(x, rows[0, :0]),
        )

    rows = torch.tensor([[0.0, 1, 1, 3, 4], [-2, 0, 2, 2, math.inf]])
    x = torch.tensor([-3, 0, 1, 1.5, 2, 4, 9, math.inf, math.nan]).repeat(2, 1)
    check(fn, rows, x, torch.arange(4, -1, -1).repeat(2, 1))


def test_nested_vmap_of_pointwise_ops():
    def fn(x, y, shared):
        inner = torch.vmap(lambda a, b: a * b + shared, in_dims=(None, 0))
        return torch.vmap(inner, in_dims=(1, None))(x, y)

    check(fn, torch.randn(4, 3), torch.randn(5), torch.randn(2, 4))


def test_vmap_of_indexing():
    def fn(table, rows):
        return torch.vmap(lambda row: table[row] + 1)(rows)

    check(fn, torch.randn(6, 4), torch.randint(6, (3, 2)))


def test_vmap_of_a_reduction_is_unsupported():
    with pytest.raises(atenc.UnsupportedError, match=r"aten\.sum.*torch\.vmap"):
        atenc.compile(export(torch.vmap(torch.sum), torch.randn(3, 4)))


def test_random_number_is_needed_only_if_it_is_read():
    check(lambda x: (torch.rand([]), x + 1)[1], torch.randn(3))
    unread = export(lambda x: (torch.rand([]), x + 1)[1], torch.randn(3))
    read = export(lambda x: x + torch.rand([]), torch.randn(3))
    states = [list(atenc.compile(x).session().state_dict()) for x in (unread, read)]
    assert states == [[], ["random state"]]
