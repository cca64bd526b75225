"""Compiles a graph, and compares what it does with the oracle."""

import json
import os
import tempfile
import warnings
import zipfile
from pathlib import Path
from unittest import mock

import torch
from torch._dynamo.source import ConstantSource
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv

from atenc import _native
from atenc._runner import Runner
from atenc._runtime._executable import Executable
from atenc.fx._graph import outputs_of
from atenc.fx._serialize import serialize
from harness import tool
from random_graphs.graph import HPUS, MACHINES, evaluate, is_given, memory_of, strides_of
from random_graphs.oracle import IllPosedError, Oracle


def trace(graph):
    """An FX graph of the symbols, the inputs and the weights, and the sizes that it is good for."""
    shape_env = ShapeEnv(duck_shape=False)
    symbols = {}
    for name, value in graph.sizes[0].items():
        symbol = shape_env.create_symbol(value, ConstantSource(name), DimDynamic.DYNAMIC)
        if graph.bounded:
            shape_env.constrain_symbol_range(symbol, 2, max(x[name] for x in graph.sizes) + 1)
        symbols[name] = shape_env.create_symintnode(symbol, hint=value)
    names = {size.node.expr: name for name, size in symbols.items()}

    def fake(dtype, shape, *_, order=None, gap=None, repeat=None, **__):
        strides, _ = strides_of([1 if i == repeat else x for i, x in enumerate(shape)], order, gap)
        strides = [0 if dim == repeat else stride for dim, stride in enumerate(strides)]
        return torch.empty_strided(shape, strides, dtype=dtype)

    def call(*arguments):
        return graph.call(zip(values, arguments, strict=True))

    values = dict(symbols)
    if symbols:
        with FakeTensorMode(shape_env=shape_env):
            for name in filter(is_given, graph.lines):
                values[name] = evaluate(
                    graph.lines[name], {"tensor": fake, "indices": fake} | symbols
                )
    else:
        values = graph.given({})
    mode = "symbolic" if symbols else "real"
    try:
        module = make_fx(call, tracing_mode=mode, pre_dispatch=graph.composite)(*values.values())
    except (RuntimeError, AssertionError) as refusal:
        raise IllPosedError(f"PyTorch cannot trace it: {refusal}") from None

    def holds(sizes):
        at = {symbol: sizes[name] for symbol, name in names.items()}
        # Tracing takes sizes to be at least 2, so a guard such as `n < 3` also fixes `n`.
        kept = all(shape_env.replace(symbol).subs(at) == size for symbol, size in at.items())
        return kept and all(guard.expr.subs(at) for guard in shape_env.guards)

    return module, list(values), [sizes for sizes in graph.sizes if holds(sizes)]


def write_archive(path, module, names, weights):
    """A `.pt2`, since only weights in an archive are constants, which the compiler may pack."""
    placeholders = module.graph.find_nodes(op="placeholder")
    calls = [node for node in module.graph.nodes if node.op == "call_function"]
    model = json.loads(
        serialize({x: x.meta["val"] for x in placeholders}, calls, outputs_of(module))
    )
    specs = model["graph_module"]["signature"]["input_specs"]
    types = model["graph_module"]["graph"]["tensor_values"]
    config = {}
    with zipfile.ZipFile(path, "w") as archive:
        for position, name in enumerate(names):
            if name not in weights:
                continue
            node, weight = placeholders[position], weights[name]
            specs[position] = {"buffer": {"arg": {"name": node.name}, "buffer_name": name}}
            meta = types[node.name] | {"storage_offset": {"as_int": weight.storage_offset()}}
            config[name] = {"path_name": name, "use_pickle": False, "tensor_meta": meta}
            data = memory_of(weight).view(torch.uint8).numpy().tobytes()
            archive.writestr(f"model/data/weights/{name}", data)
        archive.writestr(
            "model/data/weights/model_weights_config.json", json.dumps({"config": config})
        )
        archive.writestr("model/archive_format", "pt2")
        archive.writestr("model/models/model.json", json.dumps(model))


def compile_for(machine, path):
    if machine in MACHINES:
        with mock.patch.dict(os.environ, MACHINES[machine]):
            return Executable(_native.compile_entries({"forward": path}, ("cpu", "highest", ""))[0])
    description, compiled = path.with_suffix(".json"), path.with_suffix(".atenc")
    description.write_text(json.dumps(HPUS[machine]))
    tool("atenc", "compile", path, "--target=hpu-sim", "--machine", description, "-o", compiled)
    return Executable.load(compiled)


def build(graph):
    """A function from the values of `Graph.given` and the symbols to the outputs, and its sizes."""
    module, names, allowed = trace(graph)
    weights = {name: x for name, x in graph.given(graph.sizes[0]).items() if name[0] == "w"}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "model.pt2")
        write_archive(path, module, names, weights)
        executable = compile_for(graph.machine, path)
        program = Runner(executable, executable.entries[0])

    def call(values, threads):
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        try:
            return program([values[name] for name in names if name not in weights])
        finally:
            torch.set_num_threads(before)

    return call, allowed


def assert_within(got, expected, error, what):
    torch.testing.assert_close(
        got, expected, rtol=0, atol=2 * error, equal_nan=True, msg=lambda text: f"{what}: {text}"
    )


def compare(graph):
    """Raises if atenc is at fault. Gives the number of runs, of tensors compared, and of those
    that had to be equal."""
    oracles = [Oracle.run(graph, sizes, run) for run, sizes in enumerate(graph.sizes)]
    call, allowed = build(graph)
    errors = []
    for run, (sizes, oracle) in enumerate(zip(graph.sizes, oracles, strict=True)):
        if sizes not in allowed:
            continue
        given = graph.given(sizes, run)
        outputs = call(given | sizes, threads=3 - run % 3)
        for name, got in zip(graph.outputs, outputs, strict=True):
            errors.append(oracle.error_of(oracle.values[name]))
            assert_within(got, oracle.values[name], errors[-1], f"output {name} at {sizes}")
        # With the memory around an input, which nothing may write to.
        for name, got in given.items():
            expected = oracle.values[name]
            error = oracle.error_of(expected)
            assert_within(memory_of(got), memory_of(expected), error, f"input {name} at {sizes}")
    # Eager checks the indices into an empty tensor in some ops and not in others.
    has_empty = any(oracles[0].values[name].numel() == 0 for name in graph.lines)
    if not has_empty and any(text.startswith("indices") for text in graph.lines.values()):
        assert_refuses_bad_indices(graph, call)
    return {"runs": len(allowed), "outputs": len(errors), "exact outputs": errors.count(0)}


def assert_refuses_bad_indices(graph, call):
    sizes = graph.sizes[0]
    for run in range(2):
        try:
            graph.call(graph.given(sizes, run, spoil=True) | sizes)
            continue
        except (IndexError, RuntimeError) as error:
            refusal = error
        try:
            call(graph.given(sizes, run, spoil=True) | sizes, threads=2)
        except (RuntimeError, ValueError):
            continue
        raise AssertionError(f"accepts an index that eager refuses: {refusal}")
