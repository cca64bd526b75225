"""Models outside the zoo, exported with default settings, against eager."""

import pytest
import torch

import atenc
from architectures import ARCHITECTURES
from harness import MODEL_TOLERANCE, assert_same

# Exporting with dynamic shapes takes several times as long, so the others are static.
DYNAMIC = {
    "RobertaModel",
    "MistralForCausalLM",
    "MixtralForCausalLM",
    "FNetModel",
    "Llama4ForCausalLM",
    "DeepseekV2ForCausalLM",
    "ConvNextV2Model",
    "ResNetModel",
    "YolosModel",
    "Wav2Vec2ForCTC",
    "nn_transformer",
    "multihead_attention",
    "gru",
    "unet",
}


def grown(workload):
    """Inputs that are one longer than the examples in each dynamic dimension."""
    for x, axes in zip(workload.args, workload.dynamic_shapes[0], strict=True):
        for axis in axes:
            x = torch.cat([x, x.narrow(axis, -1, 1)], axis)
        yield x


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_architecture_matches_eager(name):
    workload = ARCHITECTURES[name]()
    shapes = workload.dynamic_shapes if name in DYNAMIC else None
    exported = torch.export.export(workload.module, workload.args, dynamic_shapes=shapes)
    inputs = list(grown(workload)) if shapes else workload.args
    # Without gradients, eager's TransformerEncoder zeroes the padding, unlike its export.
    assert_same(atenc.compile(exported)(*inputs), workload.module(*inputs), **MODEL_TOLERANCE)
