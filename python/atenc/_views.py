"""Leaves to PyTorch the views that a graph ends with.

A compiled graph's outputs have memory of their own. But a caller may write through a returned view,
and AOTAutograd rebuilds such a view from its strides and storage offset, so it must be a real one.
"""

import functools
import operator
from typing import Any

from torch._ops import OpOverload
from torch.fx import Graph, GraphModule, Node
from torch.fx.node import map_arg

from atenc._graph import outputs_of


def split_final_views(module: GraphModule) -> tuple[GraphModule, GraphModule] | None:
    """A body and an ending, or None if no output is a view.

    The body takes the graph's arguments. The ending takes a list of those and a list of the body's
    outputs, and gives the graph's outputs.
    """
    outputs = outputs_of(module)
    if not any(_is_view(output) for output in outputs):
        return None
    ending = Graph()
    arguments, results = ending.placeholder("arguments"), ending.placeholder("results")
    positions = {node: i for i, node in enumerate(module.graph.find_nodes(op="placeholder"))}
    needed: list[Node] = []

    @functools.cache
    def rebuild(node: Node) -> Node:
        if _is_view(node):
            return ending.node_copy(node, rebuild)
        if node in positions:
            return ending.call_function(operator.getitem, (arguments, positions[node]))
        needed.append(node)
        return ending.call_function(operator.getitem, (results, len(needed) - 1))

    ending.output(map_arg(outputs, rebuild))
    return _returning(module, needed), GraphModule({}, ending)


def _returning(module: GraphModule, outputs: list[Node]) -> GraphModule:
    """A copy that returns `outputs`, without the views that nothing then reads."""
    graph = Graph()
    copies: dict[Node, Node] = {}
    graph.graph_copy(module.graph, copies)
    graph.output([copies[node] for node in outputs])
    for node in reversed(graph.nodes):
        if not node.users and _is_view(node):
            graph.erase_node(node)
    return GraphModule(module, graph)


def _is_view(value: Any) -> bool:
    if not isinstance(value, Node):
        return False
    if value.target is operator.getitem:
        return _is_view(value.args[0])
    # Composite ops such as `reshape` and `to` are declared as views, but may copy.
    op = value.target
    return isinstance(op, OpOverload) and op.is_view and not op._can_decompose()
