"""Scalars that eager checks for overflow, and results that it converts for `out=`."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch.fx.experimental.proxy_tensor import make_fx

import atenc
from atenc.fx._graph import check_graph
from harness import assert_same, export, strictly

aten = torch.ops.aten
MASK, INDEX = torch.tensor([True, False]), torch.tensor([1, 0])

# Each takes a 2 x 2 tensor and the scalar.
SCALAR_ARGUMENTS = {
    "add": lambda x, s: torch.add(x, x, alpha=s),
    "sub": lambda x, s: torch.sub(x, x, alpha=s),
    "rsub": lambda x, s: torch.rsub(x, x, alpha=s),
    "add an operand": lambda x, s: x + s,
    "pow": lambda x, s: x.pow(s),
    "where": lambda x, s: aten.where.ScalarOther(x > 0, x, s),
    "clamp": lambda x, s: x.clamp(max=s),
    "lerp": lambda x, s: x.lerp(x, s),
    "logit": lambda x, s: aten.logit(x, float(s)),
    "addcmul": lambda x, s: x.addcmul(x, x, value=s),
    "addcdiv": lambda x, s: x.addcdiv(x, x, value=s),
    "addmm": lambda x, s: x.addmm(x, x, alpha=s),
    "addmv": lambda x, s: x[0].addmv(x, x[0], beta=s),
    "addr": lambda x, s: x.addr(x[0], x[0], alpha=s),
    "baddbmm": lambda x, s: x.baddbmm(x[None], x[None], beta=s),
    "threshold": lambda x, s: F.threshold(x, s, 0),
    "threshold value": lambda x, s: F.threshold(x, 0, s),
    "hardtanh": lambda x, s: aten.hardtanh(x, 0, s),
    "leaky_relu": F.leaky_relu,
    "elu": F.elu,
    "celu": F.celu,
    "softplus": F.softplus,
    "hardshrink": F.hardshrink,
    "histc": lambda x, s: x.histc(2, 0, s),
    "fill": lambda x, s: x.clone().fill_(s),
    "full": lambda x, s: x.new_full((2,), s),
    "full of one": lambda x, s: x.new_full((1,), s),
    "linspace": lambda x, s: torch.linspace(0, s, 3, dtype=x.dtype),
    "pad": lambda x, s: aten.constant_pad_nd(x, [1, 0], s),
    "crop": lambda x, s: aten.constant_pad_nd(x, [-1, 0], s),
    "masked_fill": lambda x, s: x.masked_fill(x > 0, s),
    "index_fill": lambda x, s: x.index_fill(0, torch.arange(1), s),
    "index_add": lambda x, s: x.index_add(0, torch.arange(2), x, alpha=s),
    "scatter": lambda x, s: x.scatter(0, x.long(), s),
}
EDGES = {
    torch.float16: [65504, 65505, -1e5, 1e39, math.inf],
    torch.bfloat16: [3.39e38, 1e39],
    torch.float32: [1e38, -1e39],
    torch.uint8: [255, 256, -255, -256, 255.5, -0.5],
    torch.int8: [127, 128, -128, -129, 127.5, -128.5, math.nan],
    torch.int64: [2.0**62, 2.0**63],
}


def overflows(call):
    """None if it fails for another reason."""
    try:
        call()
    except (RuntimeError, ValueError) as error:
        return True if "without overflow" in str(error) else None
    return False


def graph_of(fn, x, scalar):
    """Traced with a scalar that fits, since tracing would refuse some that do not."""
    stand_in = 3.0 if isinstance(scalar, float) else 3
    module = make_fx(lambda x: fn(x, stand_in))(x)
    last = [node for node in module.graph.nodes if node.op == "call_function"][-1]
    if last.target is aten.linspace.default:
        last.update_arg(1, scalar)
    else:
        last.args, last.kwargs = torch.fx.node.map_aggregate(
            (last.args, last.kwargs), lambda x: scalar if x == stand_in else x
        )
    return module


@pytest.mark.parametrize("name", SCALAR_ARGUMENTS)
def test_scalar_overflows_where_eager_says_so(name):
    verdicts = {}
    for dtype, scalars in EDGES.items():
        x = torch.ones(2, 2, dtype=dtype)
        for scalar in scalars:
            if overflows(lambda: SCALAR_ARGUMENTS[name](x, type(scalar)(3))) is None:  # noqa: B023
                continue
            module = graph_of(SCALAR_ARGUMENTS[name], x, scalar)
            module.recompile()
            if (expected := overflows(lambda: module(x))) is not None:  # noqa: B023
                got = overflows(lambda: check_graph(module, "cpu"))  # noqa: B023
                verdicts[dtype, scalar] = got, expected
    assert verdicts
    assert {case: pair for case, pair in verdicts.items() if pair[0] != pair[1]} == {}


def fill_by_tensor(x, value):
    return x.masked_fill(MASK, value), x.index_fill(0, INDEX[:1], value), x.index_put([MASK], value)


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        (torch.int16, torch.tensor([32767, 32768, -32768, -32769])),
        (torch.uint8, torch.tensor([255, 256, -255, -256], dtype=torch.int16)),
        (torch.uint8, torch.tensor([255.5, 256, 0, -0.5, math.nan])),
        (torch.int64, torch.tensor([-(2.0**63), 2.0**63, math.inf], dtype=torch.float64)),
        (torch.float16, torch.tensor([65504, 65505, -math.inf, math.nan])),
        (torch.float16, torch.tensor([-65504, -65505])),
        (torch.float32, torch.tensor([1e38, 1e39], dtype=torch.float64)),
    ],
)
def test_tensor_value_is_checked_on_each_call(dtype, values):
    x = torch.zeros(2, dtype=dtype)
    program = atenc.compile(export(fill_by_tensor, x, values[0]))
    for value in values:
        if overflows(lambda: fill_by_tensor(x, value)):  # noqa: B023
            with pytest.raises(RuntimeError, match=r"aten.*cannot convert 'values?'"):
                program(x, value)
        else:
            assert_same(program(x, value), fill_by_tensor(x, value))


@pytest.mark.parametrize("target", ["cpu", "cuda-emu", "hpu-sim"])
def test_computed_number_is_checked_and_a_copied_tensor_is_not(target):
    def fn(x, checked, copied):
        return torch.full_like(x, checked.item()), x.clone().fill_(copied)

    x, small, large = torch.zeros(2, dtype=torch.int8), torch.tensor(5), torch.tensor(300)
    program = atenc.compile(export(fn, x, small, large), target)
    assert_same(program(x, small, large), fn(x, small, large))
    with pytest.raises(RuntimeError, match="without overflow"):
        program(x, large, small)


def test_size_as_a_value_is_checked():
    compiled = strictly(lambda x: x.masked_fill(x > 0, x.shape[0]), dynamic=True)
    assert compiled(torch.ones(127, dtype=torch.int8))[0] == 127
    with pytest.raises(RuntimeError, match="without overflow"):
        compiled(torch.ones(128, dtype=torch.int8))


def into_out(x, wide, whole):
    return (
        torch.sum(x, 1, out=wide[0]),
        torch.prod(x, 1, out=wide[1]),
        torch.mean(x, 1, out=wide[2]),
        torch.nansum(x, 1, out=wide[3]),
        torch.var(x, 1, out=wide[4]),
        torch.cumsum(x[0], 0, out=wide[5]),
        torch.add(x[0], x[1], out=wide[6]),
        torch.cat([x[0, :1], x[1, 1:]], out=wide[7]),
        torch.linspace(0, 0.1, 2, out=wide[8]),
        torch.logsumexp(x[:1].expand(2, 2), 0, out=wide[9]),
        torch.sum(x, 1, out=whole[0]),
        torch.gt(x[0], 1, out=whole[1]),
    )


@pytest.mark.parametrize("exports", [False, True])
def test_out_of_another_dtype(exports):
    """In f16 the first row's sum, product and variance would overflow."""

    def arguments():
        outs = [torch.zeros(2, dtype=torch.float64) for _ in range(10)]
        x = torch.tensor([[6e4, 4e4], [0.75, 0.5]], dtype=torch.float16)
        return x, outs, [torch.zeros(2, dtype=torch.int32) for _ in range(2)]

    compiled = atenc.compile(export(into_out, *arguments())) if exports else strictly(into_out)
    ours, theirs = arguments(), arguments()
    assert_same((compiled(*ours), ours), (into_out(*theirs), theirs), rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    "fn", [lambda x, o: torch.neg(x, out=o), lambda x, o: torch.tril(x, out=o)]
)
def test_out_that_eager_refuses(fn):
    args = torch.ones(2, 2), torch.ones(2, 2, dtype=torch.float64)
    with pytest.raises(RuntimeError):
        fn(*args)
    with pytest.raises(
        ValueError, match="cannot write a result of dtype f32 to 'out' of dtype f64"
    ):
        atenc.compile(export(fn, *args))
