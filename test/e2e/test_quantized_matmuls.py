"""Products with quantised weights, on each kind of micro-kernel."""

import platform
import re

import pytest
import torch
import torch.ao.quantization.fx._decomposed
import torch.nn.functional as F
from torch import nn
from torchao import quantization as ao

import atenc
from harness import assert_same, export, needs_toolkit, strictly, tool

pytestmark = pytest.mark.filterwarnings("ignore:(?!.*is quantised)")

torchao, decomposed = torch.ops.torchao, torch.ops.quantized_decomposed
ROWS = torch.export.Dim("rows", min=1, max=999)


pytestmark = pytest.mark.usefixtures("without_gradients")


ON_X86 = ["ATENC_CPU=x86-64", "ATENC_CPU=x86-64-v3", "ATENC_VECTOR_BYTES=64"]
ON_ARM = ["ATENC_CPU=armv8-a", "ATENC_CPU=native"]


@pytest.fixture(params=ON_ARM if platform.machine() == "aarch64" else ON_X86)
def each_processor(request, monkeypatch):
    """On x86, the last runs the schedules of VNNI, and its instruction if the host has that."""
    monkeypatch.setenv(*request.param.split("="))


def products_in(program, folder):
    program.save(folder / "m.atenc")
    report = tool("atenc", "inspect", folder / "m.atenc").stdout
    return re.findall(r"\((\w+ by i\d), in (\w+)\)", report)


def extreme_codes(least, most, shape):
    """Random, but for one row of each extreme."""
    codes = torch.randint(least, most + 1, shape, dtype=torch.int8)
    codes[0], codes[-1] = least, most
    return codes


class Layer(nn.Module):
    """Takes codes or floats. Its scales are powers of two, so that no order of a sum rounds."""

    def __init__(self, bits, depth, group, has_zero_points, columns=45):
        super().__init__()
        least, most = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
        self.group, groups = group, (columns, depth // group)
        self.codes = nn.Buffer(extreme_codes(least, most, (columns, depth)))
        self.scales = nn.Buffer(2.0 ** torch.randint(-1, 1, groups))
        self.zeros = nn.Buffer(extreme_codes(least, most, groups).flip(0) * has_zero_points)

    def forward(self, x, dtype=torch.float32):
        if not x.is_floating_point():
            x = decomposed.dequantize_per_tensor(x, 0.5, 3, -128, 127, torch.int8)
        block = [1, self.group]
        weight = torchao.dequantize_affine(self.codes, block, self.scales, self.zeros, torch.int8)
        return x.to(dtype) @ weight.T.to(dtype)


@pytest.mark.usefixtures("each_processor")
@pytest.mark.parametrize(
    ("bits", "depth", "group", "has_zero_points"),
    [(4, 96, 32, False), (4, 120, 24, True), (6, 64, 64, False), (8, 96, 32, False),
     (8, 48, 16, True), (3, 27, 27, True)],
)  # fmt: skip
@pytest.mark.parametrize("in_integers", [True, False])
def test_exact_at_the_extremes_for_any_rows(
    bits, depth, group, has_zero_points, in_integers, tmp_path
):
    layer = Layer(bits, depth, group, has_zero_points)
    codes = extreme_codes(-128, 127, (251, depth))
    x = codes if in_integers else codes.float()
    program = atenc.compile(torch.export.export(layer, (x,), dynamic_shapes=({0: ROWS},)))
    for rows in 1, 2, 3, 5, 7, 12, 13, 24, 31, 251:
        assert program(x[-rows:]).equal(layer(x[-rows:])), rows
    ((factors, arithmetic),) = products_in(program, tmp_path)
    assert factors.endswith("i4" if bits <= 4 else "i8")
    assert arithmetic == ("integers" if in_integers else "floats")


@pytest.mark.usefixtures("each_processor")
@pytest.mark.parametrize(("bits", "group"), [(4, 32), (8, 128), (4, 4224), (8, 4224)])
@pytest.mark.parametrize("rows", [1, 130])
def test_long_sums_of_constant_weights_and_of_inputs(bits, group, rows):
    layer = Layer(bits, 4224, group, has_zero_points=bits == 4, columns=150)
    codes = extreme_codes(-128, 127, (rows, 4224))
    for x in codes, codes.sign().float():
        want = layer(x, torch.float64)
        for run in atenc.compile(torch.export.export(layer, (x,))), strictly(layer, dynamic=False):
            assert (run(x) - want).abs().max() <= 1e-6 * want.abs().max()
    torch.compiler.reset()


@pytest.mark.usefixtures("each_processor")
@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8])
def test_int_mm_with_constant_and_strided_operands(dtype):
    lhs = (extreme_codes(-128, 127, (19, 2051)).int() + 128 * (dtype == torch.uint8)).to(dtype)
    rhs = extreme_codes(-128, 127, (37, 2051)).T
    want = (lhs.long() @ rhs.long()).int()
    assert atenc.compile(export(lambda x: torch._int_mm(x, rhs), lhs))(lhs).equal(want)
    for args in (lhs, rhs), (lhs.T.contiguous().T, rhs.contiguous()), (lhs[:, 3:], rhs[3:, :1]):
        got = atenc.compile(export(torch._int_mm, *args))(*args)
        assert got.equal((args[0].long() @ args[1].long()).int())


