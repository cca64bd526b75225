"""Ahead-of-time compilation of exported programs."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from typing import Any, TypeVar

import torch
from torch.utils._pytree import TreeSpec

from atenc import _native
from atenc._runner import Runner
from atenc.export._exported import editable_copy, with_weights
from atenc.export._signature import Signature
from atenc.export._variants import Variants
from atenc.export._weights import Weights
from atenc.fx._serialize import serialize_exported

T = TypeVar("T")


class Program:
    """A compiled model with its weights, made by `compile` or `load`.

    It is called like the module it came from, from any number of threads. Its results record no
    gradients.
    """

    def __init__(
        self, executable: _native.Executable, trees: tuple[TreeSpec, TreeSpec] | None = None
    ) -> None:
        self._executable = executable
        self._runner = Runner(executable)
        self._signature = Signature.parse(executable.call_signature, trees)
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
        try:
            Signature.parse(self._executable.call_signature)
        except ValueError as error:
            warnings.warn(f"atenc.load will refuse this file: {error}", stacklevel=2)
        self._executable.save(path)

    def _run(self, inputs: Sequence[Any]) -> list[Any]:
        try:
            return self._runner(inputs)
        except _native.UnsupportedError as refusal:
            # It is the layout of the inputs that was refused, before anything was written.
            if self._variants is None:
                raise
            return self._variants(inputs, refusal)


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
    # Export wraps indexing under `torch.vmap` in a call that is opaque until it is retraced.
    if any(str(node.target) == "flat_apply" for node in model.graph.nodes):
        from atenc.fx._tracing import TRACING

        with TRACING:
            model = model.run_decompositions({})
    try:
        return attempt(model, target)
    except _native.UnsupportedError:
        from atenc.fx._tracing import TRACING

        with TRACING:
            model = _decomposed(model, target)
        return attempt(model, target)


def _decomposed(model: torch.export.ExportedProgram, target: str) -> torch.export.ExportedProgram:
    # Not at the top, since PyTorch's tracing takes a second to import.
    from atenc.fx._decompose import decompose, decompose_refused

    model = editable_copy(model)
    # A program is a function of its inputs and its buffers, and so has no source of random keys.
    decompose(model.graph_module, may_guard=False, may_draw=False)
    for module in model.graph_module.modules():
        if isinstance(module, torch.fx.GraphModule):
            decompose_refused(module, target, may_draw=False)
    return model


def trees_of(model: torch.export.ExportedProgram) -> tuple[TreeSpec, TreeSpec]:
    return model.call_spec.in_spec, model.call_spec.out_spec


def compile_with_variants(model: torch.export.ExportedProgram, target: str) -> Program:
    weights = Weights(model)
    executable, copies = _native.compile_exported(serialize_exported(model), weights, target)
    if executable.has_state:
        weights.expect_no_negated_alias()
    program = Program(executable, trees_of(model))
    if program._signature and executable.takes_variants:
        source = with_weights(model, weights.snapshot(copies))
        compile_variant = partial(compile_exported, target=target, attempt=_compile_variant)
        placed = [position for position, _, _ in executable.storage_offsets]
        program._variants = Variants(source, program._signature, compile_variant, placed)
    return program


def _compile_variant(model: torch.export.ExportedProgram, target: str) -> Program:
    weights = Weights(model, is_private=True)
    executable, _ = _native.compile_exported(serialize_exported(model), weights, target)
    return Program(executable, trees_of(model))
