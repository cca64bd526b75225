"""Repairs calls in a graph from Dynamo that tracing would give another result than eager's."""

import operator
import re
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import get_computation_dtype
from torch.fx import GraphModule, Node

_ACCUMULATIONS = (torch.sum, torch.nansum, torch.prod, torch.mean, torch.nanmean)


def restore_calls(module: GraphModule) -> None:
    """Edits the graph and those inside it."""
    repairs = (
        _accumulate_in_out,
        _restore_scaled_update,
        _restore_split_update,
        _restore_addcdiv,
        _restore_full,
    )
    for each in module.modules():
        if isinstance(each, GraphModule):
            repaired = [node for node in each.graph.nodes if any(fix(node) for fix in repairs)]
            if repaired:
                each.recompile()


def _tensor_of(argument: Any) -> Tensor | None:
    value = argument.meta.get("example_value") if isinstance(argument, Node) else None
    return value if isinstance(value, Tensor) else None


def _is_part(argument: Any, target: Any, of: Node) -> bool:
    """Whether `argument` is a call of `target` for `of` alone, from the same source line."""
    if not isinstance(argument, Node) or argument.target is not target:
        return False
    return len(argument.users) == 1 and argument.stack_trace == of.stack_trace


def _source_of(node: Node) -> str:
    """The text of the innermost line that the node came from, if Python has it."""
    return (node.stack_trace or "").rpartition('File "')[2].partition("\n")[2]


def _become(node: Node, target: Any, args: Any, kwargs: Any, parts: list[Node]) -> bool:
    """Makes `node` one call in place of itself and the `parts` that lead to it, outermost first."""
    node.op = "call_method" if isinstance(target, str) else "call_function"
    node.target, node.args, node.kwargs = target, tuple(args), kwargs
    for part in parts:
        node.graph.erase_node(part)
    return True


def _accumulate_in_out(node: Node) -> bool:
    """Eager reduces in the dtype of `out`. AOTAutograd would reduce first, and then convert."""
    out = _tensor_of(node.kwargs.get("out"))
    if out is None or node.kwargs.get("dtype"):
        return False
    if node.target in _ACCUMULATIONS:
        node.update_kwarg("dtype", out.dtype)
        return True
    if node.target in (torch.var, torch.std, torch.logsumexp) and node.args:
        with node.graph.inserting_before(node):
            node.update_arg(0, node.graph.call_method("to", (node.args[0], out.dtype)))
        return True
    return False


def _restore_scaled_update(node: Node) -> bool:
    """Dynamo makes `self.copy_(fma(term, value, self))` of `add_`, `addcmul_` and `addcdiv_`.

    The `fma` is an op of Inductor's, and a `term` that is a product or quotient overflows in f16.
    """
    fma: Any = node.args[1] if node.target == "copy_" and len(node.args) == 2 else None
    if not isinstance(fma, Node) or str(fma.target) != "prims.fma.default":
        return False
    term: Any
    term, value, self = fma.args
    for step, name in (torch.mul, "addcmul_"), (torch.div, "addcdiv_"):
        if _is_part(term, step, of=node) and len(term.args) == 2 and not term.kwargs:
            if not isinstance(value, Node):
                return _become(node, name, (self, *term.args), {"value": value}, [fma, term])
            # The op itself would be compiled again for each value.
            return _become(fma, _add_scaled, (self, value, step, *term.args), {}, [term])
    return _become(fma, _add_scaled, (self, value, torch.positive, term), {}, [])


def _restore_split_update(node: Node) -> bool:
    """In PyTorch 2.11, `addcmul_` and `addcdiv_` become `self.add_(term * value)` instead."""
    if node.target != "add_" or len(node.args) != 2 or node.kwargs:
        return False
    self: Any
    scaled: Any
    self, scaled = node.args
    forms = ("addcmul_", operator.mul, operator.mul), ("addcdiv_", torch.mul, torch.div)
    for name, scale, step in forms:
        if f"{name}(" not in _source_of(node) or not _is_part(scaled, scale, of=node):
            continue
        term, value = scaled.args[0], scaled.args[-1]
        if not _is_part(term, step, of=node) or [_tensor_of(x) is not None for x in term.args] != [
            True,
            True,
        ]:
            continue
        if not isinstance(value, Node):
            return _become(node, name, (self, *term.args), {"value": value}, [scaled, term])
        _become(scaled, _add_scaled, (self, value, step, *term.args), {}, [term])
        return _become(node, "copy_", (self, scaled), {}, [])
    return False


def _add_scaled(self: Tensor, value: Any, step: Any, *operands: Tensor) -> Any:
    return self + value * step(*(x.to(get_computation_dtype(x.dtype)) for x in operands))


def _restore_addcdiv(node: Node) -> bool:
    """Dynamo splits it into `div`, `mul` and `add`, which only the source tells from the user's."""
    if node.target is not torch.add or len(node.args) != 2 or "addcdiv(" not in _source_of(node):
        return False
    scaled: Any = node.args[1]
    if not _is_part(scaled, torch.mul, of=node) or len(scaled.args) != 2:
        return False
    quotient, value = scaled.args
    if not _is_part(quotient, torch.div, of=node) or isinstance(value, Node):
        return False
    operands = node.args[0], *quotient.args
    return _become(node, torch.addcdiv, operands, {"value": value}, [scaled, quotient])


def _restore_full(node: Node) -> bool:
    """Dynamo makes `empty(...).fill_(value)` of `full` with a tensor for a value.

    That has the default dtype whatever the value's is, and does not check for overflow.
    """
    if node.target != "fill_" or not _is_part(empty := node.args[0], torch.empty, of=node):
        return False
    assert isinstance(empty, Node)
    source = _source_of(node)
    if not re.search(r"\bfull\(", source) or "empty(" in source:
        return False
    return _become(node, _full, (*empty.args, node.args[1]), empty.kwargs, [empty])


def _full(size: Any, value: Tensor, *, dtype: torch.dtype | None = None, **options: Any) -> Tensor:
    if dtype is None and not value.is_floating_point() and not value.is_complex():
        dtype = torch.bool if value.dtype == torch.bool else torch.int64
    result = torch.empty(size, dtype=dtype, **options)
    return result.masked_fill_(result.new_ones((), dtype=torch.bool), value)
