"""Sorting and selecting, against eager."""

import pytest
import torch
from torch.export import Dim

import atenc
from harness import Function, assert_same, export, strictly

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]


def check(fn, *args):
    assert_same(atenc.compile(export(fn, *args))(*args), fn(*args), rtol=0, atol=0)


def distinct(*shape):
    return torch.randperm(torch.Size(shape).numel()).reshape(shape) - 7.0


def with_ties(dtype):
    if dtype.is_floating_point:
        values = [float("nan"), -float("nan"), float("inf"), -float("inf"), 0.0, -0.0, 1.5, -2]
    elif dtype == torch.bool:
        values = [False, True]
    else:
        values = [torch.iinfo(dtype).min, torch.iinfo(dtype).max, 0, 1, 5]
    return torch.tensor(values, dtype=dtype)[torch.randint(len(values), (3, 40))]


def test_every_dtype_sorts_stably_in_both_directions():
    check(
        lambda *xs: [(*x.sort(stable=True), x.argsort(descending=True, stable=True)) for x in xs],
        *map(with_ties, [*FLOATS, *INTEGERS, torch.bool]),
    )


def test_any_dimension_of_a_strided_input():
    def fn(x):
        sorts = [(*x.sort(dim, True), *x.topk(2, dim, largest=False)) for dim in (0, 1, -1)]
        return sorts, x.argsort(0), x.msort()

    check(fn, distinct(4, 5, 6).permute(2, 0, 1))


def test_an_operand_that_is_also_a_transposed_result():
    check(lambda x: (y := x.t() * 2, y.argsort()), distinct(4, 5))


def test_scalars_and_empty_tensors():
    def fn(scalar, empty):
        return (
            [*scalar.sort(), *scalar.topk(1), *scalar.kthvalue(1), *scalar.median(0)],
            [*empty.sort(0), *empty.sort(1), *empty.topk(2), *empty.topk(0, 0), empty.median()],
        )

    check(fn, torch.tensor(2.0), torch.empty(0, 3))


def test_ranks_and_medians():
    def fn(x, ties):
        return (
            [*x.kthvalue(3), *x.kthvalue(1, 0, keepdim=True), *x.long().median(1), x.median()],
            [*ties.median(0), *ties.median(1, keepdim=True), ties.median(), ties.topk(9).values],
        )

    check(fn, distinct(5, 8), with_ties(torch.float32))


def test_symbolic_sizes_and_k(tmp_path):
    def fn(x):
        return *x.topk(x.shape[1] // 2), *x.sort(0), *x.topk(3), x[x > 1e4].median()

    dims = ({0: Dim.DYNAMIC, 1: Dim.DYNAMIC},)
    exported = torch.export.export(Function(fn), (distinct(4, 10),), dynamic_shapes={"args": dims})
    atenc.compile(exported).save(tmp_path / "model.atenc")
    program = atenc.load(tmp_path / "model.atenc")
    for x in distinct(3, 7), distinct(64, 999):
        assert_same(program(x), fn(x), rtol=0, atol=0)


def test_k_from_data_is_checked():
    program = atenc.compile(
        export(lambda x, k: tuple(x.topk(k.item())), distinct(6), torch.tensor(2))
    )
    x = distinct(6)
    assert_same(program(x, torch.tensor(4)), x.topk(4))
    with pytest.raises(RuntimeError, match=r"<= 6|from 0 to 6"):
        program(x, torch.tensor(7))


def test_under_torch_compile():
    def fn(x):
        return x.softmax(-1).topk(2).indices, x.sort(descending=True).values

    x = distinct(3, 9) / 10
    assert_same(strictly(fn)(x), fn(x))


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS])
def test_long_rows_with_many_ties(dtype):
    values = with_ties(dtype).flatten()
    spread = (
        (torch.randn(3, 3000) * 50).to(torch.int64 if dtype == torch.uint8 else dtype).to(dtype)
    )
    x = torch.where(
        torch.rand(3, 3000) < 0.1, values[torch.randint(len(values), (3, 3000))], spread
    )
    order = x.sort(dim=-1, descending=True, stable=True).indices

    def select(x):
        ranked = x.kthvalue(1700).values, x.nanmedian(-1).values
        return x.sort(stable=True), *ranked, x.topk(40).indices, x.topk(900).indices

    got = atenc.compile(export(select, x))(x)
    assert_same(got, (*select(x)[:3], order[:, :40], order[:, :900]), rtol=0, atol=0)


def test_doubles_that_differ_only_in_their_last_bits():
    x = torch.cat(
        [1 + distinct(2000).double() * 2.0**-52, torch.tensor([-1e300, 1e300], dtype=torch.float64)]
    )
    check(lambda x: (x.argsort(), x.median()), x)


def test_membership_among_many():
    x, candidates = torch.randint(3000, (50, 40)).float(), torch.randint(3000, (1000,)).float()
    x[0, :3] = torch.tensor([torch.nan, torch.inf, -0.0])
    for special in [torch.nan] * 3, [torch.nan, torch.inf, 0]:
        candidates[:3] = torch.tensor(special)
        expected = (x[..., None] == candidates).any(-1)
        assert_same(atenc.compile(export(torch.isin, x, candidates))(x, candidates), expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int32, torch.int8])
def test_rows_that_the_threads_divide(dtype):
    def order(x):
        return x.sort(stable=True), x.sort(descending=True, stable=True), x.topk(9000).values

    sizes = (({1: Dim("length", min=9000)},),)
    example = torch.zeros(2, 9001, dtype=dtype)
    program = atenc.compile(torch.export.export(Function(order), (example,), dynamic_shapes=sizes))
    for length in 9000, 70_001:
        x = (torch.randn(2, length) * 30).to(dtype)
        assert_same(program(x), order(x), rtol=0, atol=0)
