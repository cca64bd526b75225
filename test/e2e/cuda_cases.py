"""Functions that take each of the CUDA target's schedules, at sizes that choose among them."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import randint, randn
from torch.nn import functional


@dataclass
class Case:
    fn: Callable
    make: Callable
    sizes: list


CASES = {}


def case(make, *sizes):
    """`make` gives the arguments for one of `sizes`, of which the first has no 0 or 1."""

    def register(fn):
        CASES[fn.__name__] = Case(fn, make, sizes)
        return fn

    return register


def whole(*shape, dtype=torch.float32):
    """Small integers, whose sums are exact in any order."""
    return randint(-4, 5, shape).to(dtype)


def awkward(*shape):
    """With ties, both zeros, infinities and NaN."""
    special = torch.tensor([0.0, -0.0, 1.0, torch.inf, -torch.inf, torch.nan])
    return torch.where(randn(shape) > 0.5, special[randint(6, shape)], randn(shape) * 100)


@case(lambda m, n: (awkward(m, n), randn(n), randn(m, n) > 0), (6, 64), (5, 67), (2, 3))
def pointwise(x, y, mask):
    halves = x.half() * y.half() + 1, (x.bfloat16() / y.bfloat16()).double()
    bytes_ = (mask.to(torch.int8) * 100 + y.to(torch.int8)) // -3, ~mask
    moved = torch.cat([x, x.flip(1)], 1), functional.pad(x, (1, 2)), x[:, 1:] + x[:, :-1]
    return torch.where(mask, x.maximum(y), 0.25), x.int(), *halves, *bytes_, *moved


@case(lambda n: (awkward(n), randn(n)), (70,))
def functions(x, y):
    names = ["exp", "log", "tanh", "erf", "sin", "tan", "acos", "expm1", "rsqrt", "round"]
    return [getattr(v, name)() for v in (x, x.double()) for name in names], x**y, x % y


@case(lambda b, m, n: (randn(b, m, n), randn(b, n, m)), (2, 72, 40), (3, 33, 17))
def transposes(x, y):
    turned = (x.mT.bfloat16(), (x > 0).mT, x.mT.double(), y + x.mT)
    return [v.contiguous() for v in turned], (x > 0).long().permute(2, 0, 1).contiguous()


ROWS = [(5, 24), (3, 1), (37, 7), (3, 1000), (2, 2052), (2, 20001), (2, 40000)]


@case(lambda m, n: (randn(m, n), randn(n), awkward(m, n)), *ROWS)
def rows(x, weight, special):
    norm = (x - x.mean(1, keepdim=True)) * x.square().sum(1, keepdim=True).rsqrt() * weight
    return x.softmax(1), norm, special.amax(1), (x > 2).any(1), x.argmin(1)


@case(lambda m, n: (whole(m, n),), (40, 36), (3, 300), (300, 3), (1100, 8), (1030, 133))
def columns(x):
    return x.sum(0), x.log_softmax(0), x.long().amin(0), x.half().sum(0), x.cumsum(0)


@case(lambda a, b, c: (whole(a, b, c),), (3, 5, 8), (70, 2, 501), (0, 2, 3), (2, 3, 0))
def other_reductions(x):
    return x.sum(), x.sum((0, 2)), x.sum(1), x.double().mT.sum((1, 2)) + x[:, 0].sum(1)


@case(lambda m, n: (whole(m, n), randn(m, n) > 0), (5, 24), (9, 3), (3, 5001), (2, 140001))
def scans(x, mask):
    signs = torch.where(mask, 1, -1)
    nested = (x.cumsum(1) + mask.cumsum(1) % 3).clamp(-1, 1).cumsum(1)
    return nested, signs.cumprod(1), (x - x.amax(1, keepdim=True)).cumsum(1)


@case(lambda m, n: (randn(m, n), randn(m, n) > 0, randn(m * n)), (4, 8), (3, 50001))
def masked_scatter(x, mask, source):
    return x.masked_scatter(mask, source), x.half().masked_scatter(mask[0], source.half())


def scatter_arguments(m, n, turns):
    return randn(m, n), randint(m, (turns,)), randint(m, (turns, n)), randn(turns, n) * 1000


@case(scatter_arguments, (5, 8, 40), (7, 3, 9), (50, 4, 4500))
def scatters(x, index, indices, source):
    last = x.index_copy(0, index, source), x.scatter(0, indices, source)
    sums = x.index_add(0, index, source), x.scatter_add(0, indices, source)
    combined = [
        x.to(dtype).scatter_reduce(0, indices, source.to(dtype), reduction)
        for dtype, reduction in [(torch.int64, "sum"), (torch.int32, "amin"), (torch.int16, "prod")]
    ]
    return last, sums, combined, x[index]


@case(lambda m, n: (awkward(m, n),), (70, 9), (3, 600), (2, 2049), (1, 9000))
def sorts(x):
    stable = [(x, False), (x.double(), True), (x.bfloat16(), True), (x.to(torch.int8), False)]
    orders = [v.argsort(dim=1, descending=descending, stable=True) for v, descending in stable]
    return orders, x.topk(3).values


def matmul_arguments(m, n, k):
    return whole(m, k), whole(n, k), whole(n), whole(m, n)


@case(matmul_arguments, (20, 24, 16), (67, 70, 19), (1, 40, 36), (3, 40, 1100), (9, 6, 0))
def matmuls(x, weight, bias, residual):
    def linear(dtype):
        return functional.linear(x.to(dtype), weight.to(dtype), bias.to(dtype))

    fused = linear(torch.float32).relu(), linear(torch.float64) + residual.double()
    halves = linear(torch.bfloat16), (linear(torch.float16) + residual.half()).abs()
    return fused, halves, x.long() @ weight.long().T, x.T @ residual, (x @ weight.T).T.contiguous()


@case(lambda b, s, d: (whole(b, s, 3, d), whole(b, s, 3, d), whole(6, s, 3, 3)), (2, 9, 8))
def batched_matmuls(query, key, filters):
    scores = query.transpose(1, 2) @ key.permute(0, 2, 3, 1)
    merged = (scores @ key.transpose(1, 2)).transpose(1, 2).contiguous()
    return scores, merged, functional.conv2d(query, filters, padding=1)
