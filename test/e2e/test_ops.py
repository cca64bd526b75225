"""Every op against PyTorch's OpInfo samples. `--all-samples` runs each on every dtype."""

import contextlib
import functools
import re

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import atenc
from atenc.fx._graph import compile_graph, outputs_of
from calls import check, run_compiled
from harness import assert_same, export
from op_samples import (
    WRITTEN_BY_HAND,
    aten,
    calls_by_hand,
    read_list,
    refused_calls,
    sampled_calls,
    tolerance_of,
)

pytestmark = pytest.mark.filterwarnings("ignore")

ENTRIES = [*read_list("op_infos.txt"), *WRITTEN_BY_HAND]

# The forms that atenc refuses: a pattern for the ops, and the reason that the error must give.
UNSUPPORTED = [
    # These graphs skip the step that hands out keys. test_random.py has the forms that draw.
    (r".*dropout.*|scaled_dot_product_attention", "a random op that has no key"),
    (r".*(batch|instance)_norm.*", "would write to the running statistics"),
    (r"resize_", "growing a tensor that has elements"),
    (r"as_strided.*", "a view of the storage around the elements of a tensor"),
    (r"tensor_split", "tensor_indices_or_sections"),
    (r"i0_", "what atenc lacks"),
    (r"conv.*", "a convolution of no channels"),
]

# Inputs without elements that eager lets through, and atenc's rules do not.
REFUSED_WHEN_EMPTY = [
    (r"linalg_norm", "expects elements to reduce"),
    (r".*batch_norm.*", "expects 'input' to be at least 2-d"),
]

# Entries whose dtypes depend on their other arguments, or differ from those of their family.
PARTIAL_IN_DTYPES = [
    *("cdist", "clamp", "cumsum", "index_reduce.prod", "pow", "tensordot", "tril_indices"),
    *(f"nn.functional.{name}" for name in ("conv2d", "conv_transpose1d", "max_pool1d", "pdist")),
]

# A decomposition's steps are mostly the same few ops, which need not be compiled each time.
_seen_steps = set()


def is_known_refusal(call, error):
    def is_in(table):
        name = call.op.overloadpacket.__name__
        return any(re.fullmatch(ops, name) and re.search(why, str(error)) for ops, why in table)

    if not isinstance(error, atenc.UnsupportedError):
        return is_in(REFUSED_WHEN_EMPTY) and call.given[0][0].numel() == 0
    # No graph holds a composite op that is a step of another: it has the whole, or the parts.
    is_internal = call.is_step and call.op._can_decompose() and "what atenc lacks" in str(error)
    return is_internal or is_in(UNSUPPORTED)


def without_repeated_steps(calls, everything):
    kept = []
    for call in calls:
        key = str(call) if everything else call.op
        if not call.is_step or key not in _seen_steps:
            kept.append(call)
        if call.is_step:
            _seen_steps.add(key)
    return kept


@functools.cache
def outcomes(entry, everything):
    """The overloads that agree with eager, and a line for each call that does not."""
    torch.manual_seed(0)
    if entry in WRITTEN_BY_HAND:
        calls = calls_by_hand(entry)
    else:
        calls = without_repeated_steps(sampled_calls(entry, everything), everything)

    def tolerance(dtype):
        return {} if entry in WRITTEN_BY_HAND else tolerance_of(entry, dtype)

    passed, failures = [], []
    for call, error in check(calls, tolerance):
        if error is None:
            passed.append(str(call.op))
        elif not is_known_refusal(call, error):
            failures.append(f"{call}: {type(error).__name__}: {error}")
    return passed, failures


@pytest.fixture
def everything(request):
    return request.config.getoption("--all-samples")


@pytest.mark.parametrize("entry", ENTRIES)
def test_op_agrees_with_eager(entry, everything):
    passed, failures = outcomes(entry, everything)
    assert not failures, "\n".join(failures)
    assert passed


def test_dtypes_that_eager_refuses_are_refused(everything):
    entries = read_list("op_infos.txt") if everything else PARTIAL_IN_DTYPES
    calls = [call for entry in entries for call in refused_calls(entry)]
    accepted = []
    for call in calls:
        with contextlib.suppress(ValueError, atenc.UnsupportedError):
            run_compiled([call])
            accepted.append(str(call))
    assert calls and not accepted, "\n".join(accepted)


def run_traced(function, *args):
    """Compares a function of sizes with eager, at other sizes than it was traced with."""
    module = make_fx(function, tracing_mode="symbolic")(*args)
    larger = [torch.randn([size + 2 for size in x.shape]) for x in args]
    assert_same(compile_graph(module)(larger), function(*larger))
    return module


