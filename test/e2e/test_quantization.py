"""Models that torchao quantised, and the ops in their graphs."""

from functools import partial

import pytest
import torch
import torch.ao.quantization.fx._decomposed
from torch import nn
from torchao import quantization as ao
from torchao.quantization.pt2e import quantize_pt2e
from torchao.quantization.pt2e.quantizer import x86_inductor_quantizer as x86

import atenc
from harness import assert_same, export, needs_toolkit, strictly, tool

pytestmark = pytest.mark.filterwarnings("ignore")

TARGETS = ["cpu", "hpu-sim", pytest.param("cuda-emu", marks=needs_toolkit)]
FLOATS = [torch.float32, torch.bfloat16, torch.float16]
torchao, decomposed = torch.ops.torchao, torch.ops.quantized_decomposed


pytestmark = pytest.mark.usefixtures("without_gradients")


def assert_exact(fn, *args, target="cpu"):
    assert_same(atenc.compile(export(fn, *args), target)(*args), fn(*args), rtol=0, atol=0)


def activations(dtype):
    """One row is all zeros, one all positive, and one has an outlier."""
    x = torch.randn(6, 48)
    x[0], x[1], x[2, 5] = 0, x[1].abs(), -300
    return x.to(dtype)


def round_trips_by_block(x):
    results = []
    for mapping, block, codes, keepdim in (
        ("ASYMMETRIC", [1, 48], (torch.int8, None, None), False),
        ("ASYMMETRIC", [2, 16], (torch.uint8, 0, 15), True),
        ("SYMMETRIC", [1, 8], (torch.int8, -8, 7), False),
        ("SYMMETRIC_NO_CLIPPING_ERR", [6, 48], (torch.int8, -2, 1), False),
    ):
        scale, zero = torchao.choose_qparams_affine(x, mapping, block, *codes, keepdim=keepdim)
        q = torchao.quantize_affine(x, block, scale, zero, *codes)
        back = torchao.dequantize_affine(q, block, scale, zero, *codes, x.dtype)
        results += scale, zero, q, back, torchao.dequantize_affine(q, block, scale, None, *codes)
    return results


def round_trips_by_tensor_and_channel(x, scales, zeros):
    u8, i8 = (0, 255, torch.uint8), (-127, 127, torch.int8)
    q = decomposed.quantize_per_tensor(x, 0.03, 100, *u8)
    results = [q, decomposed.dequantize_per_tensor(q, 0.03, 100, *u8, out_dtype=x.dtype)]
    for choose in decomposed.choose_qparams, decomposed.choose_qparams_symmetric:
        for codes in u8, i8:
            scale, zero = choose.tensor(x, *codes[:2], 2**-12, codes[2])
            q = decomposed.quantize_per_tensor.tensor(x, scale, zero, *codes)
            back = decomposed.dequantize_per_tensor.tensor(q, scale, zero, *codes)
            results += scale, zero, q, back
    q = decomposed.quantize_per_channel(x, scales, zeros, 1, *i8)
    backs = (decomposed.dequantize_per_channel(q, scales, z, 1, *i8) for z in (zeros, None))
    return [*results, q, *backs]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_codes_are_those_of_eager(dtype, target):
    x, scales, zeros = activations(dtype), torch.rand(48) / 9, torch.randint(-9, 9, (48,))
    assert_exact(round_trips_by_block, x, target=target)
    assert_exact(round_trips_by_tensor_and_channel, x, scales, zeros, target=target)


def round_trips_by_token_and_group(x, scales, zeros):
    i8, i4 = (-128, 127, torch.int8), (-8, 7, torch.int8)
    scale, zero = decomposed.choose_qparams_per_token_asymmetric(x, torch.int8)
    q = decomposed.quantize_per_token(x, scale, zero, *i8)
    results = [scale, zero, q, decomposed.dequantize_per_token(q, scale, zero, *i8, x.dtype)]
    q = decomposed.quantize_per_channel_group(x, scales, zeros, *i4, 6)
    backs = (
        decomposed.dequantize_per_channel_group(q, scales, z, *i4, 6, x.dtype)
        for z in (zeros, None)
    )
    return [*results, q, *backs]


