"""Runs every check on 2 and 3 gloo ranks, and writes each outcome to FOLDER/CHECK.RANKS.RANK.

The ranks are forks of this process, so that PyTorch is imported once.
"""

import json
import multiprocessing
import os
import signal
import sys
import traceback
from datetime import timedelta
from pathlib import Path

import pytest
import torch
import torch._dynamo
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

import atenc
from harness import assert_same, export
from sharded import cases
from workloads.case import Function

FOLDER = Path(sys.argv[1])


def spread(tensor, mesh, placement):
    return distribute_tensor(tensor.clone(), mesh, [placement], src_data_rank=None)


def check_every_placement(mesh):
    batch = cases.every_placement()
    placements = {pattern: Shard(dim) for pattern, dim in cases.RULES.items() if dim < 2}
    program = atenc.compile(FOLDER / "every_placement.pt2", mesh=mesh, placements=placements)

    def placed(name, tensor):
        placement = placements.get(name.split("_")[0] + "_*")
        return spread(tensor, mesh, placement) if placement and tensor.dim() else tensor

    outputs = program(**{name: placed(name, x) for name, x in batch.inputs.items()})
    batch.assert_matches_eager([x.full_tensor() for x in outputs], {})


def check_partial_inputs(mesh):
    terms = cases.numbers(mesh.size(), 5, 4)
    wholes = {
        "sum": terms.sum(0),
        "avg": terms.mean(0),
        "product": terms.prod(0),
        "max": terms.amax(0),
        "min": terms.amin(0),
    }

    def fn(y, *xs):
        return [(x + 1, x * y) for x in xs]

    placements = {f"args_{i + 1}": Partial(op) for i, op in enumerate(wholes)}
    y = cases.numbers(5, 4)
    program = atenc.compile(
        export(fn, y, *wholes.values()), mesh=mesh, placements=placements | {"args_0": Shard(1)}
    )
    own = terms[mesh.get_local_rank()]
    partials = [DTensor.from_local(own, mesh, [x]) for x in placements.values()]
    outputs = program(spread(y, mesh, Shard(1)), *partials)
    assert_same([x.full_tensor() for pair in outputs for x in pair], fn(y, *wholes.values()))


def check_tensor_parallel_module_and_its_file(mesh):
    model, x = nn.Sequential(nn.Linear(8, 13), nn.GELU(), nn.Linear(13, 8)), torch.randn(3, 8)
    placements = {"0.weight": Shard(0), "2.weight": [Shard(-1)]}
    program = atenc.compile(torch.export.export(model, (x,)), mesh=mesh, placements=placements)
    path = FOLDER / f"mlp{mesh.size()}.{{rank}}.atenc"
    program.save(path)
    for each in (program, atenc.load(path, mesh=mesh)):
        result = each(x)
        assert result.placements == (Replicate(),)
        assert_same(result.to_local(), model(x).detach())
    with pytest.raises(ValueError, match="it was compiled for rank 0 of"):
        atenc.load(str(path).format(rank=0))


def check_dynamic_sizes_and_writes(mesh):
    def fn(x, source):
        return x.mul_(2), x.masked_scatter(x > 0, source)

    source = torch.arange(64.0)
    shapes = (({0: torch.export.Dim("rows", max=16)}, None),)
    exported = torch.export.export(Function(fn), (torch.randn(6, 4), source), dynamic_shapes=shapes)
    # Backwards, so that a rank's place in the mesh is not its number.
    mesh = DeviceMesh("cpu", mesh.mesh.flip(0))
    program = atenc.compile(exported, mesh=mesh, placements={"args_0": Shard(0)})
    for rows in (2, 7, 16):
        x = torch.randn(rows, 4)
        given = spread(x, mesh, Shard(0))
        same, result = program(given, source)
        expected = fn(x, source)[1]
        assert same is given
        assert (result.shape, result.placements) == (x.shape, (Shard(0),))
        assert_same(given.to_local(), spread(x, mesh, Shard(0)).to_local())
        assert_same(result.to_local(), spread(expected, mesh, Shard(0)).to_local())


