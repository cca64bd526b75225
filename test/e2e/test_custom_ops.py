"""A custom op in a model file calls a function that a plugin defines."""

import pytest
import torch
from safetensors.torch import load_file

from harness import BIN, assert_agrees, assert_same, error_of, export, save, tool

PLUGIN = BIN.parent / "test/libtest-plugin.so"


@torch.library.custom_op("elsewhere::affine", mutates_args=())
def affine(x: torch.Tensor, factor: float) -> torch.Tensor:
    return factor * x + 1


affine.register_fake(lambda x, factor: torch.empty_like(x))


def model(x):
    return affine(x.abs()[::2], 2.5).cos()


@pytest.mark.parametrize("target", ["cpu", "cuda-emu", "hpu-sim"])
def test_runtime_calls_the_plugin(target, tmp_path):
    x, compiled, out = torch.randn(9), tmp_path / "model.atenc", tmp_path / "out.safetensors"
    source, *inputs = save(export(model, x), [x], tmp_path)
    warning = tool("atenc", "compile", source, "--target", target, "-o", compiled).stderr
    assert "elsewhere::affine" in warning
    tool("atenc-run", compiled, *inputs, "--plugin", PLUGIN, "--outputs", out)
    assert_same(load_file(out)["output_0"], model(x))


def test_missing_function_is_named(tmp_path):
    x = torch.ones(4)
    assert "elsewhere::affine" in error_of("run", *save(export(model, x), [x], tmp_path))


def test_error_of_the_function_ends_the_run(tmp_path):
    x = torch.full([4], 101.0)
    message = error_of("run", *save(export(model, x), [x], tmp_path), "--plugin", PLUGIN)
    assert "elsewhere::affine" in message
    assert "expects at most 100" in message


@torch.library.custom_op("elsewhere::version", mutates_args=())
def version() -> int:
    return 2


version.register_fake(lambda: 2)


def test_query_that_export_answered_needs_no_function():
    assert_agrees(lambda x: x * version(), torch.randn(3))
