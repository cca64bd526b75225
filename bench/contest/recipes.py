"""How each contender's users export a model and quantise it to int8."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.export import ExportedProgram

from workloads.zoo import Workload

CALIBRATION_SAMPLES = 4


def export_to_onnx(program: ExportedProgram, path: Path) -> None:
    """Without the exporter's guards for wholly masked rows, which hide attention from fusions."""
    import onnx

    torch.onnx.export(program, f=path, verbose=False)
    model = onnx.load(path, load_external_data=False)
    nodes = list(model.graph.node)
    is_nan = {node.output[0] for node in nodes if node.op_type == "IsNaN"}
    unguarded = {
        x.output[0]: x.input[2] for x in nodes if x.op_type == "Where" and x.input[0] in is_nan
    }
    for node in nodes:
        node.input[:] = [unguarded.get(name, name) for name in node.input]
        if node.output[0] in is_nan or node.output[0] in unguarded:
            model.graph.node.remove(node)
    onnx.save(model, path)


def quantize_for_onnxruntime(path: Path) -> None:
    """Dynamic, with a scale for each channel of the weights."""
    import onnx
    from onnxruntime import quantization

    model = onnx.load(path)
    # The quantiser transposes weights, and would leave these stale.
    del model.graph.value_info[:]
    quantization.quantize_dynamic(
        model,
        path,
        op_types_to_quantize=["MatMul"],
        weight_type=quantization.QuantType.QInt8,
        per_channel=True,
    )


def quantize_for_openvino(model: Any, inputs: list[Any]) -> Any:
    """Static, by NNCF, calibrated on the inputs with each row in other orders."""
    import nncf

    nncf.set_log_level(logging.ERROR)
    random = np.random.default_rng(0)
    samples = [[random.permutation(x, axis=-1) for x in inputs] for _ in range(CALIBRATION_SAMPLES)]
    return nncf.quantize(
        model,
        nncf.Dataset(samples),
        subset_size=len(samples),
        model_type=nncf.ModelType.TRANSFORMER,
        advanced_parameters=nncf.AdvancedQuantizationParameters(disable_bias_correction=True),
    )


def quantize_with_torchao(workload: Workload) -> ExportedProgram:
    """Dynamic, with a scale for each token and for each channel of the weights."""
    from torchao import quantization as ao

    ao.quantize_(workload.module, ao.Int8DynamicActivationInt8WeightConfig())
    return torch.export.export(workload.module, workload.args)
