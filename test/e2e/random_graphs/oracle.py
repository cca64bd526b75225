"""Runs a graph in eager, and works out how far a right answer can be from eager's.

Data are mostly small whole numbers, on which most ops make no rounding error in any order of
evaluation, so most results must be equal. Once an op may round, its result carries a bound on its
error, and only ops with a known effect on that bound may read it.
"""

import math
import re

import torch

from random_graphs.graph import evaluate, is_given, operands_of


def words(text):
    return frozenset(text.split())


VIEWS = words(
    """view reshape flatten unflatten permute transpose mT squeeze unsqueeze expand select narrow
    diagonal unfold contiguous split chunk unbind movedim"""
)
# Each element of the result is one of an operand, or as accurate as those.
MOVES = VIEWS | words(
    """size clone to copy fill zero cat stack pad flip roll repeat repeat_interleave tril triu where
    gather index_select embedding index_put index_copy index_fill scatter slice_scatter
    masked_fill masked_scatter neg abs relu clamp maximum minimum amax amin sub"""
)
# These at most double the largest error of their operands.
SMOOTH = words("tanh sigmoid sin cos erf gelu silu softmax log_softmax logsumexp")
# Sums of products of the operands, which their magnitudes bound.
SUMS = words("add mul sum mean cumsum matmul linear addmm index_add scatter_add accumulate")
# These may round even if the operands and the result are whole.
ROUNDS = SMOOTH | words("mean exp log1p sqrt rsqrt true_divide var layer_norm rms_norm group_norm")
MANY_TERMS = (SUMS - words("add mul")) | words(
    "softmax log_softmax logsumexp var layer_norm rms_norm group_norm"
)


class IllPosedError(Exception):
    """Eager refuses the graph, or more than one answer is right."""


def storage_of(tensor):
    return tensor.untyped_storage()._cdata


def magnitude(tensor):
    """Of the largest finite element."""
    return tensor.double().abs().nan_to_num(0, 0, 0).max().item() if tensor.numel() else 0


def overlaps_itself(tensor):
    span = 1
    for stride, size in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if size > 1 and stride < span:
            return True
        span += stride * max(size - 1, 0)
    return False


def is_write(expression):
    return bool(re.match(r"\w+\.\w+_\(", expression))


class Oracle:
    def __init__(self, sizes):
        self.values = dict(sizes)
        self._errors = {}
        self._read_only = set()

    @staticmethod
    def run(graph, sizes, run=0):
        oracle = Oracle(sizes)
        for name, tensor in graph.given(sizes, run).items():
            oracle.give(name, tensor)
        for name, expression in graph.lines.items():
            if not is_given(name):
                oracle.compute(name, expression)
        return oracle

    def error_of(self, tensor):
        """A bound on the distance from the true value, of eager's and of any right answer."""
        return self._errors.get(storage_of(tensor), 0)

    def give(self, name, tensor):
        self.values[name] = tensor
        if name[0] == "w" or overlaps_itself(tensor):
            self._read_only.add(storage_of(tensor))
        if not is_whole(tensor):
            self._errors[storage_of(tensor)] = torch.finfo(torch.float64).tiny

    def may_write(self, tensor):
        return storage_of(tensor) not in self._read_only and not overlaps_itself(tensor)

    def compute(self, name, expression):
        operands = {name: self.values[name] for name in operands_of(expression)}
        ops = {op.rstrip("_") for op in re.findall(r"\.([a-zA-Z]\w*)", expression)}
        if "accumulate" in expression:
            ops = {"accumulate"}
        if is_write(expression):
            target, *others = operands.values()
            if not self.may_write(target) or storage_of(target) in map(storage_of, others):
                raise IllPosedError("the order of the writes matters")
        if "index_add" in ops and not next(iter(operands.values())).numel():
            raise IllPosedError("eager would not check the indices")
        try:
            # This comes first, since the op may overwrite an operand.
            reach, error = self._propagate(expression, ops, operands)
            result = evaluate(expression, self.values)
        except (RuntimeError, IndexError, ValueError, TypeError) as refusal:
            raise IllPosedError(refusal) from None
        self.values[name] = result
        if ops <= VIEWS and storage_of(result) in map(storage_of, operands.values()):
            return
        if not result.is_floating_point():
            if error:
                raise IllPosedError("rounding decides an integer")
            return
        reach, eps = max(reach, magnitude(result)), torch.finfo(result.dtype).eps
        if not error and not ops & ROUNDS and reach < 2 / eps and is_whole(result):
            return
        error += rounding_error(ops, operands.values(), result, reach)
        is_finite = all(x.isfinite().all() for x in (result, *operands.values()))
        if not is_finite or reach + error > torch.finfo(result.dtype).max / 2:
            raise IllPosedError("rounding decides what is finite")
        self._errors[storage_of(result)] = max(error, self.error_of(result))

    def _propagate(self, expression, ops, operands):
        """The largest number met on the way to the result, and the error that it inherits."""
        reach = max(map(magnitude, operands.values()), default=0) if not ops <= VIEWS else 0
        error = sum(map(self.error_of, operands.values()))
        if ops <= MOVES:
            return reach, error * (2 if "sub" in ops else 1)
        if ops <= SMOOTH:
            return reach, 2 * error
        if not ops <= SUMS:
            if error:
                raise IllPosedError("rounding may change the result by any amount")
            return reach, 0

        def on_magnitudes(slack):
            bounds = {
                name: x.double().abs() + slack * self.error_of(x)
                if x.is_floating_point()
                else x.clone()
                for name, x in operands.items()
            }
            return evaluate(expression, self.values | bounds).double()

        if not any(x.is_floating_point() for x in operands.values()):
            return reach, 0
        bound = on_magnitudes(0)
        if error:
            error = magnitude(on_magnitudes(1) - bound) + torch.finfo(torch.float64).tiny
        return max(reach, magnitude(bound)), error


def is_whole(tensor):
    return not tensor.is_floating_point() or not tensor.frac().nan_to_num(0).any()


def rounding_error(ops, operands, result, reach):
    """Of one op, which computes in at least f32, except that a scatter adds in its own dtype."""
    info = torch.finfo(result.dtype)
    scatters = ops & words("index_add scatter_add accumulate")
    eps = info.eps if scatters else min(info.eps, torch.finfo(torch.float32).eps)
    terms = 0
    if ops & MANY_TERMS:
        terms = max(max([x.numel() / max(result.numel(), 1), *x.shape]) for x in operands)
    if ops & words("layer_norm rms_norm group_norm"):
        terms = max(math.prod(x.shape[1:] or x.shape) for x in operands)
    # The terms of a softmax are positive, so their errors are relative to the result.
    scale = magnitude(result) if "softmax" in ops else reach
    converts = any(x.dtype != result.dtype for x in operands)
    stored = info.eps * (reach if converts else magnitude(result))
    return stored + eps * (4 * reach + (4 + terms / 2) * scale) + info.tiny
