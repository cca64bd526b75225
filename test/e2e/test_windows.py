"""Convolutions, pooling, padding and concatenation, at sizes where the CPU schedules them apart."""

import functools

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import atenc
from harness import assert_same, assert_same_bits_on_any_threads, export, strictly, tool


@pytest.fixture(autouse=True, params=["32", "64"])
def each_vector_width(request, monkeypatch):
    monkeypatch.setenv("ATENC_VECTOR_BYTES", request.param)
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def whole(*shape):
    """Small integers, whose sums are exact in any order and in any float."""
    return torch.randint(-1, 2, shape).float()


def with_whole_weights(module):
    for parameter in module.parameters():
        parameter.copy_(whole(*parameter.shape))
    return module


CONVOLUTIONS = {
    "padded": lambda: (nn.Conv2d(16, 37, 3, padding=1), (2, 16, 19, 23)),
    "strided": lambda: (nn.Conv2d(13, 20, (3, 5), 2, (1, 3)), (1, 13, 40, 37)),
    "dilated": lambda: (nn.Conv2d(14, 9, 3, padding=2, dilation=2), (1, 14, 21, 20)),
    "reflected": lambda: (nn.Conv2d(8, 17, 3, padding=1, padding_mode="reflect"), (1, 8, 50, 50)),
    "grouped": lambda: (nn.Conv2d(24, 21, 3, padding=1, groups=3), (2, 24, 15, 14)),
    "depthwise": lambda: (nn.Conv2d(5, 10, 7, padding=3, groups=5), (2, 5, 41, 59)),
    "deep": lambda: (nn.Conv1d(700, 150, 4, padding=2), (1, 700, 300)),
    "one row": lambda: (nn.Conv1d(16, 40, 3), (1, 16, 4)),
    "of an RGB image": lambda: (nn.Conv2d(3, 20, 7, 2, 3), (1, 3, 45, 50)),
    "depthwise and jammed": lambda: (nn.Conv2d(24, 24, 5, 1, 2, groups=24), (2, 24, 35, 43)),
    "depthwise and strided": lambda: (nn.Conv2d(40, 40, 3, 2, 1, groups=40), (3, 40, 72, 70)),
    "transposed": lambda: (nn.ConvTranspose2d(9, 10, 4, 2, 1, 1), (2, 9, 17, 19)),
    "transposed in tiles": lambda: (nn.ConvTranspose2d(8, 12, 2, 2, 0, (1, 0)), (1, 8, 40, 36)),
    "transposed in groups": lambda: (nn.ConvTranspose1d(12, 9, 15, 5, 7, 3, 3), (2, 12, 300)),
    "transposed and dilated": lambda: (
        nn.ConvTranspose2d(6, 6, 3, 1, 1, 0, 6, dilation=2),
        (6, 40, 30),
    ),
    "transposed volume": lambda: (nn.ConvTranspose3d(4, 5, (3, 4, 2), (1, 2, 2)), (1, 4, 7, 8, 9)),
    "three dimensions": lambda: (nn.Conv3d(6, 7, 3, (1, 2, 1), 1), (1, 6, 5, 9, 11)),
}


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolution_in_either_layout(name):
    layer, shape = CONVOLUTIONS[name]()
    layer, x = with_whole_weights(layer), whole(*shape)
    for fn in layer, lambda x: layer(x).movedim(1, -1).contiguous().relu():
        assert atenc.compile(export(fn, x))(x).equal(fn(x))


def test_convolution_of_16_bit_floats_and_of_weights_that_are_inputs():
    x, weight = whole(1, 8, 17, 18), whole(35, 8, 3, 3)
    for dtype in torch.float32, torch.bfloat16, torch.float64:
        args = x.to(dtype), weight.to(dtype)
        want = F.conv2d(*args, padding=1)
        assert strictly(lambda x, w: F.conv2d(x, w, padding=1))(*args).equal(want)
        constant = export(lambda x, w=args[1]: F.conv2d(x, w, padding=1), args[0])
        assert atenc.compile(constant)(args[0]).equal(want)
    torch.compiler.reset()


@pytest.mark.parametrize("groups", [1, 16])
def test_convolution_of_any_size(groups):
    layer = with_whole_weights(nn.Conv2d(16, 32, 3, padding=1, groups=groups))
    sizes = {dim: torch.export.Dim(f"size{dim}", min=2, max=99) for dim in (0, 2, 3)}
    exported = torch.export.export(layer, (whole(2, 16, 9, 8),), dynamic_shapes=(sizes,))
    program = atenc.compile(exported)
    for x in whole(2, 16, 2, 2), whole(3, 16, 7, 45), whole(2, 16, 33, 10):
        assert program(x).equal(layer(x))


@pytest.mark.parametrize(
    ("channels", "filters", "padding", "shape"),
    [
        (32, 32, 1, (1, 6, 6)),
        (37, 45, 0, (3, 13, 18)),
        (80, 96, (2, 0), (1, 29, 31)),
        (32, 48, 1, (2, 99, 90)),
    ],
)
def test_winograd_is_as_accurate_as_a_direct_sum(channels, filters, padding, shape):
    layer = nn.Conv2d(channels, filters, 3, padding=padding)
    x = torch.randn(shape[0], channels, *shape[1:])
    got = atenc.compile(export(layer, x))(x)
    assert_same(got, layer.double()(x.double()).float())


