"""Sharded programs, through MPI and through torch.distributed. All ranks are on this machine."""

import json
import os
import re
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file

from harness import (
    BIN,
    LLAVA,
    LLAVA_OUTPUTS,
    MODEL_TOLERANCE,
    ROOT,
    assert_same,
    export,
    needs_toolkit,
    tool,
)
from sharded import cases
from workloads import zoo
from workloads.case import Function
from workloads.tensor_parallel import LAYER_SHARDS, LOCAL_RANKS, MPIRUN


def launch(command, status=0):
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | LOCAL_RANKS,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == status or (status is None and done.returncode), done.stderr
    return done


def mpirun(ranks, *args, status=0, name="atenc"):
    return launch([*MPIRUN, "-n", ranks, BIN / name, *args], status)


def saved(program, folder, name="model"):
    torch.export.save(program, folder / f"{name}.pt2")
    return folder / f"{name}.pt2"


def outputs_in(path):
    written = load_file(path)
    count = sum(name.startswith("output_") for name in written)
    return [written.pop(f"output_{index}") for index in range(count)], written


def collectives_in(profile):
    """The kind, the bytes and the calls of each row."""
    rows = re.findall(r"s +(\d+) +(\d+)  (all_\w+|reduce_scatter)", profile)
    return [(kind, int(size), int(calls)) for size, calls, kind in rows]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sharding")


@pytest.fixture(scope="module")
def every_placement(folder):
    batch = cases.every_placement()
    return batch, saved(batch.export(), folder, "every_placement")


@pytest.fixture(scope="module")
def every_rule(folder):
    batch = cases.every_rule()
    return batch, saved(batch.export(), folder, "every_rule")


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize(("fixture", "dims"), [("every_placement", 2), ("every_rule", 3)])
def test_mpi_agrees_with_eager(request, tmp_path, fixture, dims, ranks):
    batch, model = request.getfixturevalue(fixture)
    rules = [f"s{dim}_*={dim}" for dim in range(dims)] + ["p_*=0"] * (dims == 2)
    mpirun(ranks, "run", model, "--shard", *rules, "--outputs", tmp_path / "out")
    batch.assert_matches_eager(*outputs_in(tmp_path / "out"))


def test_torch_distributed(folder, every_placement):
    paths = os.pathsep.join(filter(None, sys.path))
    done = launch(
        ["env", f"PYTHONPATH={paths}", sys.executable, "-m", "sharded.torch_ranks", folder]
    )
    checks = json.loads(done.stdout.splitlines()[-1])
    for ranks in (2, 3):
        for check in checks:
            for rank in range(ranks):
                outcome = folder / f"{check}.{ranks}.{rank}"
                if (check, rank) != (checks[-1], 1):
                    assert outcome.exists(), f"{outcome.name} did not end: {done.stderr}"
                    assert outcome.read_text() == "passed", outcome.read_text()


@pytest.mark.parametrize(
    ("dim", "target"),
    [(0, "cpu"), (1, "cpu"), (1, "hpu-sim"), pytest.param(1, "cuda-emu", marks=needs_toolkit)],
)
def test_a_model_runs_with_everything_sharded(dim, target):
    flags = ["--shard", f"*={dim}", "--target", target, "--expect", LLAVA_OUTPUTS]
    assert mpirun(3, "run", LLAVA, *flags).stdout.count("outputs match") == 1


def test_masked_scatter_sends_one_count_at_any_size(tmp_path):
    def example(rows):
        return torch.randn(rows, 33), torch.rand(rows, 33) < 0.5, torch.randn(2000 * 33)

    rows = {0: torch.export.Dim("rows", max=2000)}
    program = torch.export.export(
        Function(torch.masked_scatter), example(7), dynamic_shapes=((rows, rows, None),)
    )
    compiled = tmp_path / "model.{rank}.atenc"
    mpirun(3, "compile", saved(program, tmp_path), "--shard", "args_[01]=0", "-o", compiled)
    for args in (example(2), example(2000)):
        save_file({f"args_{i}": x for i, x in enumerate(args)}, tmp_path / "in")
        files = ["--inputs", tmp_path / "in", "--outputs", tmp_path / "out"]
        done = mpirun(3, compiled, *files, "--profile", name="atenc-run")
        assert collectives_in(done.stdout) == [("all_gather", 8, 1)]
        assert_same(outputs_in(tmp_path / "out")[0], torch.masked_scatter(*args))
    assert "for rank 0 of 2, but it was compiled for rank 0 of 3" in (
        mpirun(2, "run", compiled, status=1).stderr
    )


