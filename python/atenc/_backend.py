"""The `torch.compile` backend, which PyTorch finds by entry point."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from torch import Tensor
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.source import TensorProperty, TensorPropertySource
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule, Node

from atenc._attention import unfused_attention
from atenc._decompose import decompose, decompose_refused
from atenc._graph import CompiledGraph, compile_graph, gpus_of
from atenc._native import UnsupportedError
from atenc._recurrent import separate_layers
from atenc._regions import in_regions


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
    chosen = _parse(options or {})
    if any(_gives_storage_offset(node) for node in module.graph.nodes):
        _guard_storage_offsets(module)
    separate_layers(module)
    lower = aot_autograd(
        fw_compiler=partial(_compile, chosen),
        bw_compiler=partial(_compile, chosen, in_stages=True),
        inference_compiler=partial(_compile_inference, chosen),
        partition_fn=_partition,
        keep_inference_input_mutations=True,
    )
    # Without `strict`, eager keeps attention: its kernels do not store the scores, as atenc's do.
    unfuses = chosen.strict and any(isinstance(x, Tensor) and x.is_cuda for x in example_inputs)
    with unfused_attention(module) if unfuses else nullcontext():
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


def _partition(joint: GraphModule, *args: Any, **kwargs: Any) -> tuple[GraphModule, GraphModule]:
    """Decomposes first, so that what is cheap to compute again need not be saved."""
    decompose(joint, may_guard=True)
    return min_cut_rematerialization_partition(joint, *args, **kwargs)


def _compile(
    options: Options, module: GraphModule, _: Sequence[Any], in_stages: bool = False
) -> CompiledGraph:
    target = options.target or ("cuda" if gpus_of(module) else "cpu")
    compile = partial(compile_graph if options.strict else _compile_with_fallback, target=target)
    stitch = partial(in_regions, module, in_stages=in_stages)
    try:
        compiled = stitch(compile)
    except UnsupportedError:
        refused = decompose_refused(module, target)
        try:
            compiled = stitch(compile)
        except UnsupportedError as error:
            if options.strict:
                # The call raises it, since Dynamo would hide an error inside one of its own.
                compiled = partial(_refuse, str(error))
            else:
                _warn(error)
                compiled = stitch(partial(_compile_or_keep, compile), refused)
    boxed = partial(compiled)
    # Tells AOTAutograd to pass the arguments as one list.
    boxed._boxed_call = True  # type: ignore[attr-defined]
    return boxed


def _compile_inference(options: Options, module: GraphModule, _: Sequence[Any]) -> CompiledGraph:
    decompose(module, may_guard=True)
    return _compile(options, module, _)


def _refuse(message: str, _: Sequence[Any]) -> list[Any]:
    raise UnsupportedError(message)


def _warn(error: UnsupportedError) -> None:
    warnings.warn(f"atenc leaves part of a graph to eager: {error}", stacklevel=1)


def _compile_with_fallback(region: GraphModule, target: str) -> CompiledGraph:
    """Runs `region` in eager if a call is refused, which happens before anything is written."""
    compiled, warned = compile_graph(region, target), False

    def call(args: Sequence[Any]) -> list[Any]:
        nonlocal warned
        try:
            return compiled(args)
        except UnsupportedError as error:
            if not warned:
                warned = True
                _warn(error)
        return list(region(*args))

    return call


def _compile_or_keep(
    compile: Callable[[GraphModule], CompiledGraph], region: GraphModule
) -> CompiledGraph:
    """For a region that may be refused as a whole, though none of its nodes is."""
    try:
        return compile(region)
    except UnsupportedError:
        return lambda args: list(region(*args))
