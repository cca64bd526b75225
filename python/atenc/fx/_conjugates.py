"""Lets a graph read a lazily conjugated input in place, so that PyTorch need not copy it first."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import _to_dlpack
from torch.fx import GraphModule, Node

Run = Callable[[Sequence[Any]], list[Any]]


def conjugated_inputs(module: GraphModule) -> list[int]:
    """The positions of those that are only read. A graph that writes to anything has none."""
    schemas = (getattr(node.target, "_schema", None) for node in module.graph.nodes)
    if any(schema and schema.is_mutable for schema in schemas):
        return []

    def qualifies(node: Node) -> bool:
        x = node.meta.get("val")
        is_returned = any(user.op == "output" for user in node.users)
        return isinstance(x, Tensor) and x.is_conj() and x.is_cpu and not is_returned

    placeholders = module.graph.find_nodes(op="placeholder")
    return [position for position, node in enumerate(placeholders) if qualifies(node)]


def compile_conjugating(
    module: GraphModule, positions: list[int], compile: Callable[[GraphModule], Run]
) -> Run:
    """Compiles a copy of the graph that takes those inputs' memory, and conjugates it itself."""
    graph = copy.deepcopy(module.graph)
    placeholders = list(graph.find_nodes(op="placeholder"))
    for position in positions:
        stored = placeholders[position]
        users = list(stored.users)
        with graph.inserting_after(placeholders[-1]):
            value = graph.call_function(torch.ops.aten.conj_physical.default, (stored,))
        for user in users:
            user.replace_input_with(stored, value)
        stored.meta["val"] = value.meta["val"] = stored.meta["val"].conj()
    run = compile(GraphModule(module, graph))

    def call(args: Sequence[Any]) -> list[Any]:
        given = list(args)
        for position in positions:
            # A backward graph is not guarded, so its input may lack the bit. DLPack drops it.
            x = given[position]
            is_lazy = x.is_conj() and not x.is_neg()
            given[position] = _to_dlpack(x) if is_lazy else x.conj()
        return run(given)

    return call
