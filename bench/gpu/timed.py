"""The workloads that the check times. It needs only PyTorch, since it travels in the pack.

Their inputs are too large to travel, so each is a short sample that is repeated on the spot.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from workloads import kernels

Function = Callable[..., Tensor | tuple[Tensor, ...]]

# Primes, so that the repeats fall in step with no tile or row.
KERNEL_SAMPLE, WEIGHT_SAMPLE = 65521, 4093
# An input of up to so many bytes travels whole.
SMALL_BYTES = 1 << 18
# The inputs that do not grow with the batch.
UNSCALED = {"masked_fill_softmax": (1, 2)}


@dataclass(frozen=True)
class Input:
    sample: Tensor
    shape: tuple[int, ...]

    def on(self, device: str) -> Tensor:
        """The whole input. A scalar stays on the host."""
        count = math.prod(self.shape)
        sample = self.sample.to(device if self.shape else "cpu")
        return sample.repeat(-(-count // len(sample)))[:count].view(self.shape)


@dataclass(frozen=True)
class Timed:
    fn: Function
    inputs: list[Input]
    traffic: int | None = None
    """The bytes that any implementation must read or write."""


def kernel(name: str, scale: int) -> Timed:
    """A workload of `kernels`, with its first dimension `scale` times as long."""
    case = kernels.CASES[name]()
    inputs = []
    for position, x in enumerate(case.args):
        shape = tuple(x.shape)
        if position not in UNSCALED.get(name, ()):
            shape = (scale * shape[0], *shape[1:])
        sample = x.flatten() if x.nbytes <= SMALL_BYTES else x.flatten()[:KERNEL_SAMPLE]
        inputs.append(Input(sample.clone(), shape))
    shared = sum(case.args[position].nbytes for position in UNSCALED.get(name, ()))
    return Timed(case.fn, inputs, scale * (kernels.TRAFFIC[name] - shared) + shared)


def _encode(ids: Tensor, is_token: Tensor, words: Tensor, places: Tensor, *rest: Tensor) -> Tensor:
    """BERT's encoder, with heads of 64. `rest` has a weight and a bias for each step, in order."""
    steps = zip(rest[::2], rest[1::2], strict=True)

    def norm(x: Tensor) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], *next(steps), eps=1e-12)

    def dense(x: Tensor) -> Tensor:
        return functional.linear(x, *next(steps))

    x = norm(functional.embedding(ids, words) + places)
    for _ in range(len(rest) // 16):
        query, key, value = (dense(x).unflatten(-1, (-1, 64)).transpose(1, 2) for _ in range(3))
        mixed = functional.scaled_dot_product_attention(query, key, value, is_token[:, None, None])
        x = norm(x + dense(mixed.transpose(1, 2).flatten(2)))
        x = norm(x + dense(functional.gelu(dense(x))))
    return x


def bert(layers: int, width: int, words: int, tokens: int) -> Timed:
    """One sequence, of which the last eighth is padding."""
    random = torch.Generator().manual_seed(0)

    def weight(*shape: int, mean: float = 0) -> Input:
        count = min(math.prod(shape), WEIGHT_SAMPLE)
        return Input(mean + 0.02 * torch.randn(count, generator=random), shape)

    def step(shape: Sequence[int]) -> list[Input]:
        is_norm = len(shape) == 1
        return [weight(*shape, mean=is_norm), weight(shape[0])]

    layer = [*[[width, width]] * 4, [width], [4 * width, width], [width, 4 * width], [width]]
    inputs = [
        Input(torch.randint(words, (tokens,), generator=random), (1, tokens)),
        Input(torch.arange(tokens) < tokens * 7 // 8, (1, tokens)),
        weight(words, width),
        weight(tokens, width),
        *(x for shape in [[width], *layer * layers] for x in step(shape)),
    ]
    return Timed(_encode, inputs)


def build(name: str) -> Timed:
    """`name` is `bert`, `bert_tiny`, or a kernel's with a scale, such as `where_band_x64`."""
    if name.startswith("bert"):
        return bert(12, 768, 30522, 128) if name == "bert" else bert(2, 128, 101, 16)
    case, _, scale = name.rpartition("_x")
    return kernel(case, int(scale))


def names(reduced: bool) -> list[str]:
    """The two with goals come first, in case time runs out. The first has 2^28 elements."""
    if reduced:
        return ["masked_scatter_random_x2", "bert_tiny", *(f"{x}_x1" for x in kernels.CASES)]
    scaled = [f"{name}_x{scale}" for scale in (64, 1) for name in kernels.CASES]
    return list(dict.fromkeys(["masked_scatter_random_x64", "bert", *scaled]))
