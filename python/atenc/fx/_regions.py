"""Cuts a graph into regions that atenc compiles, and leaves what lies between them to PyTorch.

That is the nodes that atenc refuses, the collectives of DTensor code, and the views that those read
or that the graph returns. A region's results have memory of their own, but a caller may write
through a returned view, and AOTAutograd rebuilds such a view from its strides and storage offset,
so it must be a real one.
"""

import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch._prims_common import make_contiguous_strides_for
from torch.fx import Graph, GraphModule, Node
from torch.fx._lazy_graph_module import _LazyGraphModule
from torch.fx.node import map_arg
from torch.utils._pytree import tree_map

from atenc._native import UnsupportedError
from atenc.fx._graph import CompiledGraph, check_graph, outputs_of
from atenc.fx._random import RANDOM_KEY, draw_keys
from atenc.fx._serialize import SCALAR_MODULES, SYMBOLIC
from atenc.fx._stages import stage_starts


def in_regions(
    module: GraphModule,
    compile: Callable[[GraphModule], CompiledGraph],
    eager: Collection[Node] = (),
    *,
    in_stages: bool = False,
) -> CompiledGraph:
    """The graph as a function that empties its list of arguments, so that each is freed early."""
    left = {*eager, *filter(_communicates, module.graph.nodes)}
    return _Stitcher(module, compile, left).stitch(in_stages)


def refused_nodes(module: GraphModule, target: str) -> list[Node]:
    """The nodes that atenc refuses, each on its own."""
    sources = _symbol_sources(module)
    verdicts: dict[str, bool] = {}

    def is_refused(node: Node) -> bool:
        if node.target is operator.getitem:
            return is_refused(node.all_input_nodes[0])
        if (key := signature_of(node)) not in verdicts:
            attributes = [x for x in node.all_input_nodes if x.op == "get_attr"]
            verdicts[key] = _refuses(_extract(module, [*attributes, node], [], sources)[0], target)
        return verdicts[key]

    calls = [node for node in module.graph.nodes if node.op == "call_function"]
    return [node for node in calls if node.target is not RANDOM_KEY and is_refused(node)]


def signature_of(node: Node) -> str:
    """Equal for nodes that do the same to operands of the same types."""

    def describe(x: Any) -> Any:
        return f"{x.dtype}{x.shape}{x.stride()}{x.device}" if _is_dense(x) else x

    given = map_arg((node.args, node.kwargs), lambda x: x.meta.get("val", x.target))
    return repr((node.target, tree_map(describe, (given, node.meta.get("val")))))


def _is_dense(value: Any) -> bool:
    return isinstance(value, Tensor) and value.layout == torch.strided and not value.is_nested


def _refuses(module: GraphModule, target: str) -> bool:
    try:
        check_graph(module, target)
    except (UnsupportedError, ValueError) as error:
        # A fault of the program is for the compilation of the whole to report.
        return isinstance(error, UnsupportedError)
    return False


def _communicates(node: Node) -> bool:
    """Whether it is a collective, which needs the process groups that only PyTorch knows."""
    op = node.target
    if op is operator.getitem:
        return _communicates(node.all_input_nodes[0])
    return isinstance(op, OpOverload) and op.namespace in ("_c10d_functional", "_dtensor")


def _is_free(node: Node) -> bool:
    """Whether it computes no element, so that each region that needs it may have its own copy."""
    op = node.target
    if op is operator.getitem:
        return _is_free(node.all_input_nodes[0])
    if isinstance(op, OpOverload):
        # Composite ops such as `reshape` and `to` are declared as views, but may copy.
        is_view = op.is_view and not op._can_decompose()
        return is_view or (op.__name__.startswith("sym_") and bool(op._schema.returns))
    is_arithmetic = getattr(op, "__module__", None) in SCALAR_MODULES
    return node.op == "get_attr" or (is_arithmetic and isinstance(node.meta.get("val"), SYMBOLIC))


def _numbers_in(node: Node) -> list[Any]:
    """The symbolic expressions of a node's type."""
    value: Any = node.meta.get("val")
    parts = [*value.shape, *value.stride()] if _is_dense(value) else [value]
    return [part.node.expr for part in parts if isinstance(part, torch.SymInt)]


def _symbol_sources(module: GraphModule) -> dict[Any, Node]:
    """For each symbol, the first node from whose value it can be read."""
    sources: dict[Any, Node] = {}
    for node in module.graph.nodes:
        for number in _numbers_in(node):
            if number.is_Symbol:
                sources.setdefault(number, node)
    return sources


def _inputs_of(nodes: Sequence[Node], sources: dict[Any, Node]) -> list[Node]:
    """What the nodes read from others, and what gives the symbols in the sizes of that."""
    inside = set(nodes)
    inputs = {x: None for node in nodes for x in node.all_input_nodes if x not in inside}
    numbers = {number for x in inputs for number in _numbers_in(x)}
    hidden = {symbol for number in numbers for symbol in number.free_symbols} - numbers
    return [*inputs | {sources[x]: None for x in sorted(hidden & sources.keys(), key=str)}]


