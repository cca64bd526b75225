"""Replaces the nodes whose ops atenc has no definition of, such as a user's, with decompositions.

A node is replaced only if its decomposition leads to ops that atenc has, so what stays lacking is
reported, or run in eager, under the name that the program used.
"""

import contextlib
import functools
import logging
from collections.abc import Callable, Collection, Iterator
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import detect_fake_mode
from torch._ops import OpOverload
from torch._prims_common import compute_elementwise_output_logical_to_physical_perm, invert_perm
from torch.fx import GraphModule, Node
from torch.fx.experimental.proxy_tensor import disable_proxy_modes_tracing, make_fx
from torch.fx.experimental.symbolic_shapes import ShapeEnv, statically_known_true, sym_eq
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves, tree_map

from atenc import _native
from atenc.fx._graph import outputs_of
from atenc.fx._layouts import with_eager_strides
from atenc.fx._random import KEYED_OPS, RANDOM_KEY
from atenc.fx._regions import refused_nodes, signature_of

aten = torch.ops.aten
log = logging.getLogger(__name__)

Table = dict[Any, Callable[..., Any]]

# Ops that the importer reads itself, since they deal in sizes.
_SIZE_OPS = ("aten.sym_", "aten._assert_tensor_metadata")


def decompose(module: GraphModule, *, may_guard: bool) -> None:
    """Edits a graph whose nodes have `meta["val"]`, and the graphs inside it.

    Without `may_guard`, a decomposition must hold for all sizes, since nothing would check a new
    condition on them.
    """
    for each in module.modules():
        if isinstance(each, GraphModule):
            lacking = [node for node in each.graph.nodes if _is_lacking(node.target)]
            _replace(each, lacking, may_guard)


def decompose_refused(module: GraphModule, target: str) -> set[Node]:
    """Does the same for the forms that atenc refuses of ops that it has. Gives what remains."""
    # The parts of an op may be refused in turn. The bound is for decompositions that form a cycle.
    for _ in range(4):
        refused = refused_nodes(module, target)
        if not _replace(module, refused, may_guard=False):
            return set(refused)
    return set(refused_nodes(module, target))


@functools.cache
def _is_lacking(op: Any) -> bool:
    if not isinstance(op, OpOverload) or op is RANDOM_KEY or op in KEYED_OPS:
        return False
    return not (_native.has_op(str(op)) or str(op).startswith(_SIZE_OPS))


@functools.cache
def _table() -> Table:
    """A decomposition for each op that atenc lacks and that has one."""
    # PyTorch's table leads to its own primitives, each of which it also states in ATen's ops.
    primitives = (getattr(torch._prims, name, None) for name in torch._prims.__all__)
    table: Table = {op: op.impl_aten for op in primitives if op and hasattr(op, "impl_aten")}
    table |= decomposition_table
    return {op: formula for op, formula in table.items() if _is_lacking(op)}


def _without_cycles(table: Table) -> Table:
    active: set[Any] = set()

    def expand(op: Any, *args: Any, **kwargs: Any) -> Any:
        if op in active:
            return NotImplemented
        active.add(op)
        try:
            return table[op](*args, **kwargs)
        finally:
            active.remove(op)

    return {op: functools.partial(expand, op) for op in table}


def _replace(module: GraphModule, nodes: Collection[Node], may_guard: bool) -> bool:
    """Whether any of the nodes was replaced."""
    expansions: dict[str, GraphModule | None] = {}
    for node in nodes:
        if (key := signature_of(node)) not in expansions:
            expansions[key] = _expansion(node, may_guard)
        if expansion := expansions[key]:
            _inline(expansion, node)
    if not any(expansions.values()):
        return False
    module.recompile()
    return True


def _expansion(node: Node, may_guard: bool) -> GraphModule | None:
    """A graph that takes the node's inputs, and gives its value with ops that atenc has."""
    op = node.target
    if not isinstance(op, OpOverload) or "val" not in node.meta:
        return None
    # PyTorch's decompositions of recurrent networks leave out the dropout between their layers.
    given = dict(zip((x.name for x in op._schema.arguments), node.args, strict=False))
    if given.get("dropout") and given.get("train"):
        return None
    table = _table()
    if op not in table and op in decomposition_table:
        table = table | {op: decomposition_table[op]}
    if not (op in table or op._can_decompose() or _functional_form(op)):
        return None
    try:
        expansion = _trace(node, op, _without_cycles(table), may_guard)
    except Exception:
        # Decompositions signal in many ways that they do not apply, such as by reading data.
        log.debug("cannot decompose %s", op, exc_info=True)
        return None
    for step in expansion.graph.nodes:
        if step.target is op or step.op == "get_attr" or _is_lacking(step.target):
            log.debug("cannot decompose %s, which leads to %s", op, step.target)
            return None
    return expansion


