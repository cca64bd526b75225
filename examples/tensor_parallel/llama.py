"""Runs the zoo's Llama split by heads and columns, and compares it with eager.

torchrun --nproc-per-node 2 examples/tensor_parallel/llama.py [--size full]
"""

import argparse
import sys
from pathlib import Path

import torch
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.tensor import Shard

import atenc

sys.path.append(str(Path(__file__).parents[2] / "bench"))
from workloads import tensor_parallel

# The rest follows: each rank attends with its own heads, and a layer sums across ranks twice.
PLACEMENTS = {
    "*.{q,k,v,gate,up}_proj.weight": Shard(0),
    "*.{o,down}_proj.weight": Shard(1),
    "*.embed_tokens.weight": Shard(0),
}


@torch.no_grad()
def run(mesh: DeviceMesh, size: str) -> None:
    llama = tensor_parallel.llama(size)
    exported = torch.export.export(llama.module, llama.args)
    program = atenc.compile(exported, mesh=mesh, placements=PLACEMENTS)

    logits = program(*llama.args)
    torch.testing.assert_close(
        logits.full_tensor(), llama.module(*llama.args), rtol=1e-3, atol=1e-3
    )
    print(
        f"rank {mesh.get_local_rank()} has {list(logits.to_local().shape)} "
        f"of the logits {list(logits.shape)}, which match eager's"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=["tiny", "full"], default="tiny")
    size = parser.parse_args().size
    torch.distributed.init_process_group("gloo")
    run(init_device_mesh("cpu", (torch.distributed.get_world_size(),)), size)
    # A thread of gloo's that still frees a tensor when Python exits aborts the process.
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
