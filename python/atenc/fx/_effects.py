"""Takes ops out of the wrappers with which tracing keeps their effects in order."""

import operator

import torch
from torch.fx import GraphModule, Node

from atenc import _native


def unwrap_checks(module: GraphModule) -> None:
    """Edits a graph, for the ops that atenc has and that give nothing: it runs those in order."""
    graph = module.graph
    wrappers = graph.find_nodes(op="call_function", target=torch.ops.higher_order.with_effects)
    for node in wrappers:
        token, op, *args = node.args
        if not _native.has_op(str(op)) or op._schema.returns:
            continue
        for user in list(node.users):
            if user.target is operator.getitem:
                user.replace_all_uses_with(token if isinstance(token, Node) else None)
                graph.erase_node(user)
        node.target, node.args = op, tuple(args)
        node.meta["val"] = None
    if wrappers:
        module.recompile()
