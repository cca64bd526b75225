"""Writes that reuse their destination's memory: their values, and what they cost."""

import math
import re

import pytest
import torch
import torch.nn.functional as F

import atenc
from harness import assert_same, export, needs_toolkit, save, strictly, tool

TARGETS = ["cpu", "hpu-sim", pytest.param("cuda-emu", marks=needs_toolkit)]

# Each gets a cache of [3, 512, 40], new rows of [3, 2, 40] and two positions.
WRITES = {
    "index_copy": lambda cache, new, at: cache.index_copy_(1, at, new),
    "index_add": lambda cache, new, at: cache.index_add_(1, at * 0, new),
    "index_put": lambda cache, new, at: cache.__setitem__((slice(None), -at), new),
    "scatter": lambda cache, new, at: cache.scatter_(1, at[:, None].expand(3, 2, 40), new),
    "put": lambda cache, new, at: cache.put_(at, new[0, 0, :2]),
    "slice": lambda cache, new, at: cache[:, 5:9:2].copy_(new),
    "select": lambda cache, new, at: cache[:, -1].copy_(new[:, 0]),
    "slice_of_select": lambda cache, new, at: cache[1, 7:9].copy_(new[0]),
    "index_of_select": lambda cache, new, at: cache[2].index_copy_(0, at, new[0]),
    "index_of_transpose": lambda cache, new, at: cache[2].T.index_copy_(1, at, new[0].T),
    "from_itself": lambda cache, new, at: cache.index_copy_(1, at, cache[:, at - 1] + new),
    "shifted": lambda cache, new, at: cache[:, 1:3].copy_(cache[:, :2].clone()),
    "twice": lambda cache, new, at: cache.index_copy_(1, at, new).index_copy_(1, at + 1, -new),
}


def inputs():
    return torch.randn(3, 512, 40), torch.randn(3, 2, 40), torch.tensor([4, 3]), torch.tensor([3])


def around(write):
    def fn(cache, new, at, pick):
        old = cache[:, 4] * 2
        write(cache, new, at)
        return old + cache[:, pick][:, 0]

    return fn


def check(compiled, fn, *args):
    theirs = [x.clone() for x in args]
    assert_same((compiled(*args), args), (fn(*theirs), theirs))


def large_results(fn, args, folder, elements):
    """How many kernels fill a new tensor of at least so many elements."""
    text = tool(
        "atenc", "compile", save(export(fn, *args), args, folder)[0], "--emit", "kernels"
    ).stdout
    shapes = re.findall(r"kernel\.call\([^)]*\) over .* -> !aten\.tensor<\[([\d, ]*)\]", text)
    assert shapes
    return sum(math.prod(map(int, re.findall(r"\d+", shape))) >= elements for shape in shapes)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", WRITES)
def test_write_to_an_input(name, target):
    fn, args = around(WRITES[name]), inputs()
    program = atenc.compile(export(fn, *args), target)
    check(program, fn, *args)
    before = args[0].clone()
    with pytest.raises(RuntimeError, match="index 999 is out of bounds"):
        program(args[0], -args[1], args[2], torch.tensor([999]))
    assert args[0].equal(before)


@pytest.mark.parametrize("name", WRITES)
def test_write_copies_no_cache(name, tmp_path):
    assert large_results(around(WRITES[name]), inputs(), tmp_path, 512 * 40) == 0


@pytest.mark.parametrize("name", WRITES)
def test_write_under_torch_compile(name):
    check(strictly(around(WRITES[name])), around(WRITES[name]), *inputs())


def test_bad_index_into_a_part_writes_nowhere():
    def write(cache, new, at, _):
        return cache[1, :8].index_copy_(0, at, new[0]) + 1

    args = inputs()
    program, before = atenc.compile(export(write, *args)), args[0].clone()
    with pytest.raises(RuntimeError, match="index 8 is out of bounds for dimension 0 with size 8"):
        program(*args[:2], torch.tensor([2, 8]), args[3])
    assert args[0].equal(before)


def old_value_outlives_the_write(cache, new, at, _):
    old = cache.clone()
    cache.index_copy_(1, at, new)
    return old - cache


def indices_change_afterwards(cache, new, at, pick):
    places = at.repeat(600).index_add(0, pick, pick)
    cache.index_copy_(1, places[:2], new)
    places[:2] = 0
    return cache[:, pick], places


def both_versions_are_returned(cache, new, at, _):
    first = cache.index_copy(1, at, new)
    return first, first.index_copy(1, at + 9, new)


def fill_in_a_loop(cache, new, at, _):
    def step(i, out):
        return i + 1, out.index_copy(1, i[None], out[:, (i - 1)[None]] + new[:, :1])

    start = cache * 2
    return torch.while_loop(lambda i, _: i < at[0], step, (torch.tensor(1), start))[1]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "fn",
    [
        old_value_outlives_the_write,
        indices_change_afterwards,
        both_versions_are_returned,
        fill_in_a_loop,
    ],
)
def test_live_values_are_not_overwritten(fn, target):
    check(atenc.compile(export(fn, *inputs()), target), fn, *inputs())


def test_recurrence_fills_one_tensor(tmp_path):
    def fill(x):
        out = torch.zeros_like(x)
        for step in range(1, len(x)):
            out[step] = out[step - 1] * 0.9 + x[step]
        return out

    x = torch.randn(24, 64)
    check(atenc.compile(export(fill, x)), fill, x)
    assert large_results(fill, (x,), tmp_path, x.numel()) == 1


def test_rows_that_are_sliced_away_are_not_computed(tmp_path):
    def last_row(x, up, down):
        x = x + F.gelu(F.layer_norm(x, [32]) @ up) @ down
        return (F.layer_norm(x, [32]) @ up)[:, -1]

    args = torch.randn(2, 100, 32), torch.randn(32, 48) / 6, torch.randn(48, 32) / 6
    check(atenc.compile(export(last_row, *args)), last_row, *args)
    assert large_results(last_row, args, tmp_path, 200) == 0
