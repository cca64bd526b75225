"""The tiny zoo against eager."""

import functools

import pytest
import torch
from torch.utils._pytree import tree_leaves

import atenc
from harness import MODEL_TOLERANCE, assert_native, assert_same, run_on_command_line, strictly
from workloads.applications import APPLICATIONS
from workloads.zoo import ZOO

each_model = pytest.mark.parametrize("name", ZOO)
each_kind = pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])


@functools.cache
@torch.no_grad()
def exported(name, dynamic):
    """A program, inputs with other values and sizes than its examples, and eager's outputs."""
    workload = ZOO[name]("tiny")
    shapes = workload.dynamic_shapes if dynamic else None
    program = torch.export.export(workload.module, workload.args, dynamic_shapes=shapes)
    inputs = workload.other_args(resized=dynamic)
    return program, inputs, workload.module(*inputs)


@each_kind
@each_model
def test_compiled_program_matches_eager(name, dynamic):
    program, inputs, expected = exported(name, dynamic)
    assert_same(atenc.compile(program)(*inputs), expected, **MODEL_TOLERANCE)


@each_kind
@each_model
def test_command_line_matches_eager(name, dynamic, tmp_path):
    program, inputs, expected = exported(name, dynamic)
    outputs, _ = run_on_command_line(program, inputs, tmp_path)
    assert_same(outputs, tree_leaves(expected), **MODEL_TOLERANCE)


@pytest.mark.parametrize("name", APPLICATIONS)
@torch.no_grad()
def test_application_matches_eager(name):
    workload = APPLICATIONS[name]("tiny")
    program = atenc.compile(torch.export.export(workload.module, workload.args))
    assert_same(program(*workload.args), workload.module(*workload.args), **MODEL_TOLERANCE)


@pytest.mark.parametrize("name", ["bert", "llama"])
@torch.no_grad()
def test_backend_matches_eager(name):
    workload = ZOO[name]("tiny")
    call = functools.partial(strictly(workload.module), *workload.args)
    assert_same(call(), workload.module(*workload.args), **MODEL_TOLERANCE)
    assert_native(call)
