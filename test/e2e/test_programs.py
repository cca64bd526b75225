"""What an exported program may contain besides ops: regions, sizes, state and odd tensors."""

import copy
import math

import pytest
import torch
from safetensors.torch import load_file
from torch import nn
from torch.export import Dim
from torch.nn import functional

import atenc
from harness import Function, assert_same, export, run_on_command_line, save, tool

ROWS = {0: Dim.DYNAMIC}


def export_dynamic(fn, args, *shapes):
    return torch.export.export(Function(fn), args, dynamic_shapes={"args": shapes})


def check(fn, *args, **tolerance):
    assert_same(atenc.compile(export(fn, *args))(*args), fn(*args), **tolerance)


def under_autocast(fn, **flags):
    def run(*args):
        with torch.autocast("cpu", **flags):
            return fn(*args)

    return run


def near_integers(*shape):
    """Small integers in bf16 and f16, whose sums are exact, but clearly not so in f32."""
    return torch.randint(1, 4, shape) * (1 + 2**-12)


# Regions


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast_lowers_the_precision_of_products(dtype):
    def products(x, w):
        return (
            x @ w,
            functional.linear(x, w, w[0]),
            torch.addmm(x, x, w),
            functional.conv1d(x[None], w[..., None]),
            x * w,
            x.double() @ w.double(),
            x.long() @ w.long(),
        )

    args = near_integers(4, 4), near_integers(4, 4)
    check(under_autocast(products, dtype=dtype), *args, rtol=0, atol=0)


def test_autocast_raises_to_f32_and_promotes():
    def mixed(x):
        low = x.bfloat16()
        return (
            low.prod(1),
            functional.pad(low[None], (1, 1), mode="reflect"),
            functional.pad(low, (1, 1)),
            torch.cat([low, x]),
            torch.stack([low, low]),
            x.index_copy(0, torch.tensor([1]), low[:1]),
        )

    check(under_autocast(mixed), torch.randn(3, 4))


def test_autocast_regions_nest_and_may_be_disabled(tmp_path):
    def nested(x):
        with torch.autocast("cpu"):
            outer = x @ x
            with torch.autocast("cpu", enabled=False):
                plain = x @ x
                with torch.autocast("cpu", dtype=torch.float16), torch.no_grad():
                    inner = x @ x
            again = x @ x
        return outer, plain, inner, again, x @ x

    x = near_integers(4, 4)
    assert_same(run_on_command_line(export(nested, x), [x], tmp_path)[0], nested(x))


def test_export_under_autocast_is_explained():
    with torch.autocast("cpu"):
        program = export(torch.mm, torch.ones(2, 2), torch.ones(2, 2))
    with pytest.raises(atenc.UnsupportedError, match="autocast, which belongs inside the module"):
        atenc.compile(program)


def test_grad_mode_regions():
    def regions(x, y):
        with torch.no_grad():
            y.mul_(2)
            with torch.enable_grad():
                z = x + y
        return z * x

    x, y = torch.randn(2, 3).unbind()
    program = atenc.compile(export(regions, x.clone(), y.clone()))
    expected = y.clone()
    assert_same((program(x, y), y), (regions(x, expected), expected))


# Symbolic sizes


@pytest.fixture(scope="module")
def derived():
    def fn(x, y):
        return y[1:].view(-1, 2).sum(1) + x

    n = Dim("n", min=2, max=8)
    return fn, export_dynamic(fn, (torch.ones(4), torch.ones(9)), {0: n}, {0: 2 * n + 1})


def test_derived_size_serves_its_whole_range(derived):
    fn, exported = derived
    program = atenc.compile(exported)
    for n in range(2, 9):
        x, y = torch.randn(n), torch.randn(2 * n + 1)
        assert_same(program(x, y), fn(x, y))