def test_winograd_of_any_size_gives_the_same_bits_on_any_threads():
    layer = nn.Conv2d(32, 64, 3, padding=1)
    sizes = {dim: torch.export.Dim(f"size{dim}", min=2, max=200) for dim in (0, 2, 3)}
    program = atenc.compile(
        torch.export.export(layer, (torch.randn(2, 32, 9, 8),), dynamic_shapes=(sizes,))
    )
    for shape in (2, 2, 2), (3, 7, 45), (2, 130, 70):
        x = torch.randn(shape[0], 32, *shape[1:])
        assert_same(program(x), layer(x))
        assert_same_bits_on_any_threads(program, x)


def test_winograd_reads_a_tensor_that_is_returned_too():
    first, second = nn.Conv2d(3, 32, 1), nn.Conv2d(32, 32, 3)

    def both(x):
        hidden = first(x).relu()
        return hidden, second(hidden)

    x = torch.randn(1, 3, 9, 10)
    assert_same(atenc.compile(export(both, x))(x), both(x))


def test_winograd_keeps_each_nan_and_infinity_to_its_own_windows():
    layer, x = nn.Conv2d(32, 32, 3, padding=1), torch.randn(1, 32, 14, 15)
    x[0, 3, 2, 2], x[0, 5, 9, 7], x[0, 9, 13, 14] = torch.nan, torch.inf, -torch.inf
    assert_same(atenc.compile(export(layer, x))(x), layer(x))


def test_gradients_of_a_convolution_take_the_same_kernels():
    x, weight = torch.randn(2, 32, 12, 12), torch.randn(40, 32, 3, 3) / 17
    with torch.enable_grad():
        leaves = x.requires_grad_(), weight.requires_grad_()
        got, want = (
            torch.autograd.grad(
                wrap(lambda x, w: F.conv2d(x, w, padding=1).sin().mean())(*leaves), leaves
            )
            for wrap in (strictly, lambda fn: fn)
        )
    assert_same(got, want, rtol=1e-4, atol=1e-7)


def test_grid_sample_of_many_channels():
    x, grid = torch.randn(2, 19, 9, 11), torch.rand(2, 30, 7, 2) * 2.4 - 1.2
    for mode in "bilinear", "nearest":
        sample = functools.partial(F.grid_sample, mode=mode, align_corners=False)
        assert_same(atenc.compile(export(sample, x, grid))(x, grid), sample(x, grid))


def test_quantised_convolution_reads_its_windows_in_place(tmp_path):
    codes = torch.randint(-128, 128, (20, 32, 3, 3), dtype=torch.int8)

    def convolve(x):
        return F.conv2d((x.float() - 97) * 0.25, codes.float() * 0.5, padding=1)

    x = torch.randint(256, (1, 32, 30, 31), dtype=torch.uint8)
    torch.export.save(export(convolve, x), tmp_path / "m.pt2")
    assert atenc.compile(tmp_path / "m.pt2")(x).equal(convolve(x))
    kernels = tool("atenc", "compile", tmp_path / "m.pt2", "--emit", "kernels", "-o", "-").stdout
    assert "#cpu.windowed" in kernels


@pytest.mark.parametrize(
    "fn",
    [
        lambda x: F.pad(x, (3, 1, 0, 2), value=7),
        lambda x: F.pad(x, (-3, 40, 5, -2)).sin().sign(),
        lambda x: F.pad(x, (3, 2, 4, 1), "reflect"),
        lambda x: F.pad(x, (3, 2, 4, 1), "replicate").flip(-1),
        lambda x: F.pad(x, (1, 1, 1, 1)).permute(0, 2, 3, 1).contiguous(),
        lambda x: torch.cat([x[:, :n] + n for n in range(1, 41)], 1),
        lambda x: torch.cat([-x[..., 32:], x[..., :32]], -1) * x,
        lambda x: F.max_pool2d(x, 5, 1, 2),
        lambda x: F.pad(x, (3, 5, 2, 1), "circular"),
        lambda x: x.roll((7, -21), (2, 3)),
        lambda x: F.interpolate(x, scale_factor=2),
        lambda x: F.pixel_shuffle(x.repeat(1, 16, 1, 1), 4),
        lambda x: torch.stack([-x[..., 1::2], x[..., ::2]], -1),
        lambda x: x[..., 2::3].to(torch.int8).flip(-1),
        lambda x: torch.cat([x @ x[0, 0, :1].expand(64, 64), x, x.cumsum(-1), x.sort().values], 1),
        lambda x: torch.stack([x.sum(1), x.amax(1), F.pad(x[:, 0, :, 4:], (1, 3))], 1),
    ],
)
def test_borders_and_parts(fn):
    x = torch.randint(-99, 99, (2, 5, 47, 64)).float()
    assert atenc.compile(export(fn, x))(x).equal(fn(x))


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_bags_of_one_length(mode):
    bags, ids = nn.EmbeddingBag(9, 70, mode=mode, padding_idx=3), torch.randint(9, (11, 4))
    ids[0] = 3
    program = atenc.compile(torch.export.export(bags, (ids,)))
    assert_same(program(ids), bags(ids))
    with pytest.raises((IndexError, RuntimeError), match="index 9 is out of range"):
        program(ids.index_fill(0, torch.tensor(5), 9))