def fake_round_trips(x, scales, zeros):
    return (
        torch.fake_quantize_per_tensor_affine(x, 0.03, 100, 0, 255),
        torch.fake_quantize_per_tensor_affine(x, scales[:1], zeros[:1], -128, 127),
        torch.fake_quantize_per_channel_affine(x, scales, zeros, 1, -128, 127),
        torch.fake_quantize_per_channel_affine(x, scales, zeros + 0.25, 1, -128, 127),
    )


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_codes_by_token_by_group_and_faked_are_those_of_eager(dtype, target):
    x, scales, zeros = activations(dtype), torch.rand(48) / 9, torch.randint(-7, 7, (48,)).int()
    assert_exact(
        round_trips_by_token_and_group, x, scales.view(6, 8), zeros.view(6, 8), target=target
    )
    assert_exact(fake_round_trips, x, scales, zeros, target=target)


def test_fake_quantising_what_is_not_finite():
    x = torch.tensor([[torch.nan, torch.inf, -torch.inf, 1e30]]).repeat(3, 5)
    assert_exact(fake_round_trips, x, torch.rand(20), torch.arange(20).int())


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ["e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz"])
def test_every_float8_converts(name, target, tmp_path):
    weight = torch.arange(256).byte().view(getattr(torch, f"float8_{name}")).view(8, 32)

    def convert(x):
        return weight.t().to(x.dtype) * x

    assert_exact(convert, x := torch.ones(8), target=target)
    torch.export.save(export(convert, x), tmp_path / "m.pt2")
    assert_same(atenc.compile(tmp_path / "m.pt2", target)(x), convert(x), rtol=0, atol=0)


def test_any_other_use_of_float8_is_refused():
    weight = torch.ones(4).to(torch.float8_e5m2)
    for fn, x in (
        (lambda x: x.to(weight.dtype).float(), torch.ones(4)),
        (lambda x: x.copy_(weight), torch.ones(4)),
        (lambda x: (x, weight[1:]), torch.ones(4)),
        (lambda x: x.float(), weight),
    ):
        with pytest.raises(atenc.UnsupportedError, match="dtype float8_e5m2"):
            atenc.compile(export(fn, x))


@pytest.mark.parametrize("target", TARGETS)
def test_integer_product_is_exact_at_the_extremes(target):
    lhs, rhs = (torch.randint(-128, 128, x, dtype=torch.int8) for x in ((19, 2051), (2051, 21)))
    lhs[0], lhs[1], rhs[:, 0], rhs[:, 1] = -128, 127, -128, 127
    for x in lhs, (lhs.int() + 128).byte():
        program = atenc.compile(export(torch._int_mm, x, rhs), target)
        assert program(x, rhs).equal((x.long() @ rhs.long()).int())


def test_product_with_scaled_rows():
    args = torch.randn(3, 64), torch.randint(-128, 128, (8, 64)).char(), torch.rand(8) / 99
    program = atenc.compile(export(torch._weight_int8pack_mm, *args))
    assert_same(program(*args), torch._weight_int8pack_mm(*args))


@pytest.mark.parametrize(
    ("scales", "block", "codes", "message"),
    [
        (3, "[1, 4]", "", r"'scale' to have one element for each block, 4 in all, .* \[3\]"),
        (4, "[1, 3]", "", r"blocks of \[1, 3\] do not divide the shape \[2, 8\]"),
        (4, "[4]", "", r"'block_size' to have a size for each of \[2, 8\]"),
        (4, "[1, 4]", ", quant_max = 255", "i8 cannot hold codes from -128 to 255"),
    ],
)
def test_parameters_that_do_not_fit_are_named(scales, block, codes, message, tmp_path):
    (tmp_path / "m.mlir").write_text(f"""
!q = !aten.tensor<[2, 8], i8, "cpu">
!s = !aten.tensor<[{scales}], f32, "cpu">
func.func @main(%q: !q, %s: !s) -> !aten.tensor<[2, 8], f32, "cpu"> {{
  %x = aten.dequantize_affine %q, %s, %s {{block_size = {block}, input_dtype = "i8"{codes}}}
      : !q, !s, !s
  return %x : !aten.tensor<[2, 8], f32, "cpu">
}}""")
    with pytest.raises(ValueError, match=f"dequantize_affine.*{message}"):
        atenc.compile(tmp_path / "m.mlir")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("largest", [7, 8])
def test_weight_of_four_bits_keeps_every_code_even_beyond_its_stated_range(largest, target):
    codes = torch.randint(-8, largest + 1, (96, 99), dtype=torch.int8).t()

    def dequantize(scale):
        return torchao.dequantize_affine(codes, [1, 32], scale, None, torch.int8, -8, 7)

    assert_exact(dequantize, torch.rand(99, 3), target=target)


