"""Finds the first op of an exported program on which atenc and eager differ."""

import copy
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.export.graph_signature import OutputKind, OutputSpec, TensorArgument
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_leaves, tree_map_only, tree_structure

from atenc.export._compile import DEFAULT_ENTRY, compile_program, compile_sources
from atenc.export._exported import editable_copy
from atenc.fx._serialize import source_of

aten = torch.ops.aten

# From the coarsest dtype to the finest. Rounding errors add up from op to op, so these are wide.
TOLERANCES = {
    torch.bfloat16: (5e-2, 5e-2),
    torch.float16: (1e-2, 1e-2),
    torch.float32: (1e-3, 1e-4),
    torch.float64: (1e-7, 1e-9),
}
WRAPPERS = ("wrap_with_set_grad_enabled", "wrap_with_autocast")

# An op, and the node that holds its value.
Probe = tuple[Node, Node]


def verify(
    program: ExportedProgram,
    inputs: Sequence[Any],
    target: str = "cpu",
    *,
    kwargs: Mapping[str, Any] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> None:
    """Compares every tensor that the program computes from `inputs` on `target` with eager's.

    Raises an `AssertionError` that names the first op that differs, its source line and the size of
    the error. The inputs and the program's buffers are left as they are.
    """
    if not isinstance(program, ExportedProgram):
        name = type(program).__name__
        raise TypeError(f"expects the result of torch.export.export, but got a {name}")
    call = (inputs,) if isinstance(inputs, Tensor) else tuple(inputs), dict(kwargs or {})
    probed = editable_copy(program)
    results = _user_outputs(probed)
    probes = _add_probes(probed.graph_module)
    dtypes = {node.meta["val"].dtype for _, node in probes}
    defaults = next((x for dtype, x in TOLERANCES.items() if dtype in dtypes), (0, 0))
    limits = defaults[0] if rtol is None else rtol, defaults[1] if atol is None else atol
    # Values that are returned cannot be fused away, so the second round has the real kernels.
    for chosen, note in (probes, ""), ([(x, x) for x in results], " once it is fused"):
        _return_only(probed, [node for _, node in chosen])
        for (op, _), got, expected in zip(chosen, *_run_both(probed, call, target), strict=True):
            if difference := _difference(got, expected, *limits):
                raise AssertionError(f"{_describe(op)} differs from eager{note}: {difference}")


def _user_outputs(program: ExportedProgram) -> list[Node]:
    outputs = zip(_outputs(program.graph_module), program.graph_signature.output_specs, strict=True)
    return [x for x, spec in outputs if spec.kind == OutputKind.USER_OUTPUT and _is_tensor(x)]


def _outputs(module: GraphModule) -> list[Any]:
    outputs = module.graph.output_node().args[0]
    return list(outputs) if isinstance(outputs, list | tuple) else [outputs]


def _is_tensor(node: Any) -> bool:
    return isinstance(node, Node) and isinstance(node.meta.get("val"), Tensor)


def _add_probes(module: GraphModule) -> list[Probe]:
    """Copies each value as soon as it is made, since a later op may write to it."""
    probes: list[Probe] = []
    for node in [node for node in module.graph.nodes if node.op == "call_function"]:
        name = getattr(node.target, "__name__", "")
        if name in WRAPPERS:
            probes += _probes_inside(module, node)
        elif _is_tensor(node) and name.startswith(("empty", "new_empty")):
            _add_after(node, aten.zero_.default, node.meta["val"])
        elif _is_tensor(node):
            probes.append((node, _add_after(node, aten.clone.default, node.meta["val"])))
    return probes


def _probes_inside(module: GraphModule, wrapper: Node) -> list[Probe]:
    body = getattr(module, str(wrapper.all_input_nodes[0].target))
    inner, outputs = _add_probes(body), _outputs(body)
    values = [node.meta["val"] for _, node in inner]
    body.graph.output_node().args = ((*outputs, *(node for _, node in inner)),)
    body.recompile()
    wrapper.meta["val"] = (*tree_leaves(wrapper.meta.get("val", ())), *values)
    return [
        (op, _add_after(wrapper, operator.getitem, value, position))
        for position, ((op, _), value) in enumerate(zip(inner, values, strict=True), len(outputs))
    ]


def _add_after(node: Node, op: Any, value: Tensor, *arguments: Any) -> Node:
    with node.graph.inserting_after(node):
        added = node.graph.create_node("call_function", op, (node, *arguments), name="probe")
    added.meta = node.meta | {"val": value}
    added.meta.pop("unbacked_bindings", None)
    return added


def _return_only(program: ExportedProgram, nodes: list[Node]) -> None:
    """Replaces the user's outputs. Those that stand for writes come before them, and stay."""
    module, signature = program.graph_module, program.graph_signature
    writes = [spec for spec in signature.output_specs if spec.kind != OutputKind.USER_OUTPUT]
    module.graph.output_node().args = ((*_outputs(module)[: len(writes)], *nodes),)
    module.recompile()
    returned = [OutputSpec(OutputKind.USER_OUTPUT, TensorArgument(x.name), None) for x in nodes]
    signature.output_specs = [*writes, *returned]
    call = program.module_call_graph[0].signature
    assert call is not None
    call.out_spec = tree_structure([0] * len(nodes))


@torch.no_grad()
def _run_both(program: ExportedProgram, call: Any, target: str) -> tuple[list[Any], list[Any]]:
    def copied(tree: Any) -> Any:
        # A deep copy keeps the strides, and which tensors share memory.
        return copy.deepcopy(tree_map_only(Tensor, Tensor.detach, tree))

    args, kwargs = copied(call)
    got = compile_sources({DEFAULT_ENTRY: program}, target, compile_program)(*args, **kwargs)
    expected = program.graph_module(*copied(program._graph_module_flat_inputs(*call)))
    return got, list(expected[len(expected) - len(got) :])


def _describe(node: Node) -> str:
    op = node.all_input_nodes[0] if node.target is operator.getitem else node
    return f"{op.target} ('{node.name}'){source_of(op)}"


def _difference(got: Tensor, expected: Tensor, rtol: float, atol: float) -> str:
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        ours, theirs = (f"{x.dtype}{list(x.shape)}" for x in (got, expected))
        return f"it is {ours}, but eager has {theirs}"
    got, expected = got.cpu(), expected.cpu()
    differs = got != expected
    if expected.is_floating_point():
        differs = ~got.double().isclose(expected.double(), rtol, atol, equal_nan=True)
    if not differs.any():
        return ""
    errors = (got.double() - expected.double()).abs().nan_to_num(torch.inf, torch.inf)
    index = tuple(map(int, torch.unravel_index(errors.where(differs, -1).argmax(), got.shape)))
    return (
        f"{int(differs.sum())} of {got.numel()} elements, by up to {errors[index]:.3g}: "
        f"at {list(index)} it is {got[index].item()}, but eager has {expected[index].item()}"
    )
