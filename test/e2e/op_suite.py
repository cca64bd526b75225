"""Runs PyTorch's OpInfo samples through torch.compile, and compares the results with eager's.

    op_suite.py                         every entry, in float32 on the CPU
    op_suite.py --dtype int64 --only cumsum sort
    op_suite.py --target file           through a .pt2 file, as the command line compiles it
    op_suite.py --write-table           also rewrites the target's column of docs/support.md

It prints each entry that does not pass, and exits 1 if one fails otherwise than as unsupported.
"""

import argparse
import collections
import faulthandler
import io
import re
import sys
import warnings
from unittest import mock

import torch
from torch import Tensor
from torch._dynamo.exc import TorchDynamoException
from torch.testing._internal import common_methods_invocations
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map_only, tree_unflatten

import atenc
from calls import copied, moved
from harness import ROOT, assert_same, export, from_file
from op_samples import OP_INFOS, tolerance_of

TABLE = ROOT / "docs/support.md"
TARGETS = ("cpu", "cuda-emu", "hpu-sim", "file")
PASSES, IN_PART, UNSUPPORTED, UNTRACEABLE, FAILS = "yes", "some", "no", "untraceable", "fails"

# Their values are random or uninitialised. test_random.py checks the distributions.
ONLY_TYPES = re.compile(
    r"(new_)?empty.*|resize_.*|rand.*|normal.*|bernoulli|cauchy|exponential|geometric|log_normal"
    r"|multinomial|uniform|.*_lowrank|nn\.functional\.(.*dropout.*|rrelu|fractional_max.*"
    r"|multi_head_attention_forward|scaled_dot_product_attention)"
)
# Eager leaves open which of equal elements these pick.
PICKS_AMONG_TIES = {"topk", "sort", "argsort", "mode", "kthvalue", "median", "nanmedian"}
# Vectors' signs and the order of eigenvalues are open. test_linalg.py checks their properties.
NOT_UNIQUE = {"svd", "linalg.svd", "linalg.eig", "linalg.eigh", "linalg.eigvals"}


