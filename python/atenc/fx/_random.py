"""Random ops as formulas over a counter-based generator.

Each use of a random op has a key, which every call draws from PyTorch's default generator. An
element is then a pure function of the key and its position, so it fuses like any other, is the same
on every target and number of threads, and can be computed again by the backward graph.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

aten, prims = torch.ops.aten, torch.ops.prims

_library = torch.library.Library("atenc", "FRAGMENT")
# `use` differs between the nodes of a graph, so that none is merged with another.
_library.define("random_key(int use) -> Tensor", tags=[torch.Tag.nondeterministic_seeded])
_library.define("threefry(Tensor counter, Tensor key) -> Tensor")
RANDOM_KEY, THREEFRY = torch.ops.atenc.random_key.default, torch.ops.atenc.threefry.default

_WORD = 2**32 - 1


def draw_keys(count: int) -> tuple[Tensor, ...]:
    return torch.empty(count, dtype=torch.int64, device="cpu").random_(-(2**63), None).unbind()


def _threefry(counter: Tensor, key: Tensor) -> Tensor:
    """For a region that runs in eager. passes/formulas/families/Bits.cpp is the compiled form."""
    keys = [key & _WORD, key >> 32 & _WORD]
    keys.append(keys[0] ^ keys[1] ^ 0x1BD11BDA)
    low, high = counter + keys[0] & _WORD, (counter >> 32) + keys[1] & _WORD
    for injection in range(1, 6):
        for count in (13, 15, 26, 6) if injection % 2 else (17, 29, 16, 24):
            low = low + high & _WORD
            high = (high << count & _WORD | high >> 32 - count) ^ low
        low = low + keys[injection % 3] & _WORD
        high = high + keys[(injection + 1) % 3] + injection & _WORD
    return high << 32 | low


_library.impl("random_key", lambda _: draw_keys(1)[0], "CompositeExplicitAutograd")
_library.impl("threefry", _threefry, "CompositeExplicitAutograd")
torch.library.register_fake(RANDOM_KEY, lambda _: torch.empty((), dtype=torch.int64, device="cpu"))
torch.library.register_fake(THREEFRY, lambda counter, _: torch.empty_like(counter))


def _bits(size: Sequence[int], device: torch.device | None) -> Tensor:
    positions = torch.arange(math.prod(size), device=device).view(size)
    bits: Tensor = THREEFRY(positions, RANDOM_KEY(0))
    return bits


def _wide(dtype: torch.dtype) -> torch.dtype:
    return torch.float64 if dtype == torch.float64 else torch.float32


def _fraction(bits: Tensor, dtype: torch.dtype) -> Tensor:
    """The low bits as a number from 0 up to 1, of as many digits as `dtype` has."""
    digits = 1 - round(math.log2(torch.finfo(dtype).eps))
    kept = (bits if digits > 31 else bits.int()) & 2**digits - 1
    fraction: Tensor = kept.to(_wide(dtype)) * 2.0**-digits
    return fraction.to(dtype)


def _rand(size: Sequence[int], *, dtype: Any = None, device: Any = None, **_: Any) -> Tensor:
    return _fraction(_bits(size, device), dtype or torch.get_default_dtype())


def _randn(size: Sequence[int], *, dtype: Any = None, device: Any = None, **_: Any) -> Tensor:
    """By the transform of Box and Muller."""
    dtype = dtype or torch.get_default_dtype()
    wide, bits = _wide(dtype), _bits(size, device)
    others = _bits(size, device) if wide == torch.float64 else bits >> 32
    radius = (-2 * (1 - _fraction(bits, wide)).log()).sqrt()
    normal: Tensor = radius * (2 * math.pi * _fraction(others, wide)).cos()
    return normal.to(dtype)


def _randint(
    low: int, high: int, size: Sequence[int], *, dtype: Any = None, device: Any = None, **_: Any
) -> Any:
    dtype, bits = dtype or torch.int64, _bits(size, device)
    if dtype == torch.bool:
        fits = low >= 0 and high <= 2
    else:
        limits = torch.finfo(dtype) if dtype.is_floating_point else torch.iinfo(dtype)
        fits = limits.min <= low and high - 1 <= limits.max
    torch._check(fits and low < high, lambda: f"{low} up to {high} is no range of {dtype}")
    if high - low >= 2**63:
        return NotImplemented
    return (bits % (high - low) + low).to(dtype)


def _randperm(n: int, *, dtype: Any = None, device: Any = None, **_: Any) -> Tensor:
    return _bits([n], device).argsort().to(dtype or torch.int64)


def _like(draw: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def formula(self: Tensor, *args: Any, dtype: Any = None, device: Any = None, **_: Any) -> Any:
        return draw(*args, self.shape, dtype=dtype or self.dtype, device=device or self.device)

    return formula


def _uniform(self: Tensor, low: float = 0, high: float = 1, **_: Any) -> Tensor:
    torch._check(low <= high, lambda: f"expects 'from' not to exceed 'to', but {low} > {high}")
    value = (_like(_rand)(self).to(_wide(self.dtype)) * (high - low) + low).to(self.dtype)
    return torch.where(value < high, value, low)


def _normal(size: Sequence[int], *, mean: float, std: float, **options: Any) -> Tensor:
    return _randn(size, **options) * std + mean


def _normal_like(self: Tensor, mean: float = 0, std: float = 1, **_: Any) -> Tensor:
    torch._check(std >= 0, lambda: f"expects 'std' not to be negative, but it is {std}")
    return _like(_randn)(self) * std + mean


def _bernoulli(self: Tensor, p: Tensor | float = 0.5, **_: Any) -> Tensor:
    message = "expects probabilities from 0 to 1"
    if isinstance(p, Tensor):
        torch._assert_async(((p >= 0) & (p <= 1)).all(), message)
    else:
        torch._check(0 <= p <= 1, lambda: message)
    return (_like(_rand)(self, dtype=_wide(self.dtype)) < p).to(self.dtype)


def _dropout(input: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    if train is False:
        return input, torch.ones_like(input, dtype=torch.bool)
    kept = _like(_rand)(input, dtype=torch.float32) >= p
    return input * kept * (1 / (1 - p) if p < 1 else 0), kept


def _multinomial(self: Tensor, num_samples: int, replacement: bool = False, **_: Any) -> Tensor:
    weights = self.to(_wide(self.dtype))
    is_valid = ((weights >= 0) & weights.isfinite()).all() & (weights.sum(-1) > 0).all()
    torch._assert_async(is_valid, "expects finite weights, none negative, with a positive sum")
    if replacement:
        ends = weights.cumsum(-1)
        points = _rand([*self.shape[:-1], num_samples], dtype=ends.dtype, device=self.device)
        return torch.searchsorted(ends, (1 - points) * ends[..., -1:])
    # The categories race, each with an exponential time whose rate is its weight.
    times = -(1 - _like(_rand)(weights)).log() / weights
    return times.topk(num_samples, largest=False).indices


def _rrelu(
    self: Tensor,
    noise: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    generator: None = None,
) -> tuple[Tensor, Tensor]:
    if not training:
        return torch.nn.functional.leaky_relu(self, (lower + upper) / 2), noise
    slopes = torch.where(self <= 0, _uniform(self, lower, upper), 1)
    return self * slopes, slopes


# PyTorch's table takes the other distributions down to these.
RANDOM_FORMULAS: dict[Any, Callable[..., Any]] = {
    aten.rand.default: _rand,
    aten.rand_like.default: _like(_rand),
    aten.randn.default: _randn,
    aten.randn_like.default: _like(_randn),
    aten.randint.default: partial(_randint, 0),
    aten.randint.low: _randint,
    aten.randint_like.default: _like(partial(_randint, 0)),
    aten.randint_like.low_dtype: _like(_randint),
    aten.randperm.default: _randperm,
    aten.uniform.default: _uniform,
    aten.normal_functional.default: _normal_like,
    prims.normal.default: _normal,
    aten.bernoulli.default: lambda self, **_: _bernoulli(self, self),
    aten.bernoulli.p: _bernoulli,
    aten.bernoulli.Tensor: _bernoulli,
    aten.native_dropout.default: _dropout,
    aten.multinomial.default: _multinomial,
    aten.rrelu_with_noise_functional.default: _rrelu,
}
