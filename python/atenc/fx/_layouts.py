"""Gives the tensors that AOTAutograd traces with the strides that eager gives them.

PyTorch's meta functions lay out the results of some ops, such as `group_norm`, otherwise than its
kernels do. Tracing decides by those strides whether `reshape` and `contiguous` copy, and so what a
later write reaches. The rules are in passes/functionalize/EagerOrder.cpp.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import sympy
import torch
from torch import Tensor
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_map_only

from atenc import _native

# The dtypes that a rule asks for by name.
_DTYPE_NAMES = {torch.bool: "bool", torch.uint8: "u8", torch.float32: "f32", torch.float64: "f64"}


def follow_eager_strides(mode: FakeTensorMode) -> None:
    """Affects this one mode, which Dynamo makes for one graph's forward and backward."""
    dispatch = mode.dispatch

    def corrected(op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return with_eager_strides(op, args, kwargs or {}, dispatch(op, types, args, kwargs or {}))

    mode.dispatch = corrected  # type: ignore[method-assign,assignment]


def lay_out_composites(module: GraphModule) -> None:
    """Edits a graph from Dynamo, for the ops that tracing splits in another way than eager does."""
    for each in module.modules():
        if isinstance(each, GraphModule):
            calls = [node for node in each.graph.nodes if node.op == "call_function"]
            for node in filter(_is_row_major_in_eager, calls):
                with each.graph.inserting_after(node):
                    dense = each.graph.call_method("contiguous")
                node.replace_all_uses_with(dense)
                dense.args, dense.meta = (node,), dict(node.meta)
                each.recompile()


def _is_row_major_in_eager(node: Node) -> bool:
    result = node.meta.get("example_value")
    if not isinstance(result, Tensor) or result.dim() < 2 or not result.is_cpu:
        return False
    name = getattr(node.target, "__name__", "")
    # For a gradient, eager pools as tracing does.
    pools = name == "max_pool1d" and not result.requires_grad
    return pools or name in ("one_hot", "nll_loss", "cross_entropy")


def with_eager_strides(
    op: Any, args: Sequence[Any], kwargs: Mapping[str, Any], results: Any
) -> Any:
    """The fake results of a call, laid out as eager's."""
    if not _may_be_mistraced(op) or kwargs.get("memory_format") not in (
        None,
        torch.preserve_format,
    ):
        return results
    operands, integers = [], {}
    for position, parameter in enumerate(op._schema.arguments):
        value = args[position] if position < len(args) else kwargs.get(parameter.name)
        items = value if isinstance(value, list | tuple) else [value]
        # The schema's type would not do, since that of a dtype or a memory format is `int` too.
        if all(isinstance(x, int | torch.SymInt) for x in items):
            [integers[parameter.name]] = _examples(items)
        for place, x in enumerate(items):
            if isinstance(x, Tensor):
                if not _is_plain(x):
                    return results
                shape, strides = _examples(x.shape, x.stride())
                dtype = _DTYPE_NAMES.get(x.dtype, str(x.dtype))
                operands.append((parameter.name, shape, strides, dtype, place))

    def lay_out(result: Tensor) -> Tensor:
        if result.dim() < 2 or not _is_plain(result):
            return result
        layout = _examples(result.shape, result.stride())
        order = _native.corrected_order(str(op), operands, integers, *layout)
        if order is None:
            return result
        strides, stride = [1] * len(order), 1
        for dim in reversed(order):
            strides[dim], stride = stride, stride * result.shape[dim]
        return result.new_empty_strided(result.shape, strides)

    return tree_map_only(Tensor, lay_out, results)


@functools.cache
def _may_be_mistraced(op: Any) -> bool:
    return (
        isinstance(op, OpOverload)
        and not any(result.alias_info for result in op._schema.returns)
        and _native.may_be_mistraced(str(op))
    )


def _is_plain(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.layout == torch.strided and not tensor.is_nested


def _examples(*groups: Sequence[Any]) -> list[list[int]]:
    """The numbers at this call, without a guard. If one depends on data, all symbols are large."""
    symbolic = [x for group in groups for x in group if isinstance(x, torch.SymInt)]
    has_hints = all(x.node.hint is not None for x in symbolic)

    def example(x: Any) -> int:
        if not isinstance(x, torch.SymInt):
            return int(x)
        if has_hints and isinstance(x.node.hint, int):
            return x.node.hint
        large = dict.fromkeys(x.node.expr.free_symbols, sympy.Integer(64))
        return int(x.node.expr.xreplace(large))

    return [[example(x) for x in group] for group in groups]
