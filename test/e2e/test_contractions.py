"""The CPU's matmul, convolution and attention, at sizes that reach each of their paths."""

import math
import re

import pytest
import torch
from torch import nn
from torch.export import Dim
from torch.nn.functional import scaled_dot_product_attention as attention

import atenc
from harness import MODEL_TOLERANCE, Function, assert_same, export, strictly, tool

each_vector_width = pytest.mark.parametrize("vector_bytes", ["16", "32", "64"])


def small_integers(*shape, dtype=torch.float32):
    """Their products sum exactly, in any order."""
    return torch.randint(-3, 4, shape).to(dtype)


class Products(nn.Module):
    """Packed and plain weights, rows that are shared, and a depth of several slabs."""

    def __init__(self, dtype):
        super().__init__()
        self.wide = nn.Parameter(small_integers(259, 1301, dtype=dtype))
        self.narrow = nn.Parameter(small_integers(1301, 21, dtype=dtype))

    def forward(self, x, plain):
        return x @ self.wide.T, x @ self.narrow, x @ plain, x[:, 3:] @ plain[3:].contiguous()


@each_vector_width
@pytest.mark.parametrize(("rows", "dtype"), [(14, torch.float64), (253, torch.float32)])
def test_products_in_slabs(rows, dtype, vector_bytes, monkeypatch):
    monkeypatch.setenv("ATENC_VECTOR_BYTES", vector_bytes)
    module = Products(dtype)
    args = small_integers(rows, 1301, dtype=dtype), small_integers(270, 1301, dtype=dtype).T
    assert_same(
        atenc.compile(torch.export.export(module, args))(*args), module(*args), rtol=0, atol=0
    )


@each_vector_width
@pytest.mark.parametrize(("rows", "depth"), [(1, 1302), (29, 1302), (29, 37)])
def test_products_of_bfloat16(rows, depth, vector_bytes, monkeypatch):
    """AVX-512 takes an even depth in pairs, from packed weights and from plain ones."""
    monkeypatch.setenv("ATENC_VECTOR_BYTES", vector_bytes)
    weight, x, plain = (small_integers(n, depth, dtype=torch.bfloat16) for n in (259, rows, 45))

    def products(x, plain):
        return x @ weight.T, x @ plain.T, x[:, 1:-1] @ plain[:, 2:].T, x @ plain.T.contiguous()

    got = atenc.compile(export(products, x, plain))(x, plain)
    assert_same(got, products(x, plain), rtol=0, atol=0)


def test_product_of_any_size():
    rows, depth = Dim("rows", min=0), Dim("depth", min=0)
    shapes = (({0: rows, 1: depth}, {0: depth}),)
    example = torch.ones(5, 6), torch.ones(6, 300)
    program = atenc.compile(torch.export.export(Function(torch.mm), example, dynamic_shapes=shapes))
    for size in [(0, 4), (3, 0), (1, 1), (7, 9), (8, 40), (12, 40), (241, 33), (13, 1029)]:
        args = small_integers(*size), small_integers(size[1], 300)
        assert_same(program(*args), torch.mm(*args), rtol=0, atol=0)


def test_interleaved_product_of_any_number_of_rows():
    weight = small_integers(40, 300)
    function, shapes = Function(lambda x: x @ weight), (({0: Dim("rows", min=0)},),)
    program = atenc.compile(
        torch.export.export(function, (torch.ones(5, 40),), dynamic_shapes=shapes)
    )
    for rows in [*range(27), 241, 253]:
        x = small_integers(rows, 40)
        assert_same(program(x), x @ weight, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("dtype", "vector_bytes"), [(torch.float32, "64"), (torch.float32, "16"), (torch.float64, "32")]
)
def test_large_convolution_gathers_its_patches_in_the_product(
    dtype, vector_bytes, monkeypatch, tmp_path
):
    monkeypatch.setenv("ATENC_VECTOR_BYTES", vector_bytes)
    # Dilated, a patch has runs of 7 channels, which are too short to read in place.
    x, fixed, given = (
        small_integers(*shape, dtype=dtype)
        for shape in [(2, 7, 71, 67), (14, 7, 3, 3), (29, 7, 3, 2)]
    )

    def layers(x, given):
        hidden = torch.conv2d(x, fixed, padding=2, dilation=2).clamp(-1, 1)
        hidden = hidden[:, :7] + hidden[:, 7:]
        return (
            torch.conv2d(hidden, given, padding=(0, 2), dilation=2).permute(0, 2, 3, 1).contiguous()
        )

    shapes = (({0: Dim("batch", min=0)}, None),)
    program = torch.export.export(Function(layers), (x, given), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "model.pt2")
    kernels = tool(
        "atenc", "compile", tmp_path / "model.pt2", "--emit", "kernels", "-o", "-"
    ).stdout
    assert len(re.findall(r"kernel.call.*-> !kernel.buffer", kernels)) == 2
    compiled = atenc.compile(program)
    expected = layers(x, given)
    for batch in range(3):
        assert_same(compiled(x[:batch], given), expected[:batch], rtol=0, atol=0)


