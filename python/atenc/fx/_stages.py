"""Cuts a backward graph into stages, so that what the forward pass saved is freed on the way.

A compiled region holds its inputs until it ends. As one region, a backward pass would hold every
activation beside every gradient.
"""

import itertools
from collections.abc import Collection

from torch import SymInt, Tensor
from torch.fx import Graph, Node

# Each stage costs a compilation and a call, so it must free enough to matter.
MAX_STAGES = 8
MIN_FREED_BYTES = 8 << 20
# The weight of an op's several results, which cannot be handed on as one.
INSEPARABLE = 1 << 62


def stage_starts(graph: Graph, views: Collection[Node]) -> set[Node]:
    """The nodes before which to cut: evenly by the bytes freed, where few are handed on."""
    nodes = list(graph.nodes)
    last_use = _last_uses(nodes, views)
    freed, handed_on = [0] * len(nodes), [0] * len(nodes)
    for position, node in enumerate(nodes):
        if node in views or last_use[node] == len(nodes) - 1:
            continue
        if node.op != "placeholder":
            handed_on[position + 1] += _bytes_of(node)
            handed_on[last_use[node] + 1] -= _bytes_of(node)
        # AOTAutograd's name for the weights and inputs, which their owner keeps.
        elif not node.name.startswith("primals"):
            freed[last_use[node] + 1] += _bytes_of(node)
    freed, handed_on = (list(itertools.accumulate(steps)) for steps in (freed, handed_on))

    stages = min(MAX_STAGES, freed[-1] // MIN_FREED_BYTES)
    calls = [i for i, x in enumerate(nodes) if x.op == "call_function" and x not in views]
    places = [i for i in calls if handed_on[i] < INSEPARABLE]
    starts = set()
    for stage in range(1, stages):
        if window := [i for i in places if abs(freed[i] * stages / freed[-1] - stage) < 0.5]:
            starts.add(nodes[min(window, key=lambda i: (handed_on[i], -i))])
    return starts


def _last_uses(nodes: list[Node], views: Collection[Node]) -> dict[Node, int]:
    """The position of the last node that reads each one's memory."""
    positions = {node: position for position, node in enumerate(nodes)}
    last: dict[Node, int] = {}
    for node in reversed(nodes):
        uses = [last[user] if user in views else positions[user] for user in node.users]
        last[node] = max(uses, default=positions[node])
    return last


def _bytes_of(node: Node) -> int:
    value = node.meta.get("val")
    if not isinstance(value, Tensor):
        return INSEPARABLE if isinstance(value, list | tuple) else 0
    count: int | SymInt = value.numel()
    # A size that depends on data has no hint.
    return int(count.node.hint or 0 if isinstance(count, SymInt) else count) * value.element_size()
