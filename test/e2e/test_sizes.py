"""Ops whose number of results, or whose length, is not plain arithmetic on sizes."""

import pytest
import torch
import torch.nn.functional as F
from torch.export import Dim

import atenc
from harness import Function, assert_same, export, strictly


def export_dynamic(fn, x):
    return torch.export.export(Function(fn), (x,), dynamic_shapes=(({0: Dim.AUTO},),))


def chunks(x):
    return [part + 1 for part in x.chunk(7)]


def test_chunks_of_a_symbolic_size_may_be_fewer_than_asked_for():
    program = atenc.compile(export_dynamic(chunks, torch.ones(17, 2)))
    compiled = strictly(chunks, dynamic=True)
    for rows in (17, 18, 23):
        x = torch.randn(rows, 2)
        assert_same([program(x), compiled(x)], [chunks(x)] * 2)
    with pytest.raises(RuntimeError, match="exported for"):
        program(torch.ones(21, 2))


def test_arange_of_a_symbolic_size_in_fractions():
    def fn(x):
        return torch.arange(0, x.shape[0], 0.5), torch.arange(0.25, x.shape[0], 0.3)

    program = atenc.compile(export_dynamic(fn, torch.ones(5)))
    for x in (torch.ones(5), torch.ones(12)):
        assert_same(program(x), fn(x))


def test_arange_between_floats_from_data():
    def fn(start, end):
        falling = torch.arange(start, end, -2, dtype=torch.long)
        return falling[:, None] * torch.arange(end, start, 0.75)

    program = atenc.compile(export(fn, torch.tensor(7.0), torch.tensor(-2.0)))
    for bounds in torch.tensor([[7.0, -2.0], [30.5, 1.25], [3.0, 3.0]]):
        assert_same(program(*bounds), fn(*bounds))
    with pytest.raises(RuntimeError):
        program(torch.tensor(1.0), torch.tensor(1.5))


def test_resize_by_a_factor_whose_product_is_rounded():
    def fn(x):
        modes = ("nearest", "bilinear", "area")
        return [F.interpolate(x, scale_factor=(0.7, 1.1), mode=mode) for mode in modes]

    sizes = (({2: Dim.DYNAMIC, 3: Dim.DYNAMIC},),)
    exported = torch.export.export(Function(fn), (torch.ones(1, 2, 40, 50),), dynamic_shapes=sizes)
    program = atenc.compile(exported)
    # In f64, 10 * 0.7 is 7 but 90 * 0.7 is less than 63.
    for height in (10, 90, 33):
        x = torch.randn(1, 2, height, 21)
        assert_same(program(x), fn(x), rtol=1e-4, atol=1e-4)


def test_gradient_of_a_tensor_whose_size_is_a_rounded_float():
    def fn(x):
        return F.avg_pool2d(F.interpolate(x, scale_factor=0.7).sin(), 2).exp()

    compiled = strictly(fn, dynamic=True)
    for height in (10, 90):
        x = torch.randn(2, 3, height, 21, requires_grad=True)
        assert_same(*((y, torch.autograd.grad(y.sum(), x)) for y in (compiled(x), fn(x))))


def test_size_is_rounded_to_digits_as_in_python():
    def fn(x):
        n = x.shape[0]
        # 3 * 0.05 lies just above a tie, and 7 * 0.05 * 10 only becomes one by rounding.
        numbers = [round(n * 0.05, 1), round(n / 8, 2), round(n * -2.5, -1), round(n / 7, 15)]
        return [x[:1] * number for number in numbers], x * abs(n - 9)

    program = atenc.compile(export_dynamic(fn, torch.ones(5, dtype=torch.float64)))
    for length in range(2, 200):
        x = torch.ones(length, dtype=torch.float64)
        assert_same(program(x), fn(x), rtol=0, atol=0)


def test_guards_with_large_bounds_and_rounding():
    def fn(x):
        n = x.shape[0]
        holds = n * n < 2**70 and -n > -(2**63) and n * n <= 2**63 - 1 - n and n - 2**64 != 5
        return x + 1 if holds and round(n / 3, 1) > 1.7 else x

    program = atenc.compile(export_dynamic(fn, torch.ones(7)))
    assert_same(program(torch.ones(6)), fn(torch.ones(6)))
    with pytest.raises(RuntimeError, match="exported for round"):
        program(torch.ones(5))


def test_guards_find_inputs_under_any_key():
    keys = ["a\\b", "it's \"\n\x00é\u200b\U000e0001", 1.5, True, None, -3]

    def fn(inputs):
        return [x + 1 if x.shape[0] % 2 else x for x in inputs.values()]

    def inputs(lengths):
        return {key: torch.ones(length) for key, length in zip(keys, lengths, strict=True)}

    sizes = (({key: {0: Dim.AUTO} for key in keys},),)
    example = inputs(range(3, 15, 2))
    program = atenc.compile(torch.export.export(Function(fn), (example,), dynamic_shapes=sizes))
    assert_same(program(inputs([5] * 6)), fn(inputs([5] * 6)))
    for even in range(6):
        with pytest.raises(RuntimeError, match="exported for"):
            program(inputs([4 if i == even else 5 for i in range(6)]))


def test_unread_results_may_differ_from_those_recorded():
    bag = torch.nn.EmbeddingBag(5, 3, mode="sum", include_last_offset=True).bfloat16()
    args = (torch.tensor([1, 4, 0]), torch.tensor([0, 2, 3]))
    assert_same(atenc.compile(torch.export.export(bag, args))(*args), bag(*args))