@pytest.mark.parametrize(
    ("n", "m", "message"),
    [
        (9, 19, "dimension 0 of input 'args_0' to be from 2 to 8 as exported, or 1, but it is 9"),
        (3, 9, "dimension 0 of input 'args_1' to be 7, since dimension 0 of input 'args_0' is 3"),
        (1, 3, "dimension 0 of input 'args_1' to be from 5 to 17 as exported"),
    ],
)
def test_size_out_of_range_names_the_dimension_and_the_range(derived, n, m, message, tmp_path):
    arguments = save(derived[1], [torch.ones(n), torch.ones(m)], tmp_path)
    assert message in tool("atenc", "run", *arguments, status=1).stderr


def test_range_is_reported_as_exported_after_saving_and_by_inspect(derived, tmp_path):
    atenc.compile(derived[1]).save(tmp_path / "model.atenc")
    with pytest.raises(ValueError, match="from 2 to 8 as exported"):
        atenc.load(tmp_path / "model.atenc")(torch.ones(9), torch.ones(19))
    torch.export.save(derived[1], tmp_path / "model.pt2")
    assert "from 2 to 8" in tool("atenc", "inspect", tmp_path / "model.pt2").stdout
    assert " 2 <= s" in tool("atenc", "inspect", tmp_path / "model.atenc").stdout


def test_automatic_size_may_be_one():
    def fn(x):
        return x - x.mean(0), x.flatten()

    program = atenc.compile(export_dynamic(fn, (torch.ones(4, 3),), {0: Dim.AUTO, 1: Dim.AUTO}))
    for x in (torch.randn(1, 5), torch.randn(7, 1), torch.randn(6, 6)):
        assert_same(program(x), fn(x))


def test_size_one_is_refused_where_it_would_change_a_rank():
    program = atenc.compile(export_dynamic(lambda x: x.squeeze(), (torch.ones(4, 1),), ROWS))
    assert program(torch.ones(3, 1)).shape == (3,)
    with pytest.raises(RuntimeError, match="squeeze"):
        program(torch.ones(1, 1))


def test_branch_taken_at_export_is_guarded():
    def fn(x):
        return x + 1 if x.shape[0] % 3 == 1 else x - 1

    program = atenc.compile(export_dynamic(fn, (torch.ones(4),), {0: Dim.AUTO}))
    assert_same(program(torch.ones(7)), fn(torch.ones(7)))
    with pytest.raises(RuntimeError, match=r"exported for .*size\(\)\[0\] % 3"):
        program(torch.ones(6))


SIZES = [
    lambda n: math.ceil(n / 3),
    lambda n: math.floor(n / 7),
    lambda n: math.trunc((n - 20) / 3) + 7,
    lambda n: torch.sym_int(n * 1.5),
    lambda n: math.ceil(n * 0.25 + 0.5),
    lambda n: math.floor(100 / n),
    lambda n: round(n / 2),
    lambda n: round(n / 6),
    lambda n: torch.sym_int(n * 0.29),
    lambda n: math.ceil(n**0.5),
]


def test_sizes_from_floats():
    def fn(x):
        return [size(x.shape[0]) for size in SIZES], torch.arange(SIZES[0](x.shape[0]))

    program = atenc.compile(export_dynamic(fn, (torch.ones(50),), ROWS))
    for n in [*range(10, 40), 100]:
        assert_same(program(torch.ones(n)), fn(torch.ones(n)))


@pytest.mark.parametrize(("factor", "is_exact"), [(1.5, True), (0.29, False)])
def test_size_stays_symbolic_where_that_is_exact(factor, is_exact, tmp_path):
    def fn(x):
        return torch.ones(math.trunc(x.shape[0] * factor), math.trunc(x.shape[0] / 3))

    torch.export.save(export_dynamic(fn, (torch.ones(50),), ROWS), tmp_path / "model.pt2")
    assert ("prim_bind" not in tool("atenc", "import", tmp_path / "model.pt2").stdout) == is_exact


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_run_time_float_as_alpha(dtype):
    def fn(x, y):
        alpha = 3 / x.shape[0]
        return torch.add(x, y, alpha=alpha), x.clone().sub_(y, alpha=alpha), x * alpha

    args = torch.ones(4, dtype=dtype), torch.ones(4, dtype=dtype)
    program = atenc.compile(export_dynamic(fn, args, ROWS, ROWS))
    x, y = torch.randn(2, 6, dtype=dtype)
    assert_same(program(x, y), fn(x, y))


