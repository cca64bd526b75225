"""Recurrent networks in a graph that Dynamo captured, which it does with `allow_rnn`.

AOTAutograd would expand each before atenc sees it, and lose the dropout between its layers.
"""

from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule

_NAMES = ("lstm", "gru", "rnn_tanh", "rnn_relu")
# Each way to spell an op, and its name.
_NETWORKS = {
    op: name
    for name in _NAMES
    for packet in [getattr(torch.ops.aten, name)]
    for op in (getattr(torch, name), packet, packet.input, packet.data)
}


def separate_layers(module: GraphModule) -> None:
    """Edits the graph and those inside it, so that each layer of a network is a call of its own."""
    for each in module.modules():
        if isinstance(each, GraphModule):
            nodes = [x for x in each.graph.nodes if x.op == "call_function"]
            for node in (networks := [x for x in nodes if x.target in _NETWORKS]):
                node.target, node.args = _by_layer, (_NETWORKS[node.target], *node.args)
            if networks:
                each.recompile()


def _by_layer(name: str, *args: Any, **kwargs: Any) -> tuple[Tensor, ...]:
    packet = getattr(torch.ops.aten, name)
    # A packed sequence has one more tensor, so that its weights come fourth.
    is_packed = "batch_sizes" in kwargs or (len(args) > 3 and not isinstance(args[3], bool))
    op = packet.data if is_packed else packet.input
    given = dict(zip((x.name for x in op._schema.arguments), args, strict=False)) | kwargs
    x = given.pop("data" if is_packed else "input")
    layers, params, hx = given["num_layers"], given["params"], given["hx"]
    states = [part.chunk(layers) for part in (hx if name == "lstm" else [hx])]
    count, last = len(params) // layers, []
    for layer, state in enumerate(zip(*states, strict=True)):
        if layer:
            x = torch.dropout(x, given["dropout"], given["train"])
        given["num_layers"], given["hx"] = 1, state if name == "lstm" else state[0]
        given["params"] = params[layer * count : (layer + 1) * count]
        # PyTorch would otherwise expand an LSTM into a call of oneDNN.
        with torch.backends.mkldnn.flags(False, None, None, None):
            x, *state = op(x, **given)
        last.append(state)
    return x, *map(torch.cat, zip(*last, strict=True))
