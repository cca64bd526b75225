"""Edits exported programs without touching the caller's."""

import copy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.fx import Graph, GraphModule, Node
from torch.nn import Parameter
from torch.utils._python_dispatch import is_traceable_wrapper_subclass
from torch.utils._pytree import tree_map_only


def editable_copy(program: ExportedProgram) -> ExportedProgram:
    """It has graphs and a signature of its own, and shares the weights."""
    edited = copy.copy(program)
    edited._graph_module = _copy_module(program.graph_module)
    edited._graph_signature = copy.deepcopy(program.graph_signature)
    edited._module_call_graph = [
        replace(entry, signature=copy.copy(entry.signature)) for entry in program.module_call_graph
    ]
    return edited


def with_weights(program: ExportedProgram, weights: dict[str, Tensor]) -> ExportedProgram:
    """A copy that holds none of the caller's data. A weight not in `weights` has no data."""

    def blank(tensor: Tensor) -> Tensor:
        return torch.empty(tensor.shape, dtype=tensor.dtype, device="meta")

    def swap(name: str, old: Any) -> Any:
        if not isinstance(old, Tensor):
            return old
        if is_traceable_wrapper_subclass(old):
            attributes, context = old.__tensor_flatten__()
            inner = {x: swap(f"{name}.{x}", getattr(old, x)) for x in attributes}
            return old.__tensor_unflatten__(inner, context, old.size(), old.stride())
        new = weights[name] if name in weights else blank(old)
        return Parameter(new, old.requires_grad) if isinstance(old, Parameter) else new

    edited = editable_copy(program)
    edited._state_dict = {name: swap(name, x) for name, x in program.state_dict.items()}
    edited._constants = {name: swap(name, x) for name, x in program.constants.items()}
    # `module()` checks the program's guards only if it has examples, to name the inputs by.
    edited._example_inputs = tree_map_only(Tensor, blank, program.example_inputs)
    return edited


def _copy_module(module: GraphModule) -> GraphModule:
    graph = Graph()
    copies: dict[Node, Node] = {}
    graph.output(graph.graph_copy(module.graph, copies))
    for node, each in copies.items():
        # The signature refers to nodes by name, and copying renames such as `input`.
        each.name = node.name
    result = GraphModule(module, graph)
    result.meta.update(module.meta)
    for name, child in module.named_children():
        if isinstance(child, GraphModule):
            setattr(result, name, _copy_module(child))
    return result