def test_a_llama_layer_needs_two_all_reduces(tmp_path):
    workload = zoo.ZOO["llama"]("tiny")
    model = saved(torch.export.export(workload.module, workload.args), tmp_path)
    compiled = tmp_path / "model.{rank}.atenc"
    rules = [f"{pattern}={dim}" for pattern, dim in LAYER_SHARDS.items()]
    mpirun(2, "compile", model, "--shard", *rules, "--keep-example-inputs", "-o", compiled)
    done = mpirun(2, "run", compiled, "--profile", "--outputs", tmp_path / "out")
    rows = collectives_in(done.stdout)
    assert {kind for kind, _, _ in rows} == {"all_reduce"}
    assert sum(calls for _, _, calls in rows) == 2 * zoo.TINY_LAYERS["num_hidden_layers"]
    expected = workload.module(*workload.args).detach()
    assert_same(outputs_in(tmp_path / "out")[0], expected, **MODEL_TOLERANCE)


@pytest.mark.parametrize("version", [1, 2])
def test_stored_sharded_files_run(version, tmp_path):
    """They hold a softmax over the rows, which are split, and are never written again."""
    x = torch.arange(12.0).view(4, 3).sin()
    save_file({"x": x}, tmp_path / "in")
    files = ROOT / f"test/fixtures/version-{version}" / "sharded.{rank}.atenc"
    mpirun(2, files, "--inputs", tmp_path / "in", "--outputs", tmp_path / "out", name="atenc-run")
    assert_same(outputs_in(tmp_path / "out")[0], [x.softmax(0)])


def test_the_example_runs_under_torchrun():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    done = launch([*torchrun, *address, ROOT / "examples/tensor_parallel/llama.py"])
    assert done.stdout.count("which match eager's") == 2


def test_a_rank_holds_only_its_part_of_a_weight(tmp_path):
    # The second weight has no rule, and is sharded because the first is.
    module = torch.nn.Sequential(
        torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 256)
    )
    model = saved(torch.export.export(module, (torch.randn(4, 256),)), tmp_path)
    mpirun(2, "compile", model, "--shard", "0.weight=0", "-o", tmp_path / "{rank}.atenc")
    weights = sum(x.nbytes for x in module.parameters())
    for rank in range(2):
        report = tool("atenc", "inspect", tmp_path / f"{rank}.atenc").stdout
        assert 0.49 < int(re.search(r"constants: \d+ in (\d+)", report)[1]) / weights < 0.56


def test_a_tied_weight_answers_to_each_name(tmp_path):
    module = torch.nn.Sequential(torch.nn.Embedding(6, 4), torch.nn.Linear(4, 6, bias=False))
    module[1].weight = module[0].weight
    model = saved(torch.export.export(module, (torch.tensor([5, 0]),)), tmp_path)
    for name in ("0.weight", "1.weight"):
        done = mpirun(2, "compile", model, "--shard", f"{name}=0", "--emit", "aten", "-o", "-")
        assert re.search(r'weight part", size = \[3, 4\]', done.stdout)


def test_a_short_source_is_reported_on_all_ranks(tmp_path):
    def fn(x, source):
        y = x.masked_scatter(x > 0, source).sum(0)
        return y[y > 0]

    model = saved(export(fn, torch.ones(600, 200), torch.ones(100_000)), tmp_path)
    done = mpirun(3, "run", model, "--shard", "args_0=0", "--outputs", tmp_path / "out", status=1)
    message = r"error: rank 2: \S+.py:\d+: aten.masked_scatter: 'source' has 100000 elements"
    assert len(re.findall(message, done.stderr)) == 3
    assert not (tmp_path / "out").exists()


def test_a_rank_that_dies_ends_the_job(tmp_path):
    def forever(x):
        return torch.while_loop(lambda y: y.sum() > 0, lambda y: (y.abs(),), (x,))[0] + x

    model = saved(export(forever, torch.ones(4)), tmp_path)
    command = [BIN / "atenc", "run", model, "--shard", "*=0", "--outputs", tmp_path / "out"]
    # The kernel kills the second rank after a second of its work.
    mortal = ["sh", "-c", 'ulimit -t 1; exec "$@"', "sh", *command]
    done = launch([*MPIRUN, "-n", 1, *command, ":", "-n", 1, *mortal], status=None)
    assert "signal" in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_file_that_one_rank_lacks_is_reported_on_all(tmp_path):
    command = [BIN / "atenc", "run", "--shard", "*=0", "--"]
    ranks = ["-n", 1, *command, LLAVA, ":", "-n", 1, *command, tmp_path / "missing.pt2"]
    assert launch([*MPIRUN, *ranks], status=1).stderr.count("error: rank 1: cannot read") == 2
