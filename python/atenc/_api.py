"""`atenc.compile` and `atenc.load`, which choose between one process and a mesh of ranks."""

from os import PathLike
from typing import TYPE_CHECKING

import torch

from atenc import _native
from atenc.export._program import Program, compile_exported, compile_with_variants

# `torch.distributed.tensor` is slow to import, and not in every build of PyTorch.
if TYPE_CHECKING:
    from torch.distributed.device_mesh import DeviceMesh

    from atenc.distributed._sharding import Placements


def compile(
    model: torch.export.ExportedProgram | str | PathLike[str],
    target: str = "cpu",
    *,
    mesh: "DeviceMesh | None" = None,
    placements: "Placements | None" = None,
) -> Program:
    """Compiles an exported program, or a `.pt2` or `.mlir` file, with its weights as they are.

    With a `mesh`, all of its ranks call this, and get a program that takes and returns DTensors.
    `placements` maps globs over the names of inputs and parameters to how those are held.
    """
    if mesh is not None:
        from atenc.distributed._sharding import compile_sharded

        return compile_sharded(model, target, mesh, {} if placements is None else placements)
    if placements is not None:
        raise ValueError("expects a mesh for the placements")
    if isinstance(model, str | PathLike):
        return Program(_native.compile_file(model, target))
    return compile_exported(model, target, compile_with_variants)


def load(
    path: str | PathLike[str], *, map: bool = False, mesh: "DeviceMesh | None" = None
) -> Program:
    """Loads an `.atenc` file. It holds machine code, so trust it as you would a library.

    The weights are read and checked. With `map` they stay in the file, shared and unchecked, and
    nothing may write to it while the program lives.

    With a `mesh`, each rank loads the file that has its number for `{rank}` in the path.
    """
    if mesh is not None:
        from atenc.distributed._sharding import load_sharded

        return load_sharded(path, mesh, map)
    return Program(_native.load(path, map))
