"""The `torch.compile` backend, which PyTorch finds by entry point."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from torch import Tensor
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.source import TensorProperty, TensorPropertySource
from torch.fx import GraphModule, Node

from atenc._graph import CompiledGraph, compile_graph, gpus_of
from atenc._native import UnsupportedError
from atenc._views import split_final_views


@dataclass(frozen=True)
class Options:
    # Empty for the device that the graph's tensors are on.
    target: str = ""
    strict: bool = False


def backend(
    module: GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: dict[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """Compiles what Dynamo captured. AOTAutograd makes ATen graphs of it, forward and backward."""
    if mode is not None:
        raise ValueError(f"expects no mode, but got {mode!r}")
    compiler = partial(_compile, _parse(options or {}))
    if any(_gives_storage_offset(node) for node in module.graph.nodes):
        _guard_storage_offsets(module)
    lower = aot_autograd(fw_compiler=compiler, keep_inference_input_mutations=True)
    return lower(module, example_inputs)


def _gives_storage_offset(node: Node) -> bool:
    name = getattr(node.target, "__name__", str(node.target))
    others = 4 if name.startswith("as_strided_scatter") else 3
    return name.startswith("as_strided") and (
        len(node.args) > others or "storage_offset" in node.kwargs
    )


def _guard_storage_offsets(module: GraphModule) -> None:
    """Dynamo traces again for other sizes and strides, but not on its own for another offset."""
    for node in module.graph.find_nodes(op="placeholder"):
        source = getattr(node, "_dynamo_source", None)
        if source and isinstance(node.meta.get("example_value"), Tensor):
            offset = TensorPropertySource(source, TensorProperty.STORAGE_OFFSET)
            install_guard(offset.make_guard(GuardBuilder.EQUALS_MATCH))


def _parse(options: dict[str, Any]) -> Options:
    types = {field.name: type(field.default) for field in fields(Options)}
    for name, value in options.items():
        if name not in types:
            raise ValueError(f"unknown option {name!r}: expects one of {', '.join(types)}")
        if not isinstance(value, types[name]):
            expected = types[name].__name__
            raise TypeError(f"expects option {name!r} to be a {expected}, but it is {value!r}")
    return Options(**options)


def _compile(options: Options, module: GraphModule, _: Sequence[Any]) -> CompiledGraph:
    compiled: CompiledGraph
    target = options.target or ("cuda" if gpus_of(module) else "cpu")
    try:
        compiled = _compile_with_views(module, target)
    except UnsupportedError as error:
        # Raised by the call, since Dynamo would hide an error raised now inside one of its own.
        compiled = partial(_refuse, str(error))
    if not options.strict:
        compiled = _with_fallback(compiled, module)
    # Tells AOTAutograd to pass the arguments as one list.
    compiled._boxed_call = True  # type: ignore[union-attr]
    return compiled


def _compile_with_views(module: GraphModule, target: str) -> CompiledGraph:
    parts = split_final_views(module)
    if parts is None:
        return compile_graph(module, target)
    body, ending = compile_graph(parts[0], target), parts[1].forward
    return lambda args: ending(args, body(args))


def _refuse(message: str, _: Sequence[Any]) -> list[Any]:
    raise UnsupportedError(message)


def _with_fallback(compiled: CompiledGraph, module: GraphModule) -> CompiledGraph:
    """Runs `module` in eager when `compiled` refuses, which it does before it writes anything."""
    warned = False

    def call(args: Sequence[Any]) -> list[Any]:
        nonlocal warned
        try:
            return compiled(args)
        except UnsupportedError as error:
            if not warned:
                warned = True
                warnings.warn(f"atenc runs a graph in eager: {error}", stacklevel=1)
        return list(module.forward(*args))

    return call
