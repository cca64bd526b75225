"""Many small cases as one program, since starting ranks is dear.

Each case has inputs of its own, or else one's gather would serve the others. An input's name starts
with its placement, which the rules of `RULES` read.
"""

import itertools
from dataclasses import dataclass, field

import torch
from torch import nn
from torch.nn import functional

RULES = {f"s{dim}_*": dim for dim in range(4)} | {"p_*": 0}
# Replicated, sharded on either dimension, and partial: the sum of terms that are sharded.
FLOATS, BOOLS = ("r", "s0", "s1", "p"), ("r", "s0", "s1")
# Three ranks hold 2, 2 and 1 of its rows, and 2, 2 and none of its columns.
SHAPE = (5, 4)


@dataclass
class Batch:
    inputs: dict = field(default_factory=dict)
    # A label, a function and the names of its inputs.
    calls: list = field(default_factory=list)

    def add(self, label, fn, *operands):
        """Each operand is a placement and a tensor."""
        names = []
        for placement, tensor in operands:
            names.append(f"{placement}_{len(self.inputs)}")
            self.inputs[names[-1]] = terms_of(tensor) if placement == "p" else tensor.clone()
        self.calls.append((f"{label} {' '.join(x for x, _ in operands)}", fn, names))

    def add_all(self, label, fn, *tensors):
        choices = [BOOLS if x.dtype == torch.bool else FLOATS for x in tensors]
        for placements in itertools.product(*choices):
            self.add(label, fn, *zip(placements, tensors, strict=True))

    def __call__(self, **inputs):
        def operand(name):
            return inputs[name].sum(0) if name.startswith("p_") else inputs[name]

        return [fn(*map(operand, names)) for _, fn, names in self.calls]

    def export(self):
        module = nn.Module()
        module.forward = self.__call__
        return torch.export.export(module, (), self.inputs)

    def assert_matches_eager(self, outputs, inputs_after):
        inputs = {name: x.clone() for name, x in self.inputs.items()}
        labels = [f"{index}: {call[0]}" for index, call in enumerate(self.calls)]
        torch.testing.assert_close(
            dict(zip(labels, outputs, strict=True)),
            dict(zip(labels, self(**inputs), strict=True)),
            equal_nan=True,
        )
        torch.testing.assert_close(self.inputs | inputs_after, inputs, equal_nan=True)


def terms_of(tensor):
    others = numbers(3, *tensor.shape).to(tensor.dtype)
    return torch.cat([(tensor - others.sum(0))[None], others])


def numbers(*shape):
    """Quarters, whose sums are exact in any order, and which are often equal."""
    return torch.randint(-8, 9, shape) / 4


def mlp(x, up, down):
    return functional.linear(functional.linear(x, up).relu(), down) + 1


def every_placement():
    torch.manual_seed(0)
    x, y, mask = numbers(*SHAPE), numbers(*SHAPE), torch.rand(SHAPE) < 0.5
    batch = Batch()
    batch.add_all("where", torch.where, mask, x, y)
    batch.add_all("lt", torch.lt, x, y)
    batch.add_all("gt", torch.gt, x, y)
    batch.add_all("masked_fill", lambda x, mask: x.masked_fill(mask, -9), x, mask)
    for dim in (0, 1):
        batch.add_all(f"cumsum {dim}", lambda x, dim=dim: x.cumsum(dim), x)
    batch.add_all("masked_scatter", torch.masked_scatter, x, mask, y)
    batch.add_all("mlp", mlp, x, numbers(7, 4), numbers(5, 7))
    for placement in FLOATS:
        # The rule for a shard names these too, but they lack its dimension.
        value = ("p" if placement == "p" else "s0", torch.tensor(0.5))
        batch.add("masked_fill 0-d", torch.masked_fill, (placement, x), ("s1", mask), value)
        batch.add("scalars", lambda x, y: torch.where(x > 0.25, y, 2), (placement, x), value)
        batch.add("broadcast", torch.lt, (placement, x[:1]), ("s0", y[:, :1]))
    return batch


def every_rule():
    torch.manual_seed(0)
    x, cube = numbers(*SHAPE), numbers(4, 5, 6)
    special = x.clone()
    special[0, 0], special[4, 3], special[2] = torch.nan, torch.nan, -torch.inf
    index = torch.tensor([[3, 0], [1, 3]])
    batch = Batch()
    unary = {
        "sum": lambda x: x.sum() + 1,
        "mean": lambda x: 3 - x.mean(0),
        "var": lambda x: x.var(1),
        "argmax": lambda x: x.argmax(0),
        "any": lambda x: (x > 1.5).any(0) | (x > -2).all(0),
        "prod": lambda x: (x * 4).to(torch.int8).prod(0, dtype=torch.int8),
        "cumprod": lambda x: x.cumprod(0),
        "cummax": lambda x: x.cummax(1).values,
        "cumsum bf16": lambda x: x.bfloat16().cumsum(0),
        "cumsum flat": lambda x: (x > 0).flatten().cumsum(0),
        "softmax": lambda x: x.softmax(1),
        "reshape": lambda x: x.reshape(2, 10) + 1,
        "transpose": lambda x: x.t()[1:, ::2],
        "cat": lambda x: torch.cat([x, -x[:2]]).flip(0),
        "sort": lambda x: x.sort(1).values,
        "nonzero": lambda x: x[x > 0] * 2,
        "cond": lambda x: torch.cond(x.sum() > 0, torch.neg, torch.abs, (x,)),
        "times infinity": lambda x: x.abs().sum(1) * torch.inf,
    }
    for placement in ("s0", "s1"):
        for label, fn in unary.items():
            batch.add(label, fn, (placement, x))
        batch.add("amax nan", lambda x: x.amax(0) + x.amin(1)[1], (placement, special))
        batch.add("write", lambda x, y: x.add_(y.t()), (placement, x), ("s0", x.t().contiguous()))
        batch.add("embedding", functional.embedding, ("s0", index), (placement, x))
        batch.add("index", lambda x, i: x[i - 2, i], (placement, x.half()), ("r", index))
        batch.add(
            "index_add", lambda x, i: x.index_add(1, i[1], x[:, :2]), (placement, x), ("r", index)
        )
    for placement in ("s0", "s1", "s2"):
        batch.add("bmm", lambda x, y: x @ y.mT, (placement, cube), (placement, cube + 1))
        batch.add(
            "splice", lambda x, y: x.masked_scatter(x > 0, y), (placement, cube), ("r", cube + 1)
        )
        batch.add("one row", lambda x: x.masked_scatter(x > 0, x + 1), (placement, cube[:1]))
        query, key = torch.randn(2, 6, 5, 8), torch.randn(2, 3, 5, 8)
        for causal in (False, True):
            batch.add(
                f"attention {causal}",
                lambda q, k, causal=causal: functional.scaled_dot_product_attention(
                    q, k, k + 1, is_causal=causal, enable_gqa=True
                ),
                (placement, query),
                (placement, key),
            )
    batch.add("large sum", lambda x: x.sum(0), ("s0", numbers(3, 5003)))
    batch.add("empty", lambda x: x.sum(0) + x.cumsum(0).sum(0), ("s0", numbers(0, 3)))
    return batch