def in_place(config, model, _):
    ao.quantize_(model, config)
    return model


def pt2e(is_dynamic, model, x):
    config = x86.get_default_x86_inductor_quantization_config(is_dynamic=is_dynamic)
    graph = torch.export.export(model, (x,)).module()
    observed = quantize_pt2e.prepare_pt2e(graph, x86.X86InductorQuantizer().set_global(config))
    observed(x)
    return quantize_pt2e.convert_pt2e(observed)


GROUPS = ao.PerGroup(32)
RECIPES = {
    "int8 weights": partial(in_place, ao.Int8WeightOnlyConfig()),
    "int8 dynamic": partial(in_place, ao.Int8DynamicActivationInt8WeightConfig()),
    "int3 weights": partial(
        in_place, ao.IntxWeightOnlyConfig(torch.int3, GROUPS, ao.MappingType.ASYMMETRIC)
    ),
    "int4 dynamic": partial(in_place, ao.Int8DynamicActivationIntxWeightConfig(torch.int4, GROUPS)),
    "pt2e static": partial(pt2e, False),
    "pt2e dynamic": partial(pt2e, True),
}


@pytest.mark.parametrize("recipe", RECIPES)
def test_recipe_from_every_entrance(recipe, tmp_path):
    x = torch.randn(64, 64)
    model = RECIPES[recipe](nn.Sequential(nn.Linear(64, 33)).eval(), x)
    exported = torch.export.export(model, (x,))
    torch.export.save(exported, tmp_path / "m.pt2")
    tool("atenc", "compile", tmp_path / "m.pt2", "-o", tmp_path / "m.atenc")
    for run in atenc.compile(exported), atenc.load(tmp_path / "m.atenc"), strictly(model):
        assert_same(run(x), model(x))
        assert_same(run(x.t()), model(x.t().contiguous()))


def test_float8_weights_stay_narrow(tmp_path):
    x = torch.randn(3, 512)
    model = in_place(ao.Float8WeightOnlyConfig(), nn.Sequential(nn.Linear(512, 512)).eval(), x)
    torch.export.save(exported := torch.export.export(model, (x,)), tmp_path / "m.pt2")
    for source in exported, tmp_path / "m.pt2":
        program = atenc.compile(source)
        assert_same(program(x), model(x))
        program.save(tmp_path / "m.atenc")
        assert (tmp_path / "m.atenc").stat().st_size < 1.2 * 512 * 512


@pytest.mark.parametrize("dtype", FLOATS[:2])
@pytest.mark.parametrize("recipe", list(RECIPES)[:4])
def test_weights_stay_narrow(recipe, dtype, tmp_path):
    x = torch.randn(3, 1024, dtype=dtype)
    model = RECIPES[recipe](nn.Sequential(nn.Linear(1024, 1024, dtype=dtype)).eval(), x)
    program = atenc.compile(torch.export.export(model, (x,)))
    program.save(tmp_path / "m.atenc")
    bits = (tmp_path / "m.atenc").stat().st_size * 8 / (1024 * 1024)
    assert bits < (9 if "int8" in recipe else 6)
    assert (program(x) - model(x)).norm() < 8 * torch.finfo(dtype).eps * model(x).norm()


def test_embedding_and_a_layer_that_is_called_twice_with_any_length(tmp_path):
    layer = nn.Linear(64, 64)
    model = nn.Sequential(nn.Embedding(4000, 64), layer, nn.Tanh(), layer).eval()
    config = ao.IntxWeightOnlyConfig(torch.int4, GROUPS)
    ao.quantize_(model, config, lambda x, _: isinstance(x, nn.Linear | nn.Embedding))
    length = torch.export.Dim("length", min=1, max=99)
    exported = torch.export.export(model, (torch.arange(5),), dynamic_shapes=({0: length},))
    torch.export.save(exported, tmp_path / "m.pt2")
    for source in exported, tmp_path / "m.pt2":
        program = atenc.compile(source)
        for ids in torch.tensor([3999]), torch.arange(40):
            assert_same(program(ids), model(ids))
        program.save(tmp_path / "m.atenc")
        assert (tmp_path / "m.atenc").stat().st_size < 4000 * 64
