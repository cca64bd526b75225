"""What the end-to-end tests share."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.utils._pytree import tree_leaves

import atenc

# The long suites run as scripts, without pytest's `pythonpath`.
sys.path.append(str(Path(__file__).parents[2] / "bench"))
from workloads.case import Function

ROOT = Path(__file__).parents[2]
LLAVA = ROOT / "examples/llava/llava.pt2"
LLAVA_OUTPUTS = ROOT / "examples/llava/expected.safetensors"
# The tools of the build that the package comes from, which is in its folder python/atenc.
BIN = Path(atenc.__file__).parents[2] / "bin"
PTXAS = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda", "bin/ptxas")

needs_toolkit = pytest.mark.skipif(not PTXAS.is_file(), reason="needs the CUDA Toolkit")

MODEL_TOLERANCE = {"rtol": 1e-3, "atol": 1e-4}

# What PyTorch may do around a compiled graph: allocate, take views and read a scalar.
BOOKKEEPING = {
    f"aten::{name}"
    for group in (
        "empty empty_like empty_strided lift_fresh to item _local_scalar_dense",
        "alias detach detach_ as_strided as_strided_ view _unsafe_view t transpose permute expand",
        "slice select narrow squeeze unsqueeze split unbind",
    )
    for name in group.split()
}


def export(fn, *args):
    """A function's program. Its inputs are named args_0, args_1 and so on."""
    return torch.export.export(Function(fn), args)


def from_file(fn, *args, target="cpu", dynamic=None):
    """`fn`, compiled from a .pt2, so that no decomposition of PyTorch's helps.

    `dynamic` lists the dynamic dimensions of each argument.
    """
    sizes = dynamic and (tuple(dict.fromkeys(dims, torch.export.Dim.AUTO) for dims in dynamic),)
    with tempfile.NamedTemporaryFile(suffix=".pt2") as file:
        torch.export.save(torch.export.export(Function(fn), args, dynamic_shapes=sizes), file.name)
        return atenc.compile(file.name, target=target)


def assert_agrees(fn, *args, target="cpu", **tolerance):
    """Compares the results, and the arguments afterwards, with eager's."""
    ours, theirs = ([x.clone() for x in args] for _ in range(2))
    got = from_file(fn, *(x.clone() for x in args), target=target)(*ours)
    assert_same((got, ours), (fn(*theirs), theirs), **tolerance)


def strictly(fn, **flags):
    """`fn` under torch.compile, as one graph, with no falling back to eager."""
    return torch.compile(fn, backend="atenc", fullgraph=True, options={"strict": True}, **flags)


def assert_same(got, expected, **tolerance):
    torch.testing.assert_close(tree_leaves(got), tree_leaves(expected), equal_nan=True, **tolerance)


def assert_same_bits_on_any_threads(program, *args):
    before, results = torch.get_num_threads(), []
    try:
        for threads in 1, 2, 5:
            torch.set_num_threads(threads)
            results.append(program(*args))
    finally:
        torch.set_num_threads(before)
    assert_same(results[1:], [results[0]] * 2, rtol=0, atol=0)


def eager_ops(call):
    """The compute kernels of PyTorch that `call` runs."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        call()
    ran = {event.name for event in profile.events() if event.name.startswith("aten::")}
    return ran - BOOKKEEPING


def assert_native(call):
    assert not eager_ops(call)


def tool(name, *args, status=0, stdin=None):
    """Runs a program of build/bin, and checks its exit status."""
    command = [BIN / name, *args]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=600)
    assert done.returncode == status, done.stderr
    return done


def error_of(*args):
    """The message of an `atenc` that fails by the model's or the data's fault."""
    done = tool("atenc", *args, status=1)
    assert not done.stdout
    assert "internal error" not in done.stderr
    return done.stderr


def save(program, inputs, folder):
    """Writes a program and its inputs, and gives the arguments of `atenc run` that name them."""
    names = program.graph_signature.user_inputs
    dense = [x.clone(memory_format=torch.contiguous_format) for x in inputs]
    torch.export.save(program, folder / "model.pt2")
    save_file(dict(zip(names, dense, strict=True)), folder / "in.safetensors")
    return [folder / "model.pt2", "--inputs", folder / "in.safetensors"]


def run_on_command_line(program, inputs, folder):
    """The outputs, and the inputs as the program leaves them."""
    tool("atenc", "run", *save(program, inputs, folder), "--outputs", folder / "out.safetensors")
    written = load_file(folder / "out.safetensors")
    names = program.graph_signature.user_inputs
    after = [written.pop(name, x) for name, x in zip(names, inputs, strict=True)]
    return [written[f"output_{i}"] for i in range(len(written))], after


@torch.library.custom_op("elsewhere::triple", mutates_args=())
def triple(x: torch.Tensor) -> torch.Tensor:
    """An op that atenc will never have."""
    return 3 * x


triple.register_fake(torch.empty_like)