def spread(samples, count):
    """The last is among them, since the first are often trivial."""
    return samples[:: -max(1, len(samples) // count)][:count]


def assert_picks_alike(name, sample, got, expected):
    """The indices must name equal elements, and none twice."""
    x = sample.input
    position = {"topk": 1, "kthvalue": 1}.get(name, 0)
    dim = sample.kwargs.get("dim", sample.args[position] if len(sample.args) > position else -1)
    picked = []
    for indices in (tree_leaves(got)[-1], tree_leaves(expected)[-1]):
        indices = indices.unsqueeze(dim) if indices.dim() < x.dim() else indices
        picked.append(x.gather(dim, indices))
        assert not x.dim() or indices.sort(dim).values.diff(dim=dim).all()
    values = [tree_leaves(result)[:-1] for result in (got, expected)]
    assert_same((values[0], picked[0]), (values[1], picked[1]))


def assert_agrees(name, sample, got, expected):
    got, expected = tree_leaves(got), tree_leaves(expected)
    if ONLY_TYPES.fullmatch(name) or name in NOT_UNIQUE:
        assert [(x.dtype, x.shape) for x in got if x is not None] == [
            (x.dtype, x.shape) for x in expected if x is not None
        ]
    elif name in PICKS_AMONG_TIES and (name == "argsort" or len(expected) > 1):
        assert_picks_alike(name, sample, got, expected)
    else:
        for ours, theirs in zip(got, expected, strict=True):
            dtype = getattr(theirs, "dtype", None)
            limits = {"rtol": 1e-4, "atol": 1e-4} if sample_is_f32(sample) else {}
            assert_same(ours, theirs, **(limits or tolerance_of(name, dtype)))


def sample_is_f32(sample):
    return getattr(tree_leaves(sample.input)[0], "dtype", torch.float32) == torch.float32


def unseeded(op, *args, **kwargs):
    """In place of OpInfo's wrapper of a random op, which Dynamo cannot trace."""
    return op(*args, **kwargs)


def on_gpu(given):
    """A sample's tensors, and the device that it may name."""
    return tree_map_only(str, lambda x: "cuda" if x == "cpu" else x, moved(given, "cuda"))


def run_exported(op, sample, compiles):
    leaves, nesting = tree_flatten(copied((sample.input, sample.args, sample.kwargs)))
    tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]

    def call(*given):
        rest = iter(given)
        filled = [next(rest) if isinstance(leaf, Tensor) else leaf for leaf in leaves]
        first, args, kwargs = tree_unflatten(filled, nesting)
        return tree_leaves(op(first, *args, **kwargs))

    if not compiles:
        program = export(call, *copied(tensors))
        torch.export.save(program, io.BytesIO())
        return program.module()(*tensors)
    return from_file(call, *copied(tensors))(*tensors)


@mock.patch.object(common_methods_invocations, "wrapper_set_seed", unseeded)
def run_sample(name, sample, options):
    """The verdict, and the reason for any but `PASSES`."""
    op = OP_INFOS[name].op

    def run(backend, **flags):
        if options["target"] == "file":
            return run_exported(op, sample, compiles=backend == "atenc")
        torch.compiler.reset()
        fn = torch.compile(lambda *a, **k: op(*a, **k), backend=backend, fullgraph=True, **flags)
        given = sample.input, sample.args, sample.kwargs
        if options["target"] == "cuda":
            given = on_gpu(given)
        first, args, kwargs = given
        return tree_map_only(Tensor, Tensor.cpu, fn(first, *args, **kwargs))

    try:
        first, args, kwargs = copied((sample.input, sample.args, sample.kwargs))
        if name == "matrix_exp" and sample_is_f32(sample):
            # Eager's own error in f32 is past the tolerance.
            expected = op(first.double()).float()
        else:
            expected = op(first, *args, **kwargs)
        assert_agrees(name, sample, run("atenc", options=options), expected)
    except atenc.UnsupportedError as error:
        return UNSUPPORTED, error
    except Exception as error:
        try:
            run("aot_eager")
        except (TorchDynamoException, RuntimeError, ValueError, TypeError, AssertionError):
            return UNTRACEABLE, error
        return FAILS, error
    return PASSES, None


def run_entry(name, dtype=torch.float32, samples=3, target="cpu", strict=True):
    chosen = spread(list(OP_INFOS[name].sample_inputs("cpu", dtype)), samples)
    verdicts = dict(run_sample(name, x, {"target": target, "strict": strict}) for x in chosen)
    if FAILS not in verdicts and PASSES in verdicts and UNSUPPORTED in verdicts:
        return IN_PART, verdicts[UNSUPPORTED]
    worst = next((x for x in (FAILS, UNSUPPORTED, PASSES) if x in verdicts), UNTRACEABLE)
    return worst, verdicts.get(worst)


def read_table():
    """For each entry, its verdict on each target."""
    rows = re.findall(r"^\| `(.*)` \| (.*) \|$", TABLE.read_text(), re.MULTILINE)
    return {name: dict(zip(TARGETS, cells.split(" | "), strict=True)) for name, cells in rows}


def write_table(target, verdicts):
    table = read_table()
    for name, verdict in verdicts.items():
        table.setdefault(name, dict.fromkeys(TARGETS, "not run"))[target] = verdict
    counts = [collections.Counter(row[each] for row in table.values()) for each in TARGETS]

    def section(first, rows):
        lines = [(first, *TARGETS), ["---"] * (1 + len(TARGETS)), *rows]
        return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)

    totals = [(x, *(count[x] for count in counts)) for x in sorted(sum(counts, counts[0]))]
    entries = [(f"`{name}`", *row.values()) for name, row in sorted(table.items())]
    introduction = TABLE.read_text().partition("| Verdict |")[0]
    TABLE.write_text(
        f"{introduction}{section('Verdict', totals[::-1])}\n{section('Entry', entries)}"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--dtype", default="float32", type=lambda name: getattr(torch, name))
    parser.add_argument("--samples", default=3, type=int, help="for each entry")
    parser.add_argument("--only", nargs="+", choices=OP_INFOS, metavar="ENTRY", default=OP_INFOS)
    parser.add_argument("--fallback", action="store_true", help="let what is lacking run in eager")
    parser.add_argument("--write-table", action="store_true")
    args = parser.parse_args()

    faulthandler.enable()
    warnings.simplefilter("ignore")
    verdicts = {}
    for name in args.only:
        if args.dtype not in OP_INFOS[name].supported_dtypes("cpu"):
            continue
        verdict, reason = run_entry(name, args.dtype, args.samples, args.target, not args.fallback)
        verdicts[name] = verdict
        if verdict != PASSES:
            print(f"{name}: {verdict}: {' '.join(repr(reason).split())[:300]}", flush=True)
    print(dict(collections.Counter(verdicts.values())))
    if args.write_table:
        write_table(args.target, verdicts)
    return FAILS in verdicts.values()


if __name__ == "__main__":
    sys.exit(main())
