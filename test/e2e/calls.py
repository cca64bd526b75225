"""Records the ATen calls that a function makes, and compares atenc's code for them with eager."""

import contextlib
import operator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch._decomp import core_aten_decompositions
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx import Graph, GraphModule
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from atenc.fx._encoding import DTYPES, FLOAT8
from atenc.fx._graph import compile_graph

CORE_DECOMPOSITIONS = dict(core_aten_decompositions())
HALVES = (torch.float16, torch.bfloat16)
CALLS_PER_GRAPH = 16

# Their results' sizes, or the numbers that they return, are symbols in a graph.
DATA_DEPENDENT = {
    *("nonzero", "nonzero_numpy", "argwhere", "where.default", "masked_select", "index"),
    *("repeat_interleave", "item", "_local_scalar_dense"),
    *("_unique2", "unique_consecutive", "unique_dim_consecutive"),
}
UNINITIALIZED = {
    *("empty", "empty_like", "empty_permuted", "empty_strided", "new_empty", "new_empty_strided")
}
# Whether eager gives their second result or leaves it empty depends on the strides of the weight.
BAGS = {"embedding_bag", "_embedding_bag", "_embedding_bag_forward_only"}
# These leave the order of ties open, and atenc's is the stable one.
UNSTABLE_SORTS = {"sort.default", "argsort.default"}


@dataclass
class Call:
    op: torch._ops.OpOverload
    # The arguments and keyword arguments, as they were before the call.
    given: tuple[tuple, dict]
    # Whether it is a step of another call's decomposition.
    is_step: bool
    result: Any = None
    # The tensors among the arguments, after a call that may write to them.
    written: list[Tensor] = field(default_factory=list)

    def is_one_of(self, names):
        return self.op.__name__ in names or self.op.overloadpacket.__name__ in names

    def __str__(self):
        args, kwargs = tree_map_only(Tensor, lambda x: f"{x.dtype}{list(x.shape)}", self.given)
        text = ", ".join([*map(str, args), *(f"{key}={value}" for key, value in kwargs.items())])
        return f"{self.op}({text})".replace("torch.", "")


def tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def copied(tree):
    """Unlike `clone`, this keeps every stride, and the storage around a view."""

    def copy(x):
        storage = x.untyped_storage().clone()
        same = x.new_empty(0).set_(storage, x.storage_offset(), x.shape, x.stride())
        same = same.conj() if x.is_conj() else same
        return torch._neg_view(same) if x.is_neg() else same

    return tree_map_only(Tensor, copy, tree)


def moved(tree, device):
    """Keeps strides, offsets and shared storages. What is on `device` already is not copied."""
    storages = {}

    def move(x):
        storage = x.untyped_storage()
        if storage._cdata not in storages:
            storages[storage._cdata] = storage.to(device=device)
        empty = x.new_empty(0, device=device)
        return empty.set_(storages[storage._cdata], x.storage_offset(), x.shape, x.stride())

    return tree_map_only(Tensor, move, tree)


def is_representable(tree):
    return all(
        leaf.dtype in DTYPES.keys() - FLOAT8 and leaf.layout == torch.strided and leaf.is_cpu
        for leaf in tensors_in(tree)
    )


class _Recorder(TorchDispatchMode):
    def __init__(self, calls, decomposes, is_step=False):
        super().__init__()
        self.calls, self.decomposes, self.is_step = calls, decomposes, is_step

    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if op.namespace != "aten" or not is_representable((args, kwargs)):
            return op(*args, **kwargs)
        call = Call(op, copied((args, kwargs)), self.is_step)
        result = op(*args, **kwargs)
        if is_representable(result):
            call.result = copied(result)
            call.written = copied(tensors_in((args, kwargs))) if op._schema.is_mutable else []
            self.calls.append(call)
            if self.decomposes:
                self._record_steps(call)
        return result

    def _record_steps(self, call):
        op = call.op
        decompose = op.decompose if op._can_decompose() else CORE_DECOMPOSITIONS.get(op)
        if decompose and not op._schema.is_mutable:
            args, kwargs = copied(call.given)
            with _Recorder(self.calls, decomposes=True, is_step=True):
                decompose(*args, **kwargs)


def record(function, decomposes=False):
    """The calls that a default export holds, and optionally their steps down to Core ATen."""
    calls = []
    # Without autograd, composite ops reach the recorder whole.
    with torch.inference_mode(), _Recorder(calls, decomposes):
        function()
    return calls


class _RefusalRecorder(TorchDispatchMode):
    refused = None

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        try:
            return op(*args, **kwargs)
        except RuntimeError:
            count = len(op._schema.returns)
            if is_representable((args, kwargs)):
                self.refused = Call(
                    op, (args, kwargs), False, [None] * count if count > 1 else None
                )
            raise


def record_refusal(function):
    """The call at which eager raises, if there is one. Its results are None."""
    recorder = _RefusalRecorder()
    with contextlib.suppress(Exception), torch.inference_mode(), recorder:
        function()
    return recorder.refused


