"""The torch.compile backend."""

import subprocess
import sys
import warnings

import pytest
import torch
from torch._dynamo.exc import BackendCompilerFailed
from torch.fx.experimental.proxy_tensor import make_fx

import atenc
from atenc.fx._graph import compile_graph
from harness import assert_native, assert_same, strictly, triple


def test_is_found_without_an_import():
    script = "import torch; print(torch.compile(torch.neg, backend='atenc')(torch.ones(1)).item())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "-1.0\n"


def test_one_graph_serves_every_size():
    def fn(x, y):
        return (x.flatten() * x.shape[0]).cumsum(0) + y.sum(), x.shape[1] // 2

    compiled = strictly(fn, dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for rows, columns in [(3, 5), (4, 37), (9, 6)]:
            args = torch.randint(9, (rows, columns)), torch.randint(9, (rows + columns,))
            assert_same(compiled(*args), fn(*args))


def test_python_numbers_may_change_between_calls():
    def fn(x, count, scale):
        return x * scale + count

    compiled, x = strictly(fn, dynamic=True), torch.randn(5)
    for count, scale in [(3, 0.5), (-7, 2.25), (11, -1.5)]:
        assert_same(compiled(x, count, scale), fn(x, count, scale))


def test_tensor_made_in_the_graph():
    def fn(x):
        return x + torch.tensor([1.0, 2.0, 3.0])

    compiled, x = strictly(fn), torch.randn(3)
    assert_same(compiled(x), fn(x))
    assert_native(lambda: compiled(x))


def test_sees_a_weight_change():
    layer, x = torch.nn.Linear(5, 3).requires_grad_(False), torch.randn(2, 5)
    compiled = strictly(layer)
    compiled(x)
    layer.weight.mul_(2)
    assert_same(compiled(x), layer(x))


@pytest.mark.parametrize("dynamic", [False, True])
def test_returned_view_shares_the_inputs_memory(dynamic):
    def fn(x):
        return x.add_(1)[1:, x.shape[1] // 2 :], x * 2

    x = torch.randn(4, 6)
    reference = x.clone()
    view, doubled = strictly(fn, dynamic=dynamic)(x)
    assert_same((view, doubled), fn(reference))
    assert view.data_ptr() == x[1:, 3:].data_ptr()


def test_returned_view_shares_another_outputs_memory():
    whole, row = strictly(lambda x: (y := x + 1, y[1]))(torch.zeros(3, 2))
    row.zero_()
    assert whole.tolist() == [[1, 1], [0, 0], [1, 1]]


def test_gradients():
    def fn(x, y):
        return (x * y).sin().sum()

    x, y = torch.randn(3, 4, requires_grad=True), torch.randn(4, requires_grad=True)
    assert_same(*(torch.autograd.grad(f(x, y), (x, y)) for f in (strictly(fn), fn)))


def test_strict_names_the_missing_op_and_the_source_line():
    with pytest.raises(atenc.UnsupportedError, match="triple") as caught:
        strictly(lambda x: triple(x) + 1)(torch.ones(2))
    assert "unsupported" in str(caught.value)
    assert ".py:" in str(caught.value)


def test_strict_names_a_missing_dtype():
    with pytest.raises(atenc.UnsupportedError, match=r"(?s)unsupported.*float8_e8m0fnu"):
        strictly(lambda x: x.to(torch.float8_e8m0fnu))(torch.ones(2))


def test_falls_back_to_eager_with_one_warning():
    compiled, x = torch.compile(lambda x: triple(x) + 1, backend="atenc"), torch.ones(2)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = [compiled(x).tolist() for _ in range(3)]
    assert results == [[4, 4]] * 3
    (message,) = [text for each in caught if (text := str(each.message)).startswith("atenc")]
    assert "triple" in message


def test_does_not_fall_back_on_the_users_own_error():
    compiled = torch.compile(torch.masked_scatter, backend="atenc")
    with pytest.raises(RuntimeError, match=r"aten\.masked_scatter"):
        compiled(torch.zeros(4), torch.ones(4, dtype=torch.bool), torch.ones(3))


@pytest.mark.parametrize("failure", [RuntimeError("internal error"), ValueError("too strict")])
def test_failure_to_compile_runs_the_graph_in_eager(monkeypatch, failure):
    def fail(*_, **__):
        raise failure

    def fn(x):
        return x.sin().sum()

    monkeypatch.setattr("atenc.dynamo._backend.compile_graph", fail)
    compiled, x = torch.compile(fn, backend="atenc"), torch.randn(3, requires_grad=True)
    with pytest.warns(UserWarning, match=f"runs in eager.*{failure}") as caught:
        results = [torch.autograd.grad(compiled(x), x) for _ in range(2)]
    assert_same(results, [x.cos()] * 2)
    # One for the forward graph, and one for the backward.
    assert len([each for each in caught if str(each.message).startswith("atenc")]) == 2
    with pytest.raises(BackendCompilerFailed, match=str(failure)):
        strictly(fn)(x)


def test_graph_that_eager_refuses_too_names_the_op_and_the_line():
    compiled = torch.compile(lambda x: torch.threshold(x, 0, 1e9), backend="atenc")
    with pytest.raises(
        RuntimeError, match=r"test_backend\.py:\d+: aten\.threshold: cannot convert"
    ):
        compiled(torch.ones(2, dtype=torch.float16))


def test_accepts_pytorchs_modes():
    for mode in torch._inductor.list_mode_options():
        torch.compiler.reset()
        assert torch.compile(torch.neg, backend="atenc", mode=mode)(torch.ones(1)).item() == -1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"options": {"stirct": True}}, "unknown option 'stirct'"),
        ({"options": {"strict": "no"}}, "expects option 'strict' to be a bool"),
        ({"options": {"target": "abacus"}}, "abacus"),
        ({"mode": "fastest"}, "unknown mode 'fastest'"),
    ],
)
def test_refuses_a_bad_option(flags, message):
    with pytest.raises(BackendCompilerFailed, match=message):
        torch.compile(torch.neg, backend="atenc", **flags)(torch.ones(2))


@pytest.mark.parametrize("mode", ["fake", "symbolic"])
def test_graph_may_return_anything(mode):
    def fn(x, unused):
        values, positions = x.max(1)
        return values, None, x, 2.5, x.shape[0] + 1, positions, values, x.split(2)[1]

    x = torch.randn(5, 3)
    got = compile_graph(make_fx(fn, tracing_mode=mode)(x, None))([x, None])
    assert_same(got, fn(x, None))
    assert got[2] is x
