"""atenc.compile, atenc.load and calls to their programs."""

import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.export import Dim

import atenc
from harness import LLAVA, assert_same, export, triple


class Nested(torch.nn.Module):
    def forward(self, x, pair, *, scale, extras):
        total = (x + pair[0] * pair[1]) * scale
        return {"total": total, "rest": [extras["a"] - extras["b"], None, 7]}


@pytest.fixture(scope="module")
def nested():
    x, p, q, a, b = torch.randn(5, 3).unbind()
    args, kwargs = (x, (p, q)), {"scale": 2.0, "extras": {"a": a, "b": b}}
    program = atenc.compile(torch.export.export(Nested(), args, kwargs))
    return program, args, kwargs, Nested()(*args, **kwargs)


@pytest.fixture(scope="module")
def double():
    """Doubles a matrix of up to 64 rows of 3."""
    rows = {0: Dim("rows", min=0, max=64)}

    class Double(torch.nn.Module):
        def forward(self, x):
            return x * 2

    return atenc.compile(torch.export.export(Double(), (torch.ones(4, 3),), dynamic_shapes=[rows]))


def test_public_names():
    public = {name for name in dir(atenc) if not name.startswith("_")}
    # The subpackages hold only private modules.
    public -= {"distributed", "dynamo", "export", "fx"}
    assert public == {"Program", "Session", "UnsupportedError", "compile", "load", "verify"}


def test_arguments_and_results_nest_as_the_modules_do(nested):
    program, args, kwargs, expected = nested
    torch.testing.assert_close(program(*args, **kwargs), expected)


def test_keywords_may_name_any_argument_in_any_order(nested):
    program, (x, pair), kwargs, expected = nested
    extras = dict(reversed(kwargs["extras"].items()))
    torch.testing.assert_close(program(extras=extras, pair=pair, scale=2.0, x=x), expected)


def test_saved_program_is_called_the_same_way(nested, tmp_path):
    program, args, kwargs, expected = nested
    program.save(tmp_path / "model.atenc")
    torch.testing.assert_close(atenc.load(tmp_path / "model.atenc")(*args, **kwargs), expected)


@pytest.mark.parametrize("scale", [3.0, 2, torch.tensor(2.0)])
def test_value_fixed_at_export_must_be_repeated(nested, scale):
    program, args, kwargs, _ = nested
    with pytest.raises(ValueError, match=r"expects 2\.0, which was fixed at export"):
        program(*args, **kwargs | {"scale": scale})


@pytest.mark.parametrize("value", [float("-inf"), "text", None, True])
def test_any_constant_goes_in_and_comes_out(value):
    program = atenc.compile(export(lambda x, fixed: (-x, fixed), torch.ones(1), value))
    assert repr(program(torch.ones(1), value)[1]) == repr(value)


def test_refuses_a_missing_argument(nested):
    program, args, _, _ = nested
    with pytest.raises(TypeError, match=r"expects the arguments \(x, pair, scale=, extras=\)"):
        program(*args)


def test_refuses_other_nesting(nested):
    program, (x, pair), kwargs, _ = nested
    with pytest.raises(TypeError, match="nested as at export"):
        program(x, pair[:1], **kwargs)


def test_python_numbers_go_in_and_come_out():
    class Numbers(torch.nn.Module):
        def forward(self, x, n):
            return x + n, x.shape[0] * n, x.sum().item()

    shapes = [{0: Dim.DYNAMIC}, Dim.DYNAMIC]
    program = torch.export.export(Numbers(), (torch.ones(3), 4), dynamic_shapes=shapes)
    shifted, product, total = atenc.compile(program)(torch.ones(5), 6)
    assert (shifted.tolist(), repr(product), repr(total)) == ([7] * 5, "30", "5.0")