# Sizes that depend on data


def test_masks_and_nonzero(tmp_path):
    def fn(x):
        rows = x[x[:, 0] > 0]
        return rows @ x.T, rows.sum(0), x.gt(0).nonzero(), x[x > 0].cumsum(0), rows.shape[0]

    exported = export(fn, torch.randn(5, 3))
    program = atenc.compile(exported)
    for x in (torch.randn(5, 3), torch.ones(5, 3), -torch.ones(5, 3)):
        assert_same(program(x), fn(x))
    assert_same(run_on_command_line(exported, [x], tmp_path)[0][:4], fn(x)[:4])


@pytest.fixture(scope="module")
def counted():
    def fn(x, count):
        n = count.item()
        torch._check(n >= 0)
        torch._check(n < x.shape[0])
        return torch.ones(n, 2), x[n], x[:n], x[n:], x.narrow(0, 1, n), x * n

    return fn, atenc.compile(export(fn, torch.randn(6), torch.tensor(2)))


@pytest.mark.parametrize("n", [0, 1, 5])
def test_item_as_a_size_an_index_and_a_bound(counted, n):
    fn, program = counted
    args = torch.randn(6), torch.tensor(n)
    assert_same(program(*args), fn(*args))


@pytest.mark.parametrize("n", [-1, 6])
def test_failed_check_names_its_line(counted, n):
    with pytest.raises(RuntimeError, match=r"\.py:\d+: Runtime assertion failed"):
        counted[1](torch.randn(6), torch.tensor(n))


def test_unchecked_item_as_a_slice_bound_or_an_index():
    def fn(x, at):
        n = at.item()
        return x[:n], x[n:], x.select(0, n)

    x = torch.randn(6)
    program = atenc.compile(export(fn, x, torch.tensor(2)))
    for n in (-6, -2, 0, 5):
        assert_same(program(x, torch.tensor(n)), fn(x, torch.tensor(n)))
    with pytest.raises(RuntimeError, match=r"\.py:\d+: aten\.select"):
        program(x, torch.tensor(6))


# Arguments, weights and state


def test_nested_inputs_and_keywords_on_the_command_line(tmp_path):
    class Nested(nn.Module):
        def forward(self, pair, *, extras):
            return {"sum": pair[0] + pair[1], "rest": [pair[0] * extras["scale"]]}

    a, b, c = (torch.randn(3) for _ in range(3))
    exported = torch.export.export(Nested(), ((a, b),), {"extras": {"scale": c}})
    assert_same(run_on_command_line(exported, [b, c, a], tmp_path)[0], [b + c, b * a])


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(512, 64)
        self.head = nn.Linear(64, 512, bias=False)
        self.head.weight = self.embed.weight
        self.row = nn.Parameter(self.embed.weight.data[3])
        self.corner = nn.Parameter(self.embed.weight.data[5:69:2, 1:].t()[:, :4])

    def forward(self, ids):
        hidden = self.embed(ids) + self.row
        return self.head(hidden), hidden[:, 1:] @ self.corner


def test_tied_and_sliced_weights(tmp_path):
    model, ids = Tied(), torch.tensor([1, 3, 511])
    atenc.compile(torch.export.export(model, (ids,))).save(tmp_path / "model.atenc")
    assert_same(atenc.load(tmp_path / "model.atenc")(ids), model(ids), rtol=1e-4, atol=1e-4)


