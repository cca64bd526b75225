"""A tensor-parallel Llama on two ranks of one thread, against one rank and against DTensor."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from safetensors.torch import load_file
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate
from torch.distributed.tensor.parallel import (
    ColwiseParallel,
    ParallelStyle,
    RowwiseParallel,
    parallelize_module,
)
from torch.multiprocessing.spawn import spawn

import atenc
import clock
from command_line import PRINT_PEAK_OF_CHILD, TOOLS, run_milliseconds
from workloads import tensor_parallel

RANKS = 2
# Fixed, since the ranks must make the same number.
CALLS_PER_ROUND = 3
MPIRUN = [*tensor_parallel.MPIRUN, "-n", str(RANKS)]
ALONE, SHARDED = "alone.atenc", "{rank}.atenc"


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL)


def assert_close(got: torch.Tensor, expected: torch.Tensor) -> None:
    torch.testing.assert_close(got, expected, rtol=1e-3, atol=1e-3)


def compile_both(size: str, folder: Path) -> int:
    """Writes and checks the programs for one rank and for two. Returns the bytes of the weights."""
    llama = tensor_parallel.llama(size)
    model, outputs = folder / "model.pt2", folder / "outputs.safetensors"
    torch.export.save(torch.export.export(llama.module, llama.args), model)
    rules = [f"{pattern}={dim}" for pattern, dim in tensor_parallel.SHARDS.items()]
    compile: list[str | Path] = [TOOLS / "atenc", "compile", model, "--keep-example-inputs"]
    output_of(*compile, "-o", folder / ALONE)
    output_of(*MPIRUN, *compile, "--shard", *rules, "-o", folder / SHARDED)
    output_of(*MPIRUN, TOOLS / "atenc-run", folder / SHARDED, "--outputs", outputs)
    assert_close(load_file(outputs)["output_0"], llama.module(*llama.args))
    return sum(weight.nbytes for weight in llama.module.parameters())


def time_tool(launcher: Sequence[str], program: Path) -> float:
    report = output_of(*launcher, TOOLS / "atenc-run", program, "--threads=1", "--bench")
    return run_milliseconds(report)


def time_together(call: Callable[[], Any]) -> float:
    times = []
    for _ in range(CALLS_PER_ROUND):
        dist.barrier()
        start = time.perf_counter()
        call()
        dist.barrier()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


@torch.no_grad()
def time_on_gloo(rank: int, size: str, folder: Path) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    clock.keep_freed_memory()
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=RANKS)
    mesh = init_device_mesh("cpu", (RANKS,))
    llama, program = tensor_parallel.llama(size), atenc.load(folder / SHARDED, mesh=mesh)
    # The same split, which also leaves each rank with its share of the logits.
    plan: dict[str, ParallelStyle] = {
        "model.model.embed_tokens": RowwiseParallel(input_layouts=Replicate()),
        "model.lm_head": ColwiseParallel(),
        "model.model.layers.*.*.[qkvgu]*_proj": ColwiseParallel(),
        "model.model.layers.*.*.[od]*_proj": RowwiseParallel(),
    }
    parallelize_module(llama.module, mesh, plan, src_data_rank=None)
    assert_close(program(*llama.args).to_local(), llama.module(*llama.args))
    calls: dict[str, Callable[..., Any]] = {
        "atenc on gloo": program,
        "DTensor in eager on gloo": llama.module,
    }
    times = clock.alternate(
        {name: partial(time_together, partial(call, *llama.args)) for name, call in calls.items()}
    )
    if rank == 0:
        (folder / "times.json").write_text(json.dumps(times))
    dist.destroy_process_group()


def print_memory(folder: Path, weights: int) -> None:
    print(f"of {weights / 2**20:.0f} MiB of weights:")
    for rank in range(RANKS):
        report = output_of(TOOLS / "atenc", "inspect", folder / SHARDED.format(rank=rank))
        held = int(re.findall(r"constants: \d+ in (\d+)", report)[0])
        print(f"  rank {rank} holds {held / 2**20:.0f} MiB, or {held / weights:.1%}")
    measure = partial(output_of, sys.executable, "-S", "-c", PRINT_PEAK_OF_CHILD)
    alone = int(measure(TOOLS / "atenc-run", folder / ALONE))
    # The peak of a process's descendants is that of the largest.
    sharded = int(measure(*MPIRUN, TOOLS / "atenc-run", folder / SHARDED))
    print(
        f"  a rank's resident size peaks at {sharded / 1024:.0f} MiB; alone, {alone / 1024:.0f} MiB"
    )


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=["tiny", "full"], default="full")
    parser.add_argument("--memory-only", action="store_true", help="time nothing")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    os.environ.update(tensor_parallel.LOCAL_RANKS)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_memory(folder, compile_both(args.size, folder))
        if args.memory_only:
            return
        times = clock.alternate(
            {
                "atenc on one rank": partial(time_tool, [], folder / ALONE),
                "atenc on MPI": partial(time_tool, MPIRUN, folder / SHARDED),
            }
        )
        spawn(time_on_gloo, (args.size, folder), nprocs=RANKS)
        times |= json.loads((folder / "times.json").read_text())
    print("milliseconds, and the speedup over atenc on one rank:")
    for contender, taken in times.items():
        print(f"  {contender:26}{taken:10.2f}{times['atenc on one rank'] / taken:8.2f}")


if __name__ == "__main__":
    main()
