"""`scan`, `associative_scan` and `flex_attention`, whose arguments are functions."""

import pytest
import torch
from torch._higher_order_ops import associative_scan, scan
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

import atenc
from harness import assert_same, export, from_file

pytestmark = pytest.mark.filterwarnings("ignore")

CLOSE = {"rtol": 1e-4, "atol": 1e-4}


def test_scan_of_any_length():
    def fn(first, xs, weight):
        def step(state, x):
            state = (state @ weight + x).tanh()
            return state, state.sum(0)

        return scan(step, first, xs)

    first, weight = torch.randn(2, 4), torch.randn(4, 4) / 2
    program = from_file(fn, first, torch.randn(5, 2, 4), weight, dynamic=[(), (0,), ()])
    xs = torch.randn(9, 2, 4)
    assert_same(program(first, xs, weight), fn(first, xs, weight), **CLOSE)


def test_associative_scan_keeps_the_order_of_operands():
    def fn(decay, x):
        def combine(a, b):
            return a[0] * b[0], a[1] * b[0] + b[1]

        return associative_scan(combine, (decay, x), 1, combine_mode="generic")

    given = torch.rand(3, 11), torch.randn(3, 11)
    assert_same(atenc.compile(export(fn, *given))(*given), fn(*given), **CLOSE)


SCORES = {
    "window": lambda s, b, h, q, k: torch.where((q >= k) & (q < k + 9), s, -torch.inf),
    "alibi": lambda s, b, h, q, k: s - (h + 1) * (q - k).abs() / 8,
    "soft cap": lambda s, b, h, q, k: 2 * (s / 2).tanh(),
}


@pytest.mark.parametrize("name", SCORES)
def test_flex_attention(name):
    mask = create_block_mask(lambda b, h, q, k: q + 5 >= k, None, None, 40, 40, "cpu")

    def fn(query, key, value):
        return flex_attention(query, key, value, SCORES[name], mask, enable_gqa=True)

    given = torch.randn(2, 4, 40, 16), torch.randn(2, 2, 40, 16), torch.randn(2, 2, 40, 16)
    assert_same(atenc.compile(export(fn, *given))(*given), fn(*given), **CLOSE)
