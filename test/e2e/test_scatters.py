"""Scatters and selections by a mask, at sizes where the CPU divides them among its threads."""

import pytest
import torch
import torch.nn.functional as F
from torch.export import Dim

import atenc
from harness import Function, assert_same, assert_same_bits_on_any_threads, export, save, tool

WRITES = {
    "index_add": lambda x, index, rows: x.index_add(0, index, rows),
    "index_copy": lambda x, index, rows: x.index_copy(0, index, rows[index]),
    "scatter_add": lambda x, index, rows: x.scatter_add(0, index[:, None] * rows.gt(0), rows),
    "scatter_reduce": lambda x, index, rows: x.scatter_reduce(
        0, index[:, None].expand_as(rows), rows, "amax"
    ),
}


@pytest.mark.parametrize("width", [67, 300])
@pytest.mark.parametrize("name", WRITES)
def test_each_element_gets_its_writes_in_order(name, width):
    args = torch.randn(37, width), torch.randint(37, (900,)), torch.randn(900, width)
    program = atenc.compile(export(WRITES[name], *args))
    assert_same(program(*args), WRITES[name](*args))
    assert_same_bits_on_any_threads(program, *args)


@pytest.mark.parametrize("wrong", [-(2**63), -1, 37, 2**62])
def test_a_row_that_no_thread_has_is_an_error(wrong):
    x, index, rows = torch.randn(37, 256), torch.randint(37, (900,)), torch.randn(900, 256)
    program = atenc.compile(export(WRITES["index_add"], x, index, rows))
    index[500] = wrong
    with pytest.raises((IndexError, RuntimeError), match=f"index {wrong} is out of bounds"):
        program(x, index, rows)


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_bags_of_any_length(mode):
    def pool(table, ids, offsets):
        return F.embedding_bag(ids, table, offsets, mode=mode)

    args = torch.randn(50, 130), torch.randint(50, (700,)), torch.tensor([0, 0, 3, 400, 401, 700])
    assert_same(atenc.compile(export(pool, *args))(*args), pool(*args), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8, torch.float64])
def test_selection_of_any_size_and_density(dtype):
    def select(x):
        return (
            x[x > 5],
            x.nonzero(),
            (x > 5).nonzero(),
            torch.nonzero_static(x, size=9, fill_value=-4),
        )

    example = torch.zeros(8, 7, 33, dtype=dtype)
    sizes = (({0: Dim("rows", min=2)},),)
    program = atenc.compile(torch.export.export(Function(select), (example,), dynamic_shapes=sizes))
    for rows, low, high in (2, 0, 1), (300, 0, 7), (300, 6, 9), (41, 0, 12):
        x = torch.randint(low, high, (rows, 7, 33)).to(dtype)
        assert_same(program(x), select(x))


def test_selection_stores_neither_its_mask_nor_its_positions(tmp_path):
    x = torch.randn(100_000)
    model = save(export(lambda x: x[x > 0], x), [x], tmp_path)[0]
    kernels = tool("atenc", "compile", model, "--emit", "kernels").stdout
    assert "<[100000], bool" not in kernels
    assert "<[100000], i64" not in kernels