@pytest.mark.usefixtures("each_processor")
@pytest.mark.parametrize("groups", [1, 2])
def test_convolution_pads_with_the_zero_point(groups, tmp_path):
    codes, scales = extreme_codes(-127, 127, (20, 6 // groups, 3, 3)), 2.0 ** -torch.arange(20.0)

    def convolve(x):
        weight = decomposed.dequantize_per_channel(codes, scales, None, 0, -127, 127, torch.int8)
        x = decomposed.dequantize_per_tensor(x, 0.25, 97, 0, 255, torch.uint8)
        return F.conv2d(x, weight, stride=2, padding=1, groups=groups)

    x = torch.randint(256, (2, 6, 9, 9), dtype=torch.uint8)
    program = atenc.compile(export(convolve, x))
    assert program(x).equal(convolve(x))
    assert [arithmetic for _, arithmetic in products_in(program, tmp_path)] == ["integers"]


UNSIGNED = torch.randint(16, (3, 40, 64), dtype=torch.uint8, generator=torch.manual_seed(0))
SCALES = 2.0 ** torch.randint(-3, 3, (3, 40, 4, 1), generator=torch.manual_seed(0))


def by_hand():
    return (SCALES * (UNSIGNED.view(3, 40, 4, 16).float() - 5)).view(3, 40, 64)


@pytest.mark.parametrize(
    "product",
    [
        lambda x: x @ by_hand().mT,
        lambda x: by_hand() @ x.mT,
        lambda x: torch.einsum("brk,bck->bcr", x, by_hand()),
        lambda x: x @ (UNSIGNED[0].view(40, 4, 16) * SCALES).view(3, 40, 64).mT,
        lambda x: F.linear(x, by_hand()[1, 7:30]).relu(),
    ],
)
def test_dequantisation_by_hand(product):
    x = torch.randint(-9, 9, (3, 17, 64)).float()
    assert atenc.compile(export(product, x))(x).equal(product(x))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("granularity", [ao.PerGroup(32), ao.PerAxis(0)])
def test_weights_of_a_16_bit_model_round_as_in_eager(dtype, granularity):
    model = nn.Sequential(nn.Linear(64, 40, bias=False, dtype=dtype))
    ao.quantize_(model, ao.IntxWeightOnlyConfig(torch.int4, granularity))
    x = 3 * torch.eye(64, dtype=dtype)
    program = atenc.compile(torch.export.export(model, (x,), dynamic_shapes=({0: ROWS},)))
    for rows in 1, 5, 64:
        assert program(x[:rows]).equal(model(x[:rows]))


@pytest.mark.usefixtures("each_processor")
def test_every_weight_of_bf16_rounds_as_in_eager():
    codes = torch.arange(-128, 128).char().repeat(3 * 128, 1)
    mantissas = 1 + torch.arange(128) / 128
    scales = torch.cat([mantissas * 2.0**power for power in (-90, 0, 118)]).bfloat16()
    zeros = torch.randint(-128, 128, (3 * 128,)).char()

    def product(x):
        weight = torchao.dequantize_affine(
            codes, [1, 256], scales, zeros, torch.int8, None, None, x.dtype
        )
        return x @ weight.T

    x = torch.eye(256).bfloat16()
    assert atenc.compile(export(product, x))(x).equal(product(x))


def test_codes_that_a_program_changes_are_not_taken_for_constants():
    class Counter(Layer):
        def forward(self, x):
            self.codes.mul_(3)
            return super().forward(x)

    layer, x = Counter(4, 128, 32, has_zero_points=True), extreme_codes(-128, 127, (2, 128))
    program = atenc.compile(torch.export.export(layer, (x,)))
    for _ in range(3):
        assert program(x).equal(layer(x))


def test_layer_that_falls_back_to_floats_says_why(tmp_path):
    layer, x = Layer(4, 48, 12, has_zero_points=False), extreme_codes(-128, 127, (2, 48))
    reason = r"py:\d+: aten.matmul is quantised, but multiplies floats: the weight has groups of 12"
    # Files store warnings, so these name no folder.
    with pytest.warns(UserWarning, match=rf"^atenc: \w+\.{reason}"):
        program = atenc.compile(torch.export.export(layer, (x,)))
    assert program(x).equal(layer(x))
    assert not products_in(program, tmp_path)
    assert re.search(reason, tool("atenc", "inspect", tmp_path / "m.atenc").stdout)


def test_profile_gives_the_share_of_the_integer_peak(tmp_path):
    x = extreme_codes(-128, 127, (64, 256))
    torch.export.save(torch.export.export(Layer(4, 256, 32, False), (x,)), tmp_path / "m.pt2")
    report = tool("atenc", "run", tmp_path / "m.pt2", "--profile").stdout
    assert re.search(r"(\s+[\d.]+%){3}\s+1  aten.matmul.* \([ui]8 by i4, in integers\)", report)
    assert re.search(r"peak in integers: [\d.]+ GOP/s for bytes", report)


@pytest.mark.parametrize("bits", [4, 8])
def test_embedding_that_was_tied_to_the_output_layer_is_stored_once(bits, tmp_path):
    model = nn.Sequential(nn.Embedding(4001, 128), nn.Linear(128, 4001, bias=False))
    model[1].weight = model[0].weight
    config = ao.IntxWeightOnlyConfig(getattr(torch, f"int{bits}"), ao.PerGroup(32))
    ao.quantize_(model, config, lambda x, _: isinstance(x, nn.Linear | nn.Embedding))
    ids = torch.tensor([0, 1, 17, 4000])
    program = atenc.compile(torch.export.export(model, (ids,)))
    assert_same(program(ids), model(ids), rtol=1e-4, atol=1e-4)
    program.save(tmp_path / "m.atenc")
    assert (tmp_path / "m.atenc").stat().st_size * 8 < (bits + 2) * 4001 * 128


def test_weights_cross_the_memory_of_the_hpu_narrow(tmp_path):
    layer, x = Layer(4, 1024, 32, False, columns=1024), torch.ones(8, 1024)
    torch.export.save(torch.export.export(layer, (x,)), tmp_path / "m.pt2")
    assert atenc.compile(tmp_path / "m.pt2", "hpu-sim")(x).equal(layer(x))
    report = tool("atenc", "run", tmp_path / "m.pt2", "--target=hpu-sim", "--profile").stdout
    moved, unit = re.findall(r"HBM: ([\d.]+) (\w+) moved", report)[0]
    assert unit == "KiB" or float(moved) < 1


@needs_toolkit
@pytest.mark.parametrize("rows", [1, 19])
@pytest.mark.parametrize("bits", [4, 8])
def test_cuda_multiplies_without_a_wide_copy_of_the_weights(rows, bits, tmp_path):
    layer, x = Layer(bits, 96, 32, True, columns=75), extreme_codes(-9, 9, (rows, 96)).float()
    program = atenc.compile(torch.export.export(layer, (x,)), "cuda-emu")
    assert program(x).equal(layer(x))
    program.save(tmp_path / "m.atenc")
    assert "arena: 0 bytes" in tool("atenc", "inspect", tmp_path / "m.atenc").stdout