def _add_call(graph, call, shape_env):
    """Adds a call that has inputs of its own, and gives the nodes of its results."""

    def noted(node, value):
        node.meta["val"] = value
        return node

    given = tree_map_only(Tensor, lambda x: noted(graph.placeholder("x"), x), call.given)
    args, kwargs = given
    if torch.Tag.inplace_view in call.op.tags:
        # A program cannot change the shape of its input. Unlike `clone`, this keeps the layout.
        own = graph.call_function(torch.ops.aten.copy.default, args[:1] * 2)
        args = (noted(own, call.given[0][0]), *args[1:])
    example = call.result
    if call.is_one_of(DATA_DEPENDENT):
        with FakeTensorMode(shape_env=shape_env, static_shapes=True) as mode:
            fake_args, fake_kwargs = tree_map_only(Tensor, mode.from_tensor, call.given)
            example = call.op(*fake_args, **fake_kwargs)
    node = noted(graph.call_function(call.op, args, kwargs), example)
    if not isinstance(example, list | tuple):
        return [] if example is None else [node]
    present = [index for index, item in enumerate(example) if item is not None]
    return [graph.call_function(operator.getitem, (node, index)) for index in present]


def run_compiled(calls):
    """For each call, its results and then the arguments that it may have written to."""
    graph, shape_env = Graph(), ShapeEnv()
    nodes = [_add_call(graph, call, shape_env) for call in calls]
    graph.output(nodes)
    inputs = [copied(tensors_in(call.given)) for call in calls]
    # Only the graph is read, so it is spared the generation of Python code.
    module = GraphModule({}, Graph())
    module._graph = graph
    outputs = iter(compile_graph(module)(tree_leaves(inputs)))
    return [
        [next(outputs) for _ in results] + (tensors if _writes_data(call) else [])
        for call, results, tensors in zip(calls, nodes, inputs, strict=True)
    ]


def _writes_data(call):
    return call.op._schema.is_mutable and torch.Tag.inplace_view not in call.op.tags


def _flat(call, result, written):
    results = [leaf for leaf in tree_leaves(result) if leaf is not None]
    return results + (written if _writes_data(call) else [])


def _in_double(call):
    def widen(value):
        if isinstance(value, Tensor) and value.is_floating_point():
            return value.double()
        return torch.float64 if isinstance(value, torch.dtype) and value in HALVES else value

    args, kwargs = tree_map(widen, copied(call.given))
    return _flat(call, call.op(*args, **kwargs), tensors_in((args, kwargs)))


def _sorted_stably(call):
    args, kwargs = call.given
    named = dict(zip(("dim", "descending"), args[1:], strict=False))
    return call.op.overloadpacket.stable(args[0], stable=True, **named, **kwargs)


def _assert_matches(call, outputs, tolerance):
    result = _sorted_stably(call) if call.is_one_of(UNSTABLE_SORTS) else call.result
    expected = _flat(call, result, call.written)
    for index, (got, want) in enumerate(zip(outputs, expected, strict=True)):
        if index == 1 and call.is_one_of(BAGS):
            continue
        # Singular vectors are not unique.
        if index != 1 and call.is_one_of({"_linalg_svd"}):
            continue
        if not isinstance(want, Tensor):
            assert type(got) is type(want) and got == want, f"{got!r} is not {want!r}"
            continue
        assert (got.dtype, got.shape) == (want.dtype, want.shape), f"{got.dtype}{list(got.shape)}"
        if want.dtype == torch.complex32:
            got, want = torch.view_as_real(got), torch.view_as_real(want)
        if call.is_one_of(UNINITIALIZED) or torch.equal(got, want):
            continue
        limits = tolerance(want.dtype) if want.is_floating_point() or want.is_complex() else {}
        try:
            torch.testing.assert_close(got, want, equal_nan=True, **limits)
        except AssertionError as error:
            if want.dtype not in HALVES or not _is_as_exact(got, want, _in_double(call)[index]):
                raise AssertionError(f"result {index}: {' '.join(str(error).split())}") from None


def _is_as_exact(got, eager, exact):
    """Eager rounds halves between its steps, so a result may differ by being the better one."""
    differs = (got != eager) & ~(got.isnan() & eager.isnan())
    if not differs.any():
        return True
    ours, theirs = ((x.double() - exact)[differs].abs() for x in (got, eager))
    # Where eager overflows, that one element must not excuse the others.
    is_lost = ~theirs.isfinite()
    rounded = exact.to(got.dtype)[differs]
    if not torch.allclose(got[differs][is_lost], rounded[is_lost], equal_nan=True):
        return False
    return bool(is_lost.all() or ours[~is_lost].max() <= theirs[~is_lost].max())


def check(calls, tolerance):
    """Yields each call with its error, or with None if generated code agrees with eager."""
    for start in range(0, len(calls), CALLS_PER_GRAPH):
        yield from _check_together(calls[start : start + CALLS_PER_GRAPH], tolerance)


def _check_together(calls, tolerance):
    try:
        outputs = run_compiled(calls)
    except Exception as error:
        if len(calls) == 1:
            yield calls[0], error
        else:
            for call in calls:
                yield from _check_together([call], tolerance)
        return
    for call, results in zip(calls, outputs, strict=True):
        try:
            _assert_matches(call, results, tolerance)
        except AssertionError as error:
            yield call, error
        else:
            yield call, None