def functions_of_sizes(x, y):
    total = aten.sym_size.int(x, 0) + aten.sym_numel.default(y)
    aten._assert_scalar.default(x.shape[0] >= y.shape[1], "too few rows")
    aten._assert_scalar.default(x.shape[1] <= y.shape[0], "too many columns")
    return x * total, x.shape[0] == y.shape[0] - 1


def ops_of_layouts():
    """Tracing folds these into arithmetic on sizes, so the graph is written out."""
    module = make_fx(lambda x: x[1:].t(), tracing_mode="symbolic")(torch.randn(5, 3))
    graph, (view,) = module.graph, outputs_of(module)
    example = view.meta["val"]
    queries = [
        (aten.sym_stride.int, (view, 1), example.stride(1)),
        (aten.sym_storage_offset.default, (view,), example.storage_offset()),
        (aten.sym_is_contiguous.default, (view,), example.is_contiguous()),
        (aten.sym_numel.default, (view,), example.numel()),
    ]
    graph.erase_node(graph.output_node())
    nodes = [graph.call_function(op, args) for op, args, _ in queries]
    for node, (*_, value) in zip(nodes, queries, strict=True):
        node.meta["val"] = value
    graph.output(nodes)
    x = torch.randn(6, 7)
    view = x[1:].t()
    expected = [view.stride(1), view.storage_offset(), view.is_contiguous(), view.numel()]
    assert compile_graph(module)([x]) == expected
    return module


def region_without_gradients():
    def function(x):
        with torch.no_grad():
            y = x.sin()
        return y + x

    x = torch.randn(4)
    program = export(function, x)
    assert_same(atenc.compile(program)(x), function(x))
    return program


def name_of(target):
    if isinstance(target, torch._ops.OpOverload):
        return str(target)
    return f"{getattr(target, 'namespace', target.__module__)}.{target.__name__}"


def backward_calls():
    """The backward ops of Core ATen, with arguments that eager takes."""
    x, half, v = torch.randn(1, 2, 4, 4), torch.randn(1, 2, 2, 2), torch.ones(4)
    window, indices, every = [[2, 2], [2, 2], [0, 0]], torch.zeros_like(half).long(), [True] * 3
    filters, one, rows = torch.randn(2, 2, 1, 1), [1, 1], torch.ones(1, 2, 4, 1)
    return {
        aten._adaptive_avg_pool2d_backward.default: (half, x),
        aten.avg_pool2d_backward.default: (half, x, *window, False, True, None),
        aten.max_pool2d_with_indices_backward.default: (half, x, *window, one, False, indices),
        aten.convolution_backward.default: (
            *(x, x, filters, [2], one, [0, 0], one, False, [0, 0], 1, every),
        ),
        aten.embedding_dense_backward.default: (x[0, 0], torch.arange(4), 5, -1, False),
        aten.native_group_norm_backward.default: (
            *(x, x, torch.ones(1, 2), torch.ones(1, 2), torch.ones(2), 1, 2, 16, 2, every),
        ),
        aten.native_layer_norm_backward.default: (x, x, [4], rows, rows, v, v, every),
    }


@pytest.mark.parametrize("op", backward_calls(), ids=str)
def test_backward_op_in_an_exported_program(op):
    args = backward_calls()[op]
    args = [x.clone() if isinstance(x, torch.Tensor) else x for x in args]
    assert_same(atenc.compile(export(op, *args))(*args), op(*args))


RANDOM_CALLS = {aten.rand.default: [9], aten.randn.default: [9], aten.randperm.default: 9}


@pytest.mark.parametrize("op", RANDOM_CALLS, ids=str)
def test_random_op_in_an_exported_program(op):
    program = atenc.compile(export(lambda: op(RANDOM_CALLS[op])))
    first, second = program(), program()
    assert first.dtype == op(RANDOM_CALLS[op]).dtype
    assert first.unique().numel() == 9 and not first.equal(second)


def test_each_required_overload_has_a_passing_case(everything):
    covered = {op for entry in ENTRIES for op in outcomes(entry, everything)[0]}
    programs = [
        run_traced(functions_of_sizes, torch.randn(5, 3), torch.randn(6, 4)),
        ops_of_layouts(),
        region_without_gradients(),
    ]
    for program in programs:
        covered |= {name_of(n.target) for n in program.graph.nodes if n.op == "call_function"}
    covered |= set(map(str, backward_calls() | RANDOM_CALLS))
    assert not set(read_list("required_ops.txt")) - covered
