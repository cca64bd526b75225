"""Ahead-of-time compilation of exported programs."""

import mmap
from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar

import torch

from atenc import _native
from atenc._archive import archive_of
from atenc._exported import editable_copy
from atenc._runner import Runner
from atenc._signature import Signature
from atenc._variants import Variants

# `torch.distributed.tensor` is slow to import, and not in every build of PyTorch.
if TYPE_CHECKING:
    from torch.distributed.device_mesh import DeviceMesh

    from atenc._sharding import Placements

T = TypeVar("T")


class Program:
    """A compiled model with its weights, made by `compile` or `load`.

    It is called like the module it came from, from any number of threads. Its results record no
    gradients.
    """

    def __init__(self, executable: _native.Executable) -> None:
        self._executable = executable
        self._runner = Runner(executable)
        self._signature = Signature.parse(executable.call_signature)
        self._variants: Variants | None = None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._signature:
            return self._signature.unflatten(self._run(self._signature.flatten(args, kwargs)))
        if kwargs:
            raise TypeError(f"expects positional arguments only, but got {', '.join(kwargs)}")
        results = self._run(args)
        return results[0] if len(results) == 1 else tuple(results)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes an `.atenc` file, for `load`, the command line or the C++ runtime."""
        self._executable.save(path)

    def _run(self, inputs: Sequence[Any]) -> list[Any]:
        try:
            return self._runner(inputs)
        except _native.UnsupportedError as refusal:
            # It is the layout of the inputs that was refused, before anything was written.
            if self._variants is None:
                raise
            return self._variants(inputs, refusal)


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
        from atenc._sharding import compile_sharded

        return compile_sharded(model, target, mesh, {} if placements is None else placements)
    if placements is not None:
        raise ValueError("expects a mesh for the placements")
    if isinstance(model, str | PathLike):
        return Program(_native.compile_file(model, target))
    program, archive = compile_exported(model, target, _compile_archived)
    # A variant could not share the program's state.
    executable = program._executable
    if program._signature and executable.may_refuse_layouts and not executable.has_state:
        compile_variant = partial(_compile_variant, target=target)
        placed = [position for position, _, _ in executable.storage_offsets]
        program._variants = Variants(archive, program._signature, compile_variant, placed)
    return program


def compile_exported(
    model: torch.export.ExportedProgram,
    target: str,
    attempt: Callable[[torch.export.ExportedProgram, str], T],
) -> T:
    """Attempts the model as it is, and then with PyTorch's decompositions of what atenc lacks."""
    if not isinstance(model, torch.export.ExportedProgram):
        raise TypeError(
            "expects the result of torch.export.export or a path, "
            f"but got a value of type {type(model).__name__}"
        )
    # Export wraps indexing under `torch.vmap` in a call that it cannot save until it is retraced.
    if any(str(node.target) == "flat_apply" for node in model.graph.nodes):
        model = model.run_decompositions({})
    try:
        return attempt(model, target)
    except _native.UnsupportedError:
        return attempt(_decomposed(model, target), target)


def _decomposed(model: torch.export.ExportedProgram, target: str) -> torch.export.ExportedProgram:
    # Not at the top, since PyTorch's tracing takes a second to import.
    from atenc._decompose import decompose, decompose_refused

    model = editable_copy(model)
    # A program is a function of its inputs and its buffers, and so has no source of random keys.
    decompose(model.graph_module, may_guard=False, may_draw=False)
    for module in model.graph_module.modules():
        if isinstance(module, torch.fx.GraphModule):
            decompose_refused(module, target, may_draw=False)
    return model


def _compile_archived(
    model: torch.export.ExportedProgram, target: str
) -> tuple[Program, mmap.mmap]:
    """The program, and the archive that it was compiled from."""
    with archive_of(model) as path, path.open("rb") as file:
        archive = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return Program(_native.compile_file(path, target)), archive


def _compile_variant(model: torch.export.ExportedProgram, target: str) -> Program:
    return compile_exported(model, target, _compile_archived)[0]


def load(path: str | PathLike[str], *, mesh: "DeviceMesh | None" = None) -> Program:
    """Loads an `.atenc` file. It holds machine code, so trust it as you would a library.

    With a `mesh`, each rank loads the file that has its number for `{rank}` in the path.
    """
    if mesh is not None:
        from atenc._sharding import load_sharded

        return load_sharded(path, mesh)
    return Program(_native.load(path))