class Cache(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("rows", torch.randn(4, 3))
        self.register_buffer("step", torch.tensor(0), persistent=False)
        self.register_buffer("mean", torch.zeros(3))

    def forward(self, x):
        self.rows.index_copy_(0, (self.step % 4)[None], x[None])
        self.step += 1
        self.mean.lerp_(x, 0.25)
        return self.rows.sum(0), self.step, self.mean


@pytest.mark.parametrize("decomposed", [False, True])
def test_buffers_keep_their_state_also_after_loading(decomposed, tmp_path):
    initial = Cache()
    exported = torch.export.export(copy.deepcopy(initial), (torch.ones(3),))
    compiled = atenc.compile(exported.run_decompositions() if decomposed else exported)

    def compare(program):
        model, inputs = copy.deepcopy(initial), torch.randn(6, 3)
        # Compared at the end, since later calls must not change earlier results.
        assert_same([program(x) for x in inputs], [copy.deepcopy(model(x)) for x in inputs])

    compare(compiled)
    compiled.save(tmp_path / "model.atenc")
    compare(atenc.load(tmp_path / "model.atenc"))


def test_mutated_input_is_written_by_the_command_line(tmp_path):
    def fn(x, y):
        x[:, 1] = y
        return x.sum()

    x, y = torch.randn(3, 4), torch.randn(3)
    arguments = save(export(fn, x.clone(), y), [x, y], tmp_path)
    tool("atenc", "run", *arguments, "--outputs", tmp_path / "out.safetensors")
    expected = {"output_0": fn(x, y), "args_0": x}
    torch.testing.assert_close(load_file(tmp_path / "out.safetensors"), expected)


# Layouts of inputs


def write_then_read(x, y):
    x.mul_(2)
    return x, x + y


def write_through_reshape(x):
    flat = x.reshape(-1)
    flat.add_(1)
    return flat * x.sum()


def assert_same_effects(program, fn, views):
    """`views` gives the inputs, as parts of one tensor."""
    got = torch.randn(4, 6)
    expected = got.clone()
    assert_same((program(*views(got)), got), (fn(*views(expected)), expected))


@pytest.fixture(scope="module")
def writer():
    return atenc.compile(export(write_then_read, torch.ones(3, 3), torch.ones(3, 3)))


@pytest.mark.parametrize(
    "views",
    [
        pytest.param(lambda b: (b[:3, :3], b[:3, 3:]), id="interleaved"),
        pytest.param(lambda b: (b[1:, :3].t(), torch.ones(3).expand(3, 3)), id="strided"),
        pytest.param(lambda b: (b[1:, 1:4],) * 2, id="same"),
        pytest.param(lambda b: (b[1:, 2:5], b[:3, 1:4].t()), id="overlapping"),
    ],
)
def test_mutated_input_may_share_memory(writer, views):
    for _ in range(2):
        assert_same_effects(writer, write_then_read, views)


def test_overlapping_input_is_returned_itself(writer):
    x = torch.ones(3, 3)
    assert writer(x, x)[0] is x


def test_strides_decide_whether_a_write_reaches_the_input():
    program = atenc.compile(export(write_through_reshape, torch.ones(4, 6)))
    for views in (lambda b: [b], lambda b: [b.view(6, 4).t()]):
        assert_same_effects(program, write_through_reshape, views)


def test_variant_has_the_weights_as_they_were_compiled():
    class Scale(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("scale", torch.full([2], 3.0))

        def forward(self, x, *, other, label):
            return {label: x.mul_(self.scale) + other, "none": None}

    model, x = Scale(), torch.ones(2)
    exported = torch.export.export(model, (torch.ones(2),), {"other": x, "label": "sum"})
    program = atenc.compile(exported)
    model.scale.zero_()
    result = program(x, other=x, label="sum")
    assert (result["sum"].tolist(), result["none"]) == ([6, 6], None)


def test_loaded_program_refuses_overlap_and_writes_nothing(writer, tmp_path):
    writer.save(tmp_path / "model.atenc")
    x = torch.ones(3, 3)
    with pytest.raises(atenc.UnsupportedError, match="shares memory with input 'args_1'"):
        atenc.load(tmp_path / "model.atenc")(x, x)
    assert x.eq(1).all()


@pytest.mark.parametrize(
    "views",
    [
        pytest.param(lambda x: (x[0].expand(3, 3), torch.ones(3, 3)), id="itself"),
        pytest.param(lambda x: (x, torch.from_numpy(x.numpy()[1]).expand(3, 3)), id="storages"),
    ],
)
def test_overlap_that_no_variant_expresses_is_refused(writer, views):
    x = torch.ones(3, 3)
    with pytest.raises(atenc.UnsupportedError, match="aliasing"):
        writer(*views(x))
    assert x.eq(1).all()


def test_program_with_state_refuses_overlap():
    class Counting(Cache):
        def forward(self, x, y):
            return x.add_(self.step.add_(1)) + y

    x = torch.ones(3)
    with pytest.raises(atenc.UnsupportedError, match="aliasing"):
        atenc.compile(torch.export.export(Counting(), (x, x.clone())))(x, x)


# Odd tensors


def test_index_is_checked_where_it_selects_nothing():
    program = atenc.compile(export(torch.index_select, torch.ones(0, 3), 1, torch.tensor([2])))
    assert program(torch.ones(0, 3), 1, torch.tensor([2])).shape == (0, 1)
    with pytest.raises(RuntimeError, match="index 3 is out of bounds"):
        program(torch.ones(0, 3), 1, torch.tensor([3]))


def test_empty_and_zero_dimensional_tensors(tmp_path):
    def fn(empty, scalar):
        return (
            empty.sum(0) + scalar,
            empty.mean(0),
            empty.T @ empty,
            empty.softmax(1),
            torch.cat([empty, scalar.expand(1, 3)]),
            empty.cumsum(0),
            scalar.argmax(),
            scalar.softmax(0),
            scalar[None].flip(0),
        )

    args = [torch.ones(0, 3), torch.tensor(2.5)]
    assert_same(run_on_command_line(export(fn, *args), args, tmp_path)[0], fn(*args))


def test_rank_eight():
    def fn(x, y):
        mixed = x.permute(7, 0, 5, 2, 3, 4, 1, 6) + y
        return mixed, mixed.sum((1, 4, 7)), mixed.cumsum(3).flip(0, 6), x @ x.mT, x.argmax(2)

    check(fn, torch.randn(2, 3, 2, 1, 3, 2, 2, 3), torch.randn(2, 1, 2, 1, 1, 3, 1))


def test_indices_past_two_to_the_31():
    def fn(x, at):
        flipped = x.flip(0)
        rows = x[: 2**31 + 64].view(-1, 64)
        return x[at], x.sum(), x.argmax(), flipped[at], flipped[:100], rows[-1], rows.T[5, -2:]

    size, marks = 2**31 + 100, {7: 1, 2**31 - 1: 2, 2**31 + 5: 9, 2**31 + 99: 4}
    x, at = torch.zeros(size, dtype=torch.uint8), torch.tensor([*marks, -1])
    x[at[:-1]] = torch.tensor(list(marks.values()), dtype=torch.uint8)
    exported = export(fn, x, at)
    exported.example_inputs = None
    # Eager's `sum` would convert all of `x` to i64 first.
    expected = [x[at], torch.tensor(sum(marks.values())), torch.tensor(2**31 + 5), x[-1 - at]]
    expected += [x[-100:].flip(0), x[2**31 : 2**31 + 64], x[2**31 - 59 :: 64][:2]]
    assert_same(atenc.compile(exported)(x, at), expected)


def test_output_of_more_than_two_to_the_31_elements():
    x = torch.zeros(2**31 + 100, dtype=torch.uint8)
    x[3], x[-2] = 5, 6
    exported = export(lambda x: x.flip(0), x)
    exported.example_inputs = None
    flipped = atenc.compile(exported)(x)
    assert (flipped[1], flipped[-4], flipped.count_nonzero()) == (6, 5, 2)
