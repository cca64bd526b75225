"""Random ops. Their numbers are not eager's, so these check properties."""

import pytest
import torch
import torch.nn.functional as F
from torch import distributions
from torch.utils.checkpoint import checkpoint

import atenc
from atenc.fx._random import _twin_of
from harness import assert_same, export, needs_toolkit, strictly

COUNT = 100_000

THREEFRY = """
!words = !aten.tensor<[2], i64, "cpu">
func.func @main(%counter: !words, %key: !words) -> !words {
  %bits = aten.threefry %counter, %key : !words, !words
  return %bits : !words
}"""


def exported(fn):
    return lambda *args: atenc.compile(export(fn, *args))(*args)


both_ways = pytest.mark.parametrize("compile", [strictly, exported])


def test_generator_gives_the_published_answers(tmp_path):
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
    (tmp_path / "threefry.mlir").write_text(THREEFRY)
    assert_same(atenc.compile(tmp_path / "threefry.mlir")(counter, key), bits)


def test_follows_the_seed():
    draw = strictly(lambda: (torch.rand(9), torch.rand(9)))

    def two_calls(seed):
        torch.manual_seed(seed)
        return torch.stack([*draw(), *draw()])

    first, again, other = map(two_calls, (1, 1, 2))
    assert torch.equal(first, again)
    assert torch.cat([first, other]).unique().numel() == 72


@both_ways
def test_continuous_distributions(compile):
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
    for values, law in zip(compile(draw)(torch.zeros(COUNT)), laws, strict=True):
        # The test of Kolmogorov and Smirnov, which a true sample fails once in 100,000.
        gap = law.cdf(values.sort().values) - torch.linspace(0, 1, COUNT)
        assert gap.abs().max() < 2.5 / COUNT**0.5, law


@both_ways
def test_discrete_distributions(compile):
    weights = torch.tensor([1.0, 0, 3, 4])

    def draw(x):
        return (
            torch.randint(2, 5, (COUNT,)),
            torch.randint_like(x, 4),
            x.bernoulli(0.2),
            torch.bernoulli(x + 0.7),
            weights.multinomial(COUNT, replacement=True),
            weights.expand(COUNT, 4).multinomial(2)[:, 0],
            (weights * 1e-40).expand(COUNT, 4).multinomial(1)[:, 0],
            x.clone().geometric_(0.5).clamp(max=3),
            x.clone().bernoulli_(),
        ), torch.randperm(50)

    shares = [[0, 0, 1 / 3, 1 / 3, 1 / 3], [0.25] * 4, [0.8, 0.2], [0.3, 0.7], *[weights / 8] * 3]
    shares += [[0, 0.5, 0.25, 0.25], [0.5, 0.5]]
    samples, order = compile(draw)(torch.zeros(COUNT))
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


@both_ways
def test_kinds_of_dropout(compile):
    def drop(x):
        return (
            F.dropout2d(x, 0.25),
            F.alpha_dropout(x, 0.25, True),
            F.rrelu(-x.abs(), training=True) / -x.abs(),
        )

    x = torch.randn(100, 200, 2, 3)
    channels, for_selu, slopes = compile(drop)(x)
    kept = channels[..., :1, :1] != 0
    assert_same(channels, x * kept / 0.75)
    figures = torch.stack([kept.float().mean(), for_selu.mean(), for_selu.std(), slopes.mean()])
    assert_same(figures, torch.tensor([0.75, 0, 1, (1 / 8 + 1 / 3) / 2]), rtol=0, atol=0.015)


def test_exported_attention_and_recurrence_drop_out():
    def attend(x):
        return F.scaled_dot_product_attention(x * 0, x, x, dropout_p=0.5)

    shares = exported(attend)(torch.ones(1, 64, 64, 4))
    assert abs(shares.mean() - 1) < 0.01 and abs(shares.std() - 1 / 8) < 0.01
    network = atenc.compile(
        torch.export.export(torch.nn.GRU(4, 4, 2, dropout=0.5), (torch.ones(3, 4),))
    )
    (_, first), (_, second) = network(torch.ones(3, 4)), network(torch.ones(3, 4))
    assert first[0].equal(second[0]) and not first[1].equal(second[1])


def draw_everywhere(x):
    def turn(i, rows):
        return i + 1, torch.cat([rows[1:], torch.rand_like(rows[:1])])

    rows = torch.while_loop(lambda i, _: i < 3, turn, (torch.tensor(0), x.repeat(3, 1)))[1]
    branch = torch.cond(x.sum() >= 0, torch.rand_like, torch.clone, (x,))
    return torch.cat([torch.rand_like(x), rows.flatten(), branch, torch.rand_like(x)])


@pytest.mark.parametrize("target", ["hpu-sim", pytest.param("cuda-emu", marks=needs_toolkit)])
def test_sessions_draw_from_their_seeds_alike_on_every_target(target):
    x = torch.zeros(5)
    program, other = (atenc.compile(export(draw_everywhere, x), t) for t in ("cpu", target))
    session = program.session(seed=1)
    first, state, twin = session(x), session.state_dict(), session.fork()
    second = session(x)
    assert torch.cat([first, second, program.session(seed=2)(x)]).unique().numel() == 90

    elsewhere = other.session(seed=1)
    assert_same((elsewhere(x), elsewhere(x), twin(x)), (first, second, second), rtol=0, atol=0)
    elsewhere.reset()
    session.load_state_dict(state)
    assert_same((elsewhere(x), session(x)), (first, second), rtol=0, atol=0)


def test_failed_draw_names_its_cause_and_leaves_the_random_state():
    session = atenc.compile(export(lambda p: p.multinomial(1), torch.ones(3))).session()
    for weights in [0, 0, 0], [1, -1, 1], [1, torch.nan, 1], [1, torch.inf, 1]:
        with pytest.raises(RuntimeError, match=r"aten\.multinomial: expects finite weights"):
            session(torch.tensor(weights, dtype=torch.float32))
    assert session.state_dict()["random state"].tolist() == [0, 0]


def test_draw_that_runs_in_eager_equals_the_compiled_one():
    twin, key, x = _twin_of(torch.ops.aten.native_dropout.default), torch.tensor(5), torch.ones(99)
    compiled = strictly(lambda key, x: twin(key, x, 0.5, True))
    assert_same(twin(key, x, 0.5, True), compiled(key, x), rtol=0, atol=0)