def test_convolution_reads_its_input_before_that_is_overwritten():
    def step(x):
        before = torch.conv2d(x, filters, padding=1)
        x.add_(torch.conv2d(x, filters, padding=1))
        return before

    x, filters = small_integers(1, 16, 90, 90), small_integers(16, 16, 3, 3)
    x = x.contiguous(memory_format=torch.channels_last)
    given = x.clone()
    assert_same((strictly(step)(given), given), (step(x), x), rtol=0, atol=0)


def test_sibling_products_run_as_one_job(tmp_path):
    weights = [small_integers(40, columns) for columns in (300, 21, 64)]

    def projections(x, plain):
        rows = x.relu()
        query, key, value = (rows @ weight for weight in weights)
        gate = rows @ plain
        return query.sum(1), key.sum(1), value.sum(1), gate.sum(1), query + 1, key + 1, value + 1

    shapes = (({0: Dim("rows", min=0)}, None),)
    plain = small_integers(40, 33)
    example = torch.ones(5, 40), plain
    program = atenc.compile(
        torch.export.export(Function(projections), example, dynamic_shapes=shapes)
    )
    program.save(tmp_path / "model.atenc")
    assert (tmp_path / "model.atenc").read_bytes().count(b'"runsWithNext":true') >= 2
    for rows in (0, 1, 7, 500):
        x = small_integers(rows, 40)
        assert_same(program(x, plain), projections(x, plain), rtol=0, atol=0)


def test_product_has_the_same_bits_on_any_number_of_threads():
    args = torch.randn(50, 900), torch.randn(900, 700)
    program = atenc.compile(export(torch.mm, *args))
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        alone = program(*args)
        torch.set_num_threads(3)
        assert torch.equal(program(*args), alone)
    finally:
        torch.set_num_threads(threads)


class Convolutions(nn.Module):
    """Each kind of layer reads channels that the one before left last in memory."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 20, 5, 2, 2), nn.ReLU(), nn.MaxPool2d(3, 1, 1))
        self.block = nn.Sequential(
            nn.Conv2d(20, 36, 3, padding=2, dilation=2),
            nn.Conv2d(36, 36, 3, padding=1, groups=36),
            nn.Conv2d(36, 20, 3, padding="same", groups=2, padding_mode="reflect"),
        )
        self.up = nn.ConvTranspose2d(40, 4, 2, 2)

    def forward(self, image):
        x = self.stem(image)
        y = (self.block(x) + x).relu()
        return y, self.up(torch.cat([x, y], 1)), y.flatten(1).sort().values, y.mean((2, 3))


@each_vector_width
def test_convolutions_in_a_row(vector_bytes, monkeypatch):
    monkeypatch.setenv("ATENC_VECTOR_BYTES", vector_bytes)
    module, image = Convolutions(), torch.randn(2, 3, 21, 18)
    program = atenc.compile(torch.export.export(module, (image,)))
    assert_same(program(image), module(image), **MODEL_TOLERANCE)


def attention_forms(query, key, value, flags, bias):
    repeated = [x[:, :, None].expand(-1, -1, 3, -1, -1).flatten(1, 2) for x in (key, value)]
    return (
        attention(query, key, value, flags, enable_gqa=True),
        attention(query, *repeated, is_causal=True, scale=0.1),
        attention(query[:, :2], key, value, bias),
        attention(query[0, :2], key[0, :1], value[0, :1], flags[0, 0, :, :1]),
        attention(query[1, 0, :, ::2], key[1, 0, :, ::2], value[1, 1], bias[:1]),
    )


def attention_arguments(queries, keys, dtype):
    query = torch.randn(2, queries, 6, 20).transpose(1, 2)
    flags = torch.rand(2, 1, queries, keys) < 0.7
    flags[0, ..., 40:] = True
    flags[1, ..., :100] = False
    bias = torch.randn(queries, keys).masked_fill(~flags[1, 0], -math.inf)
    tensors = query, torch.randn(2, 2, keys, 20), torch.randn(2, 2, keys, 34)
    return *(x.to(dtype) for x in tensors), flags, bias.to(dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_attention_of_any_length(dtype):
    queries, keys = Dim.DYNAMIC, Dim.DYNAMIC
    shapes = (({2: queries}, {2: keys}, {2: keys}, {2: queries, 3: keys}, {0: queries, 1: keys}),)
    example = attention_arguments(5, 7, dtype)
    exported = torch.export.export(Function(attention_forms), example, dynamic_shapes=shapes)
    program = atenc.compile(exported)
    for lengths in [(2, 3), (3, 150), (37, 101), (400, 200)]:
        args = attention_arguments(*lengths, dtype)
        wide = [x.float() if x.is_floating_point() else x for x in args]
        assert_same(program(*args), [x.to(dtype) for x in attention_forms(*wide)])