def _extract(
    module: GraphModule, nodes: Sequence[Node], outputs: Sequence[Node], sources: dict[Any, Node]
) -> tuple[GraphModule, list[Node]]:
    """A graph of `nodes`, and the nodes that its arguments stand for."""
    graph, inputs = Graph(), _inputs_of(nodes, sources)
    copies = {node: graph.placeholder(node.name) for node in inputs}
    for node, copy in copies.items():
        copy.meta = node.meta
    for node in nodes:
        copies[node] = graph.node_copy(node, copies.__getitem__)
    graph.output([copies[node] for node in outputs])
    # Its Python code is generated only if it comes to run in eager.
    return _LazyGraphModule(module, graph), inputs


def _with_strides(x: Tensor, strides: tuple[int, ...]) -> Tensor:
    """A result is dense, and its dimensions of size 1 may have other strides than in eager."""
    if x.stride() == strides:
        return x
    steps = zip(x.shape, x.stride(), strides, strict=True)
    if not x.numel() or all(size == 1 or has == wanted for size, has, wanted in steps):
        return x.as_strided_(x.shape, strides)
    return x if 0 in strides else x.new_empty_strided(x.shape, strides).copy_(x)


class _Stitcher:
    """Builds the graph that calls the regions."""

    def __init__(
        self,
        module: GraphModule,
        compile: Callable[[GraphModule], CompiledGraph],
        eager: Collection[Node],
    ) -> None:
        self._module, self._compile, self._eager = module, compile, eager
        self._sources = _symbol_sources(module)
        self._order = {node: position for position, node in enumerate(module.graph.nodes)}
        self._free = {node for node in self._order if node not in eager and _is_free(node)}
        self._graph = Graph()
        self._values: dict[Node, Node] = {}

    def stitch(self, in_stages: bool) -> CompiledGraph:
        graph, source = self._graph, self._module.graph
        arguments = graph.placeholder("arguments")
        self._unpack(arguments, source.find_nodes(op="placeholder"))
        graph.call_method("clear", (arguments,))
        if keys := source.find_nodes(op="call_function", target=RANDOM_KEY):
            self._unpack(graph.call_function(draw_keys, (len(keys),)), keys)

        skipped = {*self._values, *self._free, source.output_node()}
        steps = [node for node in source.nodes if node not in skipped]
        runs = self._runs(steps, stage_starts(source, self._free) if in_stages else ())
        bodies = [run if run[0] in self._eager else self._with_free_inputs(run) for run in runs]
        read = [x for body in bodies for x in _inputs_of(body, self._sources)]
        needed = set(self._closure([*read, *source.output_node().all_input_nodes]))
        for run, body in zip(runs, bodies, strict=True):
            if run[0] in self._eager:
                for node in run:
                    self._value_of(node)
            else:
                self._call_region(body, [node for node in run if node in needed])
        graph.output(list(map_arg(outputs_of(self._module), self._value_of)))
        return GraphModule(self._module, graph).forward

    def _runs(self, steps: list[Node], starts: Collection[Node]) -> list[list[Node]]:
        """Each is all for eager or all for atenc."""
        runs: list[list[Node]] = []
        for node in steps:
            if not runs or node in starts or (node in self._eager) != (runs[-1][0] in self._eager):
                runs.append([])
            runs[-1].append(node)
        return runs

    def _closure(self, nodes: Iterable[Node]) -> list[Node]:
        """The nodes, and what the free ones among them are made from."""
        found, pending = set(), list(nodes)
        while pending:
            if (node := pending.pop()) not in found:
                found.add(node)
                pending += node.all_input_nodes if node in self._free else []
        return list(found)

    def _with_free_inputs(self, run: list[Node]) -> list[Node]:
        read = self._closure(x for node in run for x in node.all_input_nodes)
        return sorted({*run, *self._free.intersection(read)}, key=self._order.__getitem__)

    def _value_of(self, node: Node) -> Node:
        if node not in self._values:
            for part in sorted(self._closure(node.all_input_nodes), key=self._order.__getitem__):
                if part not in self._values:
                    self._values[part] = self._graph.node_copy(part, self._values.__getitem__)
            self._values[node] = self._graph.node_copy(node, self._values.__getitem__)
        return self._values[node]

    def _unpack(self, values: Node, nodes: Sequence[Node]) -> None:
        for position, node in enumerate(nodes):
            self._values[node] = self._graph.call_function(operator.getitem, (values, position))

    def _call_region(self, nodes: list[Node], outputs: list[Node]) -> None:
        region, inputs = _extract(self._module, nodes, outputs, self._sources)
        operands = [self._value_of(node) for node in inputs]
        self._unpack(self._graph.call_function(self._compile(region), (operands,)), outputs)
        for node in outputs:
            value = node.meta.get("val")
            if not isinstance(value, Tensor) or _numbers_in(node):
                continue
            if not value.numel() or value.stride() != make_contiguous_strides_for(value.shape):
                strides = tuple(map(int, value.stride()))
                self._values[node] = self._graph.call_function(
                    _with_strides, (self._values[node], strides)
                )