def _functional_form(op: OpOverload) -> OpOverload | None:
    name = op.overloadpacket.__name__
    if op.namespace != "aten" or not name.endswith("_") or torch.Tag.inplace_view in op.tags:
        return None
    return getattr(getattr(aten, name[:-1], None), op._overloadname, None)


def _trace(node: Node, op: OpOverload, table: Table, may_guard: bool) -> GraphModule:
    operands = _operands(node)
    traced_args, traced_kwargs = map_arg((node.args, node.kwargs), lambda x: x.meta["val"])
    recorded = with_eager_strides(op, traced_args, traced_kwargs, node.meta["val"])

    def compute(*values: Any) -> Any:
        given = iter(values)
        args, kwargs = map_arg((node.args, node.kwargs), lambda _: next(given))
        if functional := _functional_form(op):
            return values[0].copy_(functional(*args, **kwargs))
        results = op(*args, **kwargs)
        if any(result.alias_info for result in op._schema.returns):
            return results
        if isinstance(results, list | tuple):
            return [_conform(*pair) for pair in zip(results, recorded, strict=True)]
        return _conform(results, recorded)

    examples = [operand.meta["val"] for operand in operands]
    with _tracing([*examples, *tree_leaves(node.meta["val"])], may_guard):
        # Fresh tensors, so that the graph does not depend on which of them are the same.
        fresh = tree_map(_empty_like, examples)
        expansion: GraphModule = make_fx(compute, table)(*fresh)
    expansion.graph.eliminate_dead_code()
    return expansion


@contextlib.contextmanager
def _tracing(examples: list[Any], may_guard: bool) -> Iterator[None]:
    mode = detect_fake_mode(examples)
    assert mode is not None
    sizes = mode.shape_env
    frozen = _refusing_guards(sizes) if sizes and not may_guard else contextlib.nullcontext()
    # The graph already holds the casts of autocast.
    with mode, frozen, enable_python_dispatcher(), torch.no_grad(), torch._C._DisableAutocast():
        yield


@contextlib.contextmanager
def _refusing_guards(sizes: ShapeEnv) -> Iterator[None]:
    if hasattr(sizes, "error_on_new_guards"):
        with sizes.error_on_new_guards():
            yield
        return

    # PyTorch 2.11 lacks that, but calls this method before it adds any guard.
    def refuse(expression: Any, value: Any) -> None:
        raise ValueError(f"needs the guard {expression} == {value}")

    vars(sizes)["_check_frozen"] = refuse
    try:
        yield
    finally:
        del vars(sizes)["_check_frozen"]


def _operands(node: Node) -> list[Node]:
    operands: list[Node] = []
    map_arg((node.args, node.kwargs), operands.append)
    return operands


def _empty_like(x: Any) -> Any:
    if not isinstance(x, Tensor):
        return x
    return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=x.device)


def _conform(result: Any, recorded: Any) -> Any:
    """`result` with memory of its own, in the order in memory that eager gives."""
    if not isinstance(recorded, Tensor):
        return None if recorded is None else result
    if result is None:
        # What a backward op was not asked for.
        return torch.zeros((), dtype=recorded.dtype, device=recorded.device)
    # The recorded sizes are no part of the graph that is being traced.
    with disable_proxy_modes_tracing():
        # The dtypes differ where autocast chose the recorded one.
        if result.dtype != recorded.dtype or sym_eq(result.shape, recorded.shape) is False:
            raise ValueError(f"gives {result}, but PyTorch recorded {recorded}")
        is_in_order = statically_known_true(sym_eq(result.stride(), recorded.stride()))
        order, _ = compute_elementwise_output_logical_to_physical_perm(recorded)
    if not is_in_order:
        dense = result.permute(order).clone(memory_format=torch.contiguous_format)
        result = dense.permute(invert_perm(order))
    return result.clone()


def _inline(expansion: GraphModule, node: Node) -> None:
    graph = node.graph
    copies = dict(zip(expansion.graph.find_nodes(op="placeholder"), _operands(node), strict=True))
    # The source line, the module and the tags that the partitioner reads.
    stale = ("val", "tensor_meta", "unbacked_bindings")
    inherited = {key: value for key, value in node.meta.items() if key not in stale}
    with graph.inserting_before(node):
        for step in expansion.graph.nodes:
            if step.op == "call_function":
                copies[step] = graph.node_copy(step, copies.__getitem__)
                copies[step].meta = inherited | {"val": step.meta.get("val")}

    results = outputs_of(expansion)
    if isinstance(node.meta["val"], list | tuple):
        readers = [(user, results[user.args[1]]) for user in node.users]  # type: ignore[index]
    else:
        readers = [(node, results[0])]
    for old, result in readers:
        new = copies.get(result)
        old.replace_all_uses_with(new)  # type: ignore[arg-type]
        graph.erase_node(old)
        if new and result.op != "placeholder":
            # An exported program's signature names its outputs.
            new.name, new.meta["val"] = old.name, old.meta["val"]
    if not node._erased:
        graph.erase_node(node)
