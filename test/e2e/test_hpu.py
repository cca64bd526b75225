"""The simulated HPU against eager."""

import re
from collections import Counter

import pytest
import torch
from safetensors.torch import load_file
from torch.utils._pytree import tree_leaves

import atenc
from harness import MODEL_TOLERANCE, assert_same, export, save, tool
from random_graphs.search import search
from test_devices import CASES as DEVICE_CASES
from test_devices import export_for
from test_models import each_model, exported
from test_semantics import INVALID, VALID, assert_matches_eager, assert_refused
from workloads import semantics

pytestmark = pytest.mark.filterwarnings("ignore:atenc. the hpu")


def on_hpu(fn, *args):
    return atenc.compile(export(fn, *args), target="hpu-sim")


def profiled_run(program, inputs, folder):
    """The outputs, by way of a saved file and the runtime alone, and the host's count of ops."""
    model, *flags = save(program, inputs, folder)
    tool("atenc", "compile", model, "--target=hpu-sim", "-o", folder / "model.atenc")
    flags += ["--outputs", folder / "out.safetensors", "--profile"]
    report = tool("atenc-run", folder / "model.atenc", *flags).stdout
    outputs = [x for _, x in sorted(load_file(folder / "out.safetensors").items())]
    return outputs, int(re.search(r"ops run on the host: (\d+)", report)[1])


@each_model
def test_model_runs_wholly_on_the_device(name, tmp_path):
    program, inputs, expected = exported(name, True)
    outputs, ops_on_host = profiled_run(program, inputs, tmp_path)
    assert_same(outputs, tree_leaves(expected), **MODEL_TOLERANCE)
    assert ops_on_host == 0


@pytest.mark.parametrize("name", VALID)
def test_corner_matches_eager(name):
    build = semantics.CASES[name]
    assert_matches_eager(on_hpu(build().fn, *build().args), build)


@pytest.mark.parametrize("name", INVALID)
def test_refuses_what_eager_refuses(name):
    case = semantics.CASES[name]()
    options = {"target": "hpu-sim", "strict": True}
    assert_refused(lambda: torch.compile(case.fn, backend="atenc", options=options)(*case.args))


@pytest.mark.parametrize("name", DEVICE_CASES)
def test_graph_exported_for_the_hpu_matches_eager(name):
    fn, inputs = DEVICE_CASES[name]()
    program, real = export_for("hpu:0", fn, inputs)
    assert_same(atenc.compile(program, target="hpu-sim")(*real), fn(*real))


def test_masked_fill_with_a_cpu_scalar_needs_hoisting(tmp_path):
    program, real = export_for("hpu:0", *DEVICE_CASES["fill_from_input"]())
    flags = ["--target=hpu-sim", "--disable-pass=aten-hoist-cpu-scalars"]
    message = tool("atenc", "run", *save(program, real, tmp_path), *flags, status=1).stderr
    assert "aten.masked_fill: 'value' must be on the same device as 'self'" in message


def whole(*shape, dtype=torch.float32):
    """Small whole numbers, whose sums are exact in any order."""
    return torch.randint(-3, 4, shape).to(dtype)


def every_pattern():
    return torch.arange(-(2**15), 2**15, dtype=torch.int16)


def epilogue_that_reads_its_operands(a, b, *others):
    return a @ b + a + b + sum(others)


# Each takes a path of the compiler that small graphs do not.
EXACT = {
    "scans_across_cores": lambda: (
        lambda x: (x.cumsum(1), *x.cummax(1), *x.int().cummin(1), (x > 0).cumsum(1)),
        [whole(2, 5001)],
    ),
    "masked_scatter_across_cores": lambda: (
        torch.masked_scatter,
        [whole(70, 101), whole(70, 101) > 0, whole(7070)],
    ),
    "reductions_across_cores": lambda: (
        lambda x: (x.sum(), x.amax((0, 2)), x.argmin(), (x > 3).any(), x.byte().amin()),
        [whole(3, 2, 5001)],
    ),
    "tiles_with_a_remainder": lambda: (
        lambda a, b, bias: (a @ b, (a @ b + bias).relu()),
        [whole(1100, 9), whole(9, 1030), whole(1030)],
    ),
    "product_of_rank_eight": lambda: (
        torch.matmul,
        [whole(2, 1, 2, 1, 2, 1, 3, 4), whole(1, 3, 1, 2, 1, 2, 4, 5)],
    ),
    "products_on_the_vector_cores": lambda: (
        lambda a, v: (a @ v, v @ a.T, a.long() @ a.long().T),
        [whole(70, 300), whole(300)],
    ),
    "pointwise_of_rank_eight": lambda: (
        lambda x: x.permute(7, 5, 3, 1, 6, 4, 2, 0).contiguous() + 1,
        [whole(2, 3, 2, 3, 2, 3, 2, 3)],
    ),
    "forty_tensors": lambda: (lambda *xs: sum(xs), [whole(9) for _ in range(40)]),
    "crowded_epilogue": lambda: (
        epilogue_that_reads_its_operands,
        [whole(4, 4) for _ in range(15)],
    ),
    "transposes_by_dma": lambda: (
        lambda x: (x.mT.contiguous(), x.bfloat16().permute(2, 0, 1).contiguous().cumsum(0)),
        [whole(3, 40, 50)],
    ),
    "bits_of_nans": lambda: (
        lambda x: [x.view(t).flip(0).view(torch.int16) for t in (torch.half, torch.bfloat16)],
        [every_pattern()],
    ),
    "sorts": lambda: (
        lambda x: (*x.sort(stable=True), *x[:, :300].sort(descending=True, stable=True)),
        [whole(2, 2100)],
    ),
    "branch_and_f64": lambda: (
        lambda x: torch.cond(x.sum() > 0, lambda: x.double() / 3, lambda: x.double() / 7).float(),
        [whole(9)],
    ),
    "size_from_data": lambda: (lambda x: x[x > 0] * 2, [whole(50, 90)]),
}


@pytest.mark.parametrize("name", EXACT)
def test_equals_eager(name):
    fn, inputs = EXACT[name]()
    assert_same(on_hpu(fn, *inputs)(*inputs), fn(*inputs), rtol=0, atol=0)


def test_long_sum_keeps_its_precision_without_f64():
    x = torch.full((100_000, 30), 0.1)
    x[7, 0] = torch.inf
    assert_same(on_hpu(lambda x: x.sum(0), x)(x), x.double().sum(0).float())


def test_f64_warns_once_and_names_the_ops():
    x = torch.rand(5, dtype=torch.float64)
    with pytest.warns(UserWarning, match=r"no f64.*aten\.exp.*aten\.cumsum") as caught:
        program = on_hpu(lambda x: x.exp().cumsum(0), x)
    assert sum("atenc" in str(warning.message) for warning in caught) == 1
    assert_same(program(x), x.exp().cumsum(0), rtol=1e-14, atol=0)


def test_random_graphs_match_eager_in_tiny_tiles():
    seeds, counts = range(15, 35), Counter()
    reports = list(search(seeds, counts, "small-hpu"))
    assert not reports, "\n".join(reports)
    assert counts["passed"] >= 0.9 * len(seeds)
