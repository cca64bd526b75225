"""Ops whose number of results, or whose length, is not plain arithmetic on sizes."""

import pytest
import torch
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


def test_unread_results_may_differ_from_those_recorded():
    bag = torch.nn.EmbeddingBag(5, 3, mode="sum", include_last_offset=True).bfloat16()
    args = (torch.tensor([1, 4, 0]), torch.tensor([0, 2, 3]))
    assert_same(atenc.compile(torch.export.export(bag, args))(*args), bag(*args))
