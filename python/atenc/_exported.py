"""Edits exported programs without touching the caller's."""

import copy

from torch.export import ExportedProgram
from torch.fx import Graph, GraphModule, Node


def editable_copy(program: ExportedProgram) -> ExportedProgram:
    """It has graphs and a signature of its own, and shares the weights."""
    edited = copy.copy(program)
    edited._graph_module = _copy_module(program.graph_module)
    edited._graph_signature = copy.deepcopy(program.graph_signature)
    edited._module_call_graph = copy.deepcopy(program.module_call_graph)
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
