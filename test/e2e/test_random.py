"""Random ops under torch.compile. Their numbers are not eager's, so these check properties."""

import pytest
import torch
import torch.nn.functional as F
from torch import distributions
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint

import atenc
from atenc.fx._graph import compile_graph
from atenc.fx._random import THREEFRY
from harness import assert_same, export, strictly

COUNT = 100_000


def test_generator_gives_the_published_answers():
    def pair(low, high):
        return torch.tensor([low, high], dtype=torch.uint32).view(torch.int64)

    # From the known-answer tests of Random123.
    cases = [
        ((0, 0), (0, 0), (0x6B200159, 0x99BA4EFE)),
        ((0x243F6A88, 0x85A308D3), (0x13198A2E, 0x03707344), (0xC4923A9C, 0x483DF7A0)),
    ]
    counter, key, bits = (
        torch.cat([pair(*x) for x in column]) for column in zip(*cases, strict=True)
    )
    compiled = compile_graph(make_fx(lambda a, b: THREEFRY(a, b))(counter, key))
    assert_same((THREEFRY(counter, key), compiled([counter, key])), (bits, bits))


def test_follows_the_seed():
    draw = strictly(lambda: (torch.rand(9), torch.rand(9)))

    def two_calls(seed):
        torch.manual_seed(seed)
        return torch.stack([*draw(), *draw()])

    first, again, other = map(two_calls, (1, 1, 2))
    assert torch.equal(first, again)
    assert torch.cat([first, other]).unique().numel() == 72


def test_continuous_distributions():
    def draw(x):
        return (
            torch.rand_like(x),
            torch.randn(COUNT),
            torch.randn(COUNT, dtype=torch.float64),
            x.clone().uniform_(-2, 3),
            x.clone().normal_(1, 2),
            torch.normal(x + 1, 3),
            x.clone().exponential_(2),
            x.clone().cauchy_(),
            x.clone().log_normal_(0, 1),
        )

    d = distributions
    laws = [d.Uniform(0, 1), d.Normal(0, 1), d.Normal(0, 1), d.Uniform(-2, 3), d.Normal(1, 2)]
    laws += [d.Normal(1, 3), d.Exponential(2), d.Cauchy(0, 1), d.LogNormal(0, 1)]
    for values, law in zip(strictly(draw)(torch.zeros(COUNT)), laws, strict=True):
        # The test of Kolmogorov and Smirnov, which a true sample fails once in 100,000.
        gap = law.cdf(values.sort().values) - torch.linspace(0, 1, COUNT)
        assert gap.abs().max() < 2.5 / COUNT**0.5, law


def test_discrete_distributions():
    weights = torch.tensor([1.0, 0, 3, 4])

    def draw(x):
        return (
            torch.randint(2, 5, (COUNT,)),
            torch.randint_like(x, 4),
            x.bernoulli(0.2),
            torch.bernoulli(x + 0.7),
            weights.multinomial(COUNT, replacement=True),
            weights.expand(COUNT, 4).multinomial(2)[:, 0],
        ), torch.randperm(50)

    shares = [[0, 0, 1 / 3, 1 / 3, 1 / 3], [0.25] * 4, [0.8, 0.2], [0.3, 0.7], *[weights / 8] * 2]
    samples, order = strictly(draw)(torch.zeros(COUNT))
    for values, expected in zip(samples, shares, strict=True):
        assert_same(values.long().bincount() / COUNT, torch.as_tensor(expected), rtol=0, atol=0.008)
    assert sorted(order.tolist()) == list(range(50)) != order.tolist()


@pytest.mark.parametrize("checkpointed", [False, True])
def test_gradient_of_dropout_has_the_same_mask(checkpointed):
    def layer(x):
        return F.dropout(x.exp(), 0.25)

    x = torch.zeros(COUNT, requires_grad=True)
    y = strictly(lambda x: checkpoint(layer, x, use_reentrant=False) if checkpointed else layer(x))(
        x
    )
    y.sum().backward()
    assert_same((x.grad, y.unique()), (y, torch.tensor([0, 4 / 3])))
    assert abs(y.mean() - 1) < 0.01


def test_exported_program_cannot_draw():
    with pytest.raises(atenc.UnsupportedError, match="random numbers"):
        atenc.compile(export(lambda x: F.dropout(x) + torch.randn_like(x), torch.ones(3)))
