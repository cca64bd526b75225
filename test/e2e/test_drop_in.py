"""Compiled code among the rest of PyTorch: eager ops, graph breaks, modes, threads and forks."""

import contextlib
import multiprocessing
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F

import atenc
from harness import assert_native, assert_same, eager_ops, export, strictly, triple


@contextlib.contextmanager
def atencs_warnings():
    messages = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield messages
    messages += [text for each in caught if (text := str(each.message)).startswith("atenc")]


def test_only_what_is_lacking_runs_in_eager():
    def fn(x, total):
        y = triple(x.sin().T)[1:]
        spectrum = triple(y.cos()) / 3
        total += spectrum.exp().sum()
        return y, spectrum.flatten().cos()

    compiled = torch.compile(fn, backend="atenc", fullgraph=True, dynamic=True)
    with atencs_warnings() as messages, torch._dynamo.config.patch(error_on_recompile=True):
        for shape in [(6, 4), (9, 5)]:
            x, total, expected = torch.randn(shape), torch.zeros(()), torch.zeros(())
            assert_same((compiled(x, total), total), (fn(x, expected), expected))
    (message,) = messages
    assert "triple" in message and "2 uses" in message and "cos" not in message
    assert not eager_ops(lambda: compiled(x, total)) & {"aten::sin", "aten::cos", "aten::exp"}


def test_size_from_data_crosses_an_eager_op():
    def fn(x):
        return triple(x[x > 0]).repeat(2).cumsum(0)

    compiled = torch.compile(fn, backend="atenc", fullgraph=True)
    with atencs_warnings():
        for x in torch.randn(9), torch.randn(9), -torch.ones(9):
            assert_same(compiled(x), fn(x))


@torch.library.custom_op("elsewhere::halve", mutates_args=())
def halve(x: torch.Tensor) -> torch.Tensor:
    return x / 2


halve.register_fake(torch.empty_like)
halve.register_autograd(lambda _, gradient: gradient / 2)


def test_gradient_crosses_an_eager_op():
    def fn(x):
        return halve(x.exp()).sin().sum()

    x = torch.randn(3, 3, requires_grad=True)
    with atencs_warnings() as messages:
        got = torch.autograd.grad(torch.compile(fn, backend="atenc")(x), x)
    assert_same(got, torch.autograd.grad(fn(x), x))
    assert len(messages) == 1


def test_exported_program_is_decomposed_with_its_sizes_left_open():
    def fn(x):
        y = x.abs().add(2).mvlgamma_(2)
        return y.renorm(2, 0, 1.0), torch.special.entr(y), torch.linalg.vecdot(x, y)

    class Model(torch.nn.Module):
        def forward(self, x):
            return fn(x)

    shapes = [{0: torch.export.Dim("rows")}]
    exported = torch.export.export(Model(), (torch.randn(3, 4),), dynamic_shapes=shapes)
    before, x = str(exported), torch.randn(7, 4)
    assert_same(atenc.compile(exported)(x), fn(x))
    assert str(exported) == before


def test_exported_batch_norm_in_training_mode():
    layer, x = torch.nn.BatchNorm1d(3), torch.randn(5, 3)
    program = atenc.compile(torch.export.export(layer, (x,)))
    assert_same(program(x), layer(x))


def test_op_without_a_decomposition_keeps_its_name():
    with pytest.raises(atenc.UnsupportedError, match=r"aten\.poisson"):
        atenc.compile(export(torch.poisson, torch.eye(2)))


def test_graph_break():
    def fn(x):
        y = x.sin()
        return y.exp() if y.sum().item() > 0 else y.abs()

    compiled = torch.compile(fn, backend="atenc", options={"strict": True})
    for x in torch.ones(3), -torch.ones(3):
        assert_same(compiled(x), fn(x))
        assert_native(lambda x=x: compiled(x))


def test_results_have_eagers_strides():
    def fn(image, weight, column):
        return (
            F.conv2d(image, weight),
            image.renorm(2, 1, 1.0),
            image.mean((2, 3), keepdim=True).contiguous(memory_format=torch.channels_last),
            column.expand(5, 3),
            image[:0] * 2,
            torch.empty_strided((5, 1), (8, 2)).copy_(column),
        )

    image = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    args = image, torch.randn(4, 3, 1, 1), torch.randn(5, 1)
    assert_same(strictly(fn)(*args), fn(*args), check_stride=True)


@torch.inference_mode()
def test_inference_mode():
    x = torch.zeros(3)
    result = strictly(lambda x: x.add_(1) * 2)(x)
    assert (x.tolist(), result.tolist(), result.is_inference()) == ([1] * 3, [2] * 3, True)


def large_call():
    compiled, x = strictly(lambda x: (x @ x.T).tanh()), torch.randn(256, 64)
    return compiled, x, compiled(x)


def test_many_threads_share_a_function():
    compiled, x, _ = large_call()
    inputs = [x / scale for scale in range(1, 17)]
    with ThreadPoolExecutor(4) as pool:
        assert_same(list(pool.map(compiled, inputs)), list(map(compiled, inputs)), rtol=0, atol=0)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_child_runs_and_compiles():
    compiled, x, expected = large_call()

    def child():
        # NumPy compares, since PyTorch's own threads do not survive a fork.
        assert (compiled(x).numpy() == expected.numpy()).all()
        assert strictly(torch.neg)(torch.ones(1)).item() == -1

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(300)
    assert process.exitcode == 0


def test_op_with_an_effect_is_refused_by_its_name():
    def fn(x):
        torch.ops.aten._print("hello")
        return x + 1

    with pytest.raises(atenc.UnsupportedError, match=r"aten\._print"):
        strictly(fn)(torch.eye(3))


def test_shape_that_pytorch_traces_wrongly_is_refused():
    def runs(x):
        return torch.unique_consecutive(x, dim=-1)

    x = torch.tensor([[1, 1, 2], [3, 3, 4]])
    with pytest.raises(atenc.UnsupportedError, match="count it from the front"):
        strictly(runs)(x)
    assert_same(strictly(lambda x: torch.unique_consecutive(x, dim=1))(x), runs(x))