@pytest.mark.parametrize(
    "name", ["bool", "uint8", "int8", "int16", "int32", "int64", "half", "bfloat16", "double"]
)
def test_every_dtype_goes_in_and_comes_out(name):
    x = (torch.rand(2, 19) * 100 * (torch.rand(19) < 0.5)).to(getattr(torch, name))
    assert_same(atenc.compile(export(lambda x: x[1].clone(), x))(x), x[1], rtol=0, atol=0)


def test_zero_dimensional_tensor():
    x = torch.tensor([1.0, 2.5])[1]
    assert_same(atenc.compile(export(torch.neg, x))(x), -x)


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: torch.randn(0, 3), id="empty"),
        pytest.param(lambda: torch.randn(3, 5).t(), id="transposed"),
        pytest.param(lambda: torch.randn(9, 8)[1::2, 2::2], id="gapped"),
        pytest.param(lambda: torch.randn(3).expand(6, 3), id="expanded"),
        pytest.param(lambda: torch.randn(2, 3, requires_grad=True), id="requires_grad"),
        pytest.param(lambda: torch.randn(2, 3, dtype=torch.cfloat).conj().imag, id="negated"),
    ],
)
def test_any_kind_of_dense_tensor(double, make):
    x = make()
    assert_same(double(x), x * 2)


def test_mutated_input_is_returned_itself_and_autograd_notices():
    x = torch.zeros(3)
    program = atenc.compile(export(lambda x: x.add_(1), x.clone()))
    version = x._version
    assert program(x) is x
    assert x.tolist() == [1, 1, 1]
    assert x._version > version


def test_write_to_a_negated_view_reaches_its_base():
    base = torch.tensor([1 + 2j, 3 + 4j])
    atenc.compile(export(lambda x: x.add_(1), torch.zeros(2)))(base.conj().imag)
    assert base.tolist() == [1 + 1j, 3 + 3j]


def test_result_outlives_its_program():
    result = atenc.compile(export(torch.neg, torch.ones(1000)))(torch.ones(1000))
    gc.collect()
    assert_same(result, torch.full((1000,), -1.0))


def test_runs_from_many_threads(double):
    inputs = [torch.randn(rows, 3) for rows in range(1, 65)]
    with ThreadPoolExecutor(8) as pool:
        assert_same(list(pool.map(double, inputs)), [x * 2 for x in inputs])


def test_compiles_a_file():
    reference = torch.export.load(LLAVA)
    args, _ = reference.example_inputs
    assert_same(atenc.compile(str(LLAVA))(*args), reference.module()(*args), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        (torch.ones(2, 4), ValueError, "dimension 1 of input 'x' to be 3, but it is 4"),
        (torch.ones(65, 3), ValueError, "but it is 65"),
        (torch.ones(2, 3).long(), ValueError, "to be f32, but it is i64"),
        (torch.ones(2, 3).cfloat(), ValueError, "input 'x'"),
        (torch.ones(2, 3).to_sparse(), ValueError, "dense tensors"),
        (torch.ones(2, 3, device="meta"), ValueError, "hold data"),
        ("text", TypeError, "input 'x' to be a tensor or a number"),
    ],
)
def test_refuses_a_wrong_input(double, x, error, message):
    with pytest.raises(error, match=message):
        double(x)


def test_names_an_unsupported_op():
    with pytest.raises(atenc.UnsupportedError, match="triple"):
        atenc.compile(export(triple, torch.ones(2)))


def test_refuses_a_module_that_was_not_exported():
    with pytest.raises(TypeError, match=r"torch\.export\.export"):
        atenc.compile(torch.nn.ReLU())


@pytest.mark.parametrize("read", [atenc.compile, atenc.load])
def test_missing_file_is_an_os_error(read, tmp_path):
    with pytest.raises(OSError, match="absent"):
        read(tmp_path / "absent")


@pytest.mark.parametrize("read", [atenc.compile, atenc.load])
def test_damaged_file_is_a_value_error(read, tmp_path):
    (tmp_path / "cut.pt2").write_bytes(LLAVA.read_bytes()[:5000])
    with pytest.raises(ValueError, match=r"cut\.pt2"):
        read(tmp_path / "cut.pt2")