def check_an_error_on_one_rank_reaches_all(mesh):
    def fn(x, source):
        return x.add_(x.masked_scatter(x > 0, source).sum(0))

    x, source, last = -torch.ones(60_000, 2), torch.ones(2), mesh.size() - 1
    program = atenc.compile(export(fn, x, source), mesh=mesh, placements={"args_0": Shard(0)})
    x[-2:] = 1
    given = spread(x, mesh, Shard(0))
    with pytest.raises(RuntimeError, match=f"rank {last}: .*'source' has 2 elements"):
        program(given, source)
    assert_same(given.full_tensor(), x)

    is_last = mesh.get_local_rank() == last
    with pytest.raises((TypeError, ValueError), match="expects input 'args_0' to be a DTensor"):
        program(x if is_last else given, source)
    with pytest.raises(ValueError, match=f"rank {last}: expects input 'args_1' to be f32"):
        program(given, source.double() if is_last else source)
    with pytest.raises(ValueError, match=r"placed as Shard\(dim=0\), but it is Shard\(dim=1\)"):
        program(spread(x, mesh, Shard(1)), source)
    x[-1] = -1
    assert_same(program(spread(x, mesh, Shard(0)), source).full_tensor(), fn(x, source))


def check_bad_placements(mesh):
    exported = export(torch.neg, torch.ones(4, 4))
    is_first = mesh.get_local_rank() == 0
    for placements, error, message in [
        ({"arg_0": Shard(0)}, ValueError, "no input or parameter matches 'arg_0'; .* args_0"),
        ({"args_0": Shard(2)}, ValueError, "'args_0' has a dimension 2"),
        ({"args_0": 0}, TypeError, "expects one Shard, Replicate or Partial"),
        ({"args_0": 0 if is_first else Shard(0)}, (TypeError, ValueError), "expects one Shard"),
        ({"args_0": Shard(int(is_first))}, ValueError, "same model and placements"),
    ]:
        with pytest.raises(error, match=message):
            atenc.compile(exported, mesh=mesh, placements=placements)


def check_torch_compile(mesh):
    def fn(x):
        y = model(x).redistribute(mesh, [Shard(0)])
        return torch.where(y > 0, y, 0.5).sum(0).full_tensor()

    model = nn.Sequential(nn.Linear(6, 12), nn.ReLU(), nn.Linear(12, 6))
    plan = {"0": ColwiseParallel(), "2": RowwiseParallel(use_local_output=False)}
    parallelize_module(model, mesh, plan)
    compiled = torch.compile(fn, backend="atenc", fullgraph=True, options={"strict": True})
    x = torch.randn(5, 6, requires_grad=True)
    results = [run(x) for run in (compiled, fn)]
    assert_same(*[(y, torch.autograd.grad(y.square().sum(), x)) for y in results])


def check_a_dead_rank_fails_the_others(mesh):
    """The last, since it ends the group."""
    x = torch.ones(4)
    program = atenc.compile(export(torch.sum, x), mesh=mesh, placements={"*": Shard(0)})
    dist.barrier()
    if mesh.get_local_rank() == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    with pytest.raises(OSError, match="lost the other ranks"):
        program(spread(x, mesh, Shard(0)))


CHECKS = {name[6:]: check for name, check in globals().items() if name.startswith("check_")}


def run_rank(rank, ranks):
    store = dist.FileStore(str(FOLDER / f"store{ranks}"), ranks)
    timeout = timedelta(seconds=300)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=ranks, timeout=timeout)
    mesh = init_device_mesh("cpu", (ranks,))
    for name, check in CHECKS.items():
        torch.manual_seed(0)
        try:
            check(mesh)
            outcome = "passed"
        except BaseException:
            outcome = traceback.format_exc()
        (FOLDER / f"{name}.{ranks}.{rank}").write_text(outcome)
        if outcome != "passed":
            # The others may be waiting for this rank, which they stop doing when it exits.
            return


if __name__ == "__main__":
    torch.set_num_threads(1)
    for ranks in (2, 3):
        fork = multiprocessing.get_context("fork").Process
        processes = [fork(target=run_rank, args=(rank, ranks)) for rank in range(ranks)]
        for process in processes:
            process.start()
        for process in processes:
            process.join()
    print(json.dumps(list(CHECKS)))
