"""Compiles one FX graph of ATen ops."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import GraphModule, Node

from atenc import _native
from atenc._runner import Runner
from atenc._serialize import SYMBOLIC, serialize

CompiledGraph = Callable[[Sequence[Any]], list[Any]]


def compile_graph(module: GraphModule, target: str = "cpu") -> CompiledGraph:
    """Compiles a graph from AOTAutograd or `make_fx`, whose nodes have `meta["val"]`.

    The result takes one value for each placeholder, and gives a flat list of the graph's outputs.
    An output that is an input is that very tensor; any other has memory of its own.
    """
    graph = module.graph
    placeholders = graph.find_nodes(op="placeholder")
    examples = {
        node: node.meta["val"]
        for node in placeholders
        if isinstance(node.meta.get("val"), (Tensor, *SYMBOLIC))
    }
    attributes = {
        node: value
        for node in graph.find_nodes(op="get_attr")
        if isinstance(value := operator.attrgetter(node.target)(module), Tensor)
    }
    calls = [node for node in graph.nodes if node.op.startswith("call_")]
    returned = outputs_of(module)
    given = {*placeholders, *attributes}
    computed = list(dict.fromkeys(x for x in returned if isinstance(x, Node) and x not in given))

    with unset_fake_temporarily():
        text = serialize(examples | attributes, calls, computed)
    # A graph that only hands back its inputs needs no code.
    run: CompiledGraph = Runner(_native.compile_graph(text, target)) if calls else lambda _: []

    # Inputs and outputs are picked from one list: arguments, constants, and then results.
    literals = [x for x in returned if not isinstance(x, Node)]
    constants = [*attributes.values(), *literals]
    place = {node: index for index, node in enumerate([*placeholders, *attributes])}
    first_result = len(placeholders) + len(constants)
    literal_places = iter(range(len(place), first_result))
    place |= {node: first_result + index for index, node in enumerate(computed)}
    input_places = [place[node] for node in examples | attributes]
    output_places = [place[x] if isinstance(x, Node) else next(literal_places) for x in returned]
    count = len(placeholders)

    def call(args: Sequence[Any]) -> list[Any]:
        if len(args) != count:
            raise TypeError(f"expects {count} arguments, but got {len(args)}")
        values = [*args, *constants]
        values += run([values[index] for index in input_places])
        return [values[index] for index in output_places]

    return call


def outputs_of(module: GraphModule) -> list[Any]:
    """The nodes and literals that a graph returns, as a flat list."""

    def flatten(value: Any) -> list[Any]:
        if isinstance(value, list | tuple):
            return [leaf for item in value for leaf in flatten(item)]
        return [value]

    return flatten(module.graph.output_node().args[0])
