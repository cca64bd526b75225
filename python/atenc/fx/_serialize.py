"""Writes an FX graph of ATen ops, or an exported program, as the `model.json` of a `.pt2` archive.

PyTorch's own serializer cannot write a graph from `torch.compile`, and refuses some exported
programs, such as those that round a size or return a named tuple.
"""

import json
import operator
import re
from collections.abc import Iterable, Sequence
from typing import Any

import sympy
import torch
from torch import Tensor
from torch._ops import HigherOrderOperator, OpOverload
from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument, InputKind, InputSpec, OutputSpec
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_leaves

from atenc._native import UnsupportedError, has_op
from atenc.fx._encoding import (
    DTYPES,
    LAYOUTS,
    UnencodableError,
    encode_device,
    encode_enum,
    encode_literal,
)
from atenc.fx._random import KEYED_OPS
from atenc.fx._trees import dump_tree

Json = dict[str, Any]

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
POSITIONAL, KEYWORD = 1, 2
# The modules whose functions trace arithmetic on sizes.
SCALAR_MODULES = ("_operator", "builtins", "math", "torch")
# Export marks where `torch.vmap` starts and ends with this module's functions.
VMAP_MODULE = "torch._functorch.predispatch"
# The ops whose graphs the importer reads.
REGIONS = (
    "cond",
    "while_loop",
    "scan",
    "associative_scan",
    "flex_attention",
    "wrap_with_autocast",
    "wrap_with_set_grad_enabled",
)
# The archive's names for the kinds of inputs that it spells otherwise.
INPUT_KINDS = {InputKind.CONSTANT_TENSOR: "tensor_constant"}


def serialize(inputs: dict[Node, Any], calls: Sequence[Node], outputs: Sequence[Node]) -> str:
    """The JSON of a graph. `inputs` gives an example of each: a tensor or a symbolic number."""
    for node, example in inputs.items():
        if isinstance(example, Tensor) and example.device.type not in ("cpu", "cuda"):
            raise UnsupportedError(f"unsupported device {example.device} {_describe(node)}")
    ranges: Json = {}
    graph = _Writer(ranges).graph(inputs, calls, outputs)
    signature = {
        "input_specs": [{"user_input": {"arg": value}} for value in graph["inputs"]],
        "output_specs": [{"user_output": {"arg": value}} for value in graph["outputs"]],
    }
    return _document({"graph": graph, "signature": signature, "module_call_graph": []}, ranges, [])


def serialize_exported(program: ExportedProgram) -> str:
    """The JSON of an exported program, which names its weights and holds none."""
    specs = program.graph_signature
    inputs, calls, outputs = _parts_of(program.graph_module)
    written = {spec.target for spec in specs.output_specs}
    writer = _Writer(ranges=None)
    for node, spec in zip(inputs, specs.input_specs, strict=True):
        if isinstance(spec.arg, ConstantArgument):
            writer.fix(node, _fixed_input(node, spec.arg.value))
        elif spec.kind in (InputKind.CUSTOM_OBJ, InputKind.TOKEN):
            writer.fix(node, encode_literal(None))
        elif spec.target and not node.users and spec.target not in written:
            # An unused weight needs no type, and so may have one that atenc lacks.
            writer.fix(node, {"as_tensor": {"name": node.name}})
    call = program.module_call_graph[0].signature
    assert call is not None
    module = {
        "graph": writer.graph(inputs, calls, outputs),
        "signature": {
            "input_specs": [*map(_input_spec, specs.input_specs)],
            "output_specs": [*map(_output_spec, specs.output_specs)],
        },
        "module_call_graph": [
            {
                "signature": {
                    "in_spec": dump_tree(call.in_spec),
                    "out_spec": dump_tree(call.out_spec),
                    "forward_arg_names": call.forward_arg_names or None,
                }
            }
        ],
    }
    ranges = {str(size): _range(limits) for size, limits in program.range_constraints.items()}
    return _document(module, ranges, program._guards_code)


def _document(module: Json, ranges: Json, guards: list[str]) -> str:
    return json.dumps(
        {
            "schema_version": {"major": 8, "minor": 20},
            "opset_version": {"aten": 10},
            "torch_version": torch.__version__,
            "graph_module": module,
            "range_constraints": ranges,
            "guards_code": guards,
            # Not in PyTorch's format. The importer needs it where no recorded dtype shows it.
            "default_dtype": encode_enum(DTYPES, torch.get_default_dtype()),
        }
    )


def _parts_of(module: GraphModule) -> tuple[dict[Node, Any], list[Node], list[Any]]:
    """The inputs with their examples, the calls and the outputs."""
    graph = module.graph
    inputs = {node: node.meta.get("val") for node in graph.find_nodes(op="placeholder")}
    calls = [node for node in graph.nodes if node.op.startswith("call_")]
    return inputs, calls, tree_leaves(graph.output_node().args[0])


def _fixed_input(node: Node, value: Any) -> Json:
    try:
        return encode_literal(value)
    except UnencodableError as error:
        raise UnsupportedError(f"unsupported {error} {_describe(node)}") from None


def _input_spec(spec: InputSpec) -> Json:
    if spec.kind == InputKind.USER_INPUT:
        is_fixed = isinstance(spec.arg, ConstantArgument)
        return {"constant_input": {"name": spec.arg.name}} if is_fixed else {"user_input": {}}
    kind = INPUT_KINDS.get(spec.kind, spec.kind.name.lower())
    return {kind: {f"{kind}_name": spec.target}}


def _output_spec(spec: OutputSpec) -> Json:
    kind = spec.kind.name.lower()
    return {kind: {f"{kind.removesuffix('_mutation')}_name": spec.target}}


def source_of(node: Node) -> str:
    """Such as " at model.py:12", for the innermost frame outside PyTorch, or nothing."""
    frames = re.findall(r'File "(.*)", line (\d+)', node.stack_trace or "")
    frames = [frame for frame in frames if not frame[0].startswith(f"{torch.__path__[0]}/")]
    return f" at {':'.join(frames[-1])}" if frames else ""


def _describe(node: Node) -> str:
    if node.op != "call_function":
        return f"in input '{node.name}'"
    name = node.target if isinstance(node.target, OpOverload) else f"'{node.name}'"
    return f"in {name}{source_of(node)}"


def _number_kind(value: Any) -> str:
    if isinstance(value, bool | torch.SymBool):
        return "bool"
    if isinstance(value, int | torch.SymInt):
        return "int"
    if isinstance(value, float | torch.SymFloat):
        return "float"
    raise UnencodableError(f"value of type {type(value).__name__}")


def _bound(limit: Any) -> int | None:
    return int(limit) if isinstance(limit, sympy.Integer) and abs(limit) < 2**63 - 2 else None


def _range(limits: Any) -> Json:
    return {"min_val": _bound(limits.lower), "max_val": _bound(limits.upper)}


def _is_region(node: Node) -> bool:
    return isinstance(node.target, HigherOrderOperator) and node.target.__name__ in REGIONS


class _Writer:
    def __init__(self, ranges: Json | None) -> None:
        """Adds the range of each symbol that it meets to `ranges`, if they are wanted."""
        self.nodes: list[Json] = []
        self.types: dict[str, Json] = {
            f"{kind}_values": {} for kind in ("tensor", "sym_int", "sym_float", "sym_bool")
        }
        self.ranges = ranges
        # For each node, a reference to its value, or a list of what its `getitem`s refer to.
        self._values: dict[Node, Any] = {}
        self._expressions: dict[sympy.Basic, str] = {}

    def fix(self, node: Node, value: Json) -> None:
        """Writes an input as `value`, whatever its example is."""
        self._values[node] = value

    def graph(self, inputs: dict[Node, Any], calls: Sequence[Node], outputs: Sequence[Any]) -> Json:
        node = None
        try:
            declared = []
            for node, example in inputs.items():
                declared.append(self.add_input(node, example))
            for node in calls:
                self.add_call(node)
            returned = []
            for output in outputs:
                node = output if isinstance(output, Node) else node
                returned.append(self.argument(output))
        except UnencodableError as error:
            assert node is not None
            raise UnsupportedError(f"unsupported {error} {_describe(node)}") from None
        return {"inputs": declared, "outputs": returned, "nodes": self.nodes, **self.types}

    def add_input(self, node: Node, example: Any) -> Json:
        if node not in self._values:
            self._values[node] = self._declare(node.name, example)
        return self.argument(node)

    def add_call(self, node: Node) -> None:
        if node.target is operator.getitem:
            source, index = node.args
            assert isinstance(source, Node)
            self._values[node] = self._values[source][index]
            return
        if node.target in KEYED_OPS:
            key = {"name": "key", "arg": self.argument(node.args[0]), "kind": POSITIONAL}
            use = "torch.ops.aten.prim_use_random_key.default"
            self.nodes.append({"target": use, "inputs": [key], "outputs": [], "metadata": {}})
        target, inputs = self._signature(node)
        self.nodes.append(
            {
                "name": node.name,
                "target": target,
                "inputs": inputs,
                "outputs": self._results(node),
                "metadata": {"stack_trace": node.stack_trace} if node.stack_trace else {},
            }
        )

    def argument(self, value: Any, holds_tensors: bool = False) -> Json:
        if isinstance(value, Node):
            # A placeholder that is not an input was fixed when the graph was traced.
            value = self._values[value] if value in self._values else value.meta.get("val")
        if isinstance(value, dict):
            return value
        if isinstance(value, list | tuple):
            return _pack([self.argument(item) for item in value], holds_tensors)
        return encode_literal(value)

    def _signature(self, node: Node) -> tuple[str, list[Json]]:
        target, args, kwargs = node.target, node.args, node.kwargs
        if target in KEYED_OPS:
            target, args = KEYED_OPS[target], args[1:]
        module, name = getattr(target, "__module__", None), getattr(target, "__name__", target)
        if name == "flex_attention" and _is_region(node):
            # Eager's reference reads only the function of a block mask, and not its blocks.
            *tensors, score_function, block_mask, scale, _, for_scores, for_mask = args
            mask_function = tuple(block_mask)[-1]  # type: ignore[arg-type]
            args = (*tensors, score_function, mask_function, scale, for_scores, for_mask)
        if _is_region(node):
            return f"torch.ops.higher_order.{name}", _unnamed(map(self._region_argument, args))
        if module in (*SCALAR_MODULES, VMAP_MODULE) and not isinstance(target, OpOverload):
            return f"{module}.{name}", _unnamed(map(self.argument, (*args, *kwargs.values())))
        if target is torch.ops.higher_order.with_effects and not has_op(str(args[1])):
            # The op inside is then listed with the others that atenc lacks.
            return f"torch.ops.{args[1]}", []
        if isinstance(target, HigherOrderOperator):
            return f"torch.ops.higher_order.{name}", []
        if not isinstance(target, OpOverload):
            raise UnencodableError(f"op {name}")
        types = {parameter.name: str(parameter.type) for parameter in target._schema.arguments}
        given = [(key, value, POSITIONAL) for key, value in zip(types, args, strict=False)]
        given += [(key, value, KEYWORD) for key, value in kwargs.items()]
        return f"torch.ops.{target}", [
            {"name": key, "arg": self.argument(value, "Tensor" in types.get(key, "")), "kind": kind}
            for key, value, kind in given
        ]

    def _region_argument(self, value: Any) -> Json:
        if isinstance(value, list | tuple):
            # PyTorch's format has no list of both tensors and numbers.
            return {"as_operands": [self.argument(item) for item in value]}
        if not isinstance(value, Node) or value.op != "get_attr" or value in self._values:
            return self.argument(value)
        module: GraphModule = operator.attrgetter(str(value.target))(value.graph.owning_module)
        body = _Writer(self.ranges).graph(*_parts_of(module))
        return {"as_graph": {"name": value.name, "graph": body}}

    def _results(self, node: Node) -> list[Json]:
        returns = node.target._schema.returns if isinstance(node.target, OpOverload) else [None]
        if not returns:
            return []
        self._values[node] = value = self._declare(node.name, node.meta.get("val"))
        if isinstance(node.target, HigherOrderOperator):
            return tree_leaves(value, is_leaf=lambda item: isinstance(item, dict))
        return [self.argument(item, True) for item in (value if len(returns) > 1 else [value])]

    def _declare(self, name: str, value: Any) -> Any:
        if value is None:
            return encode_literal(None)
        if isinstance(value, list | tuple):
            # No node has a dot in its name.
            return [self._declare(f"{name}.{index}", item) for index, item in enumerate(value)]
        if isinstance(value, Tensor):
            self.types["tensor_values"][name] = self._tensor_type(value)
            return {"as_tensor": {"name": name}}
        kind = _number_kind(value)
        self.types[f"sym_{kind}_values"][name] = self._number(value)
        return {f"as_sym_{kind}": {"as_name": name}}

    def _tensor_type(self, tensor: Tensor) -> Json:
        return {
            "dtype": encode_enum(DTYPES, tensor.dtype),
            "layout": encode_enum(LAYOUTS, tensor.layout),
            "device": encode_device(tensor.device),
            "sizes": [self._number(size) for size in tensor.shape],
            "strides": [self._number(stride) for stride in tensor.stride()],
            "storage_offset": self._number(tensor.storage_offset()),
            "requires_grad": False,
        }

    def _number(self, value: Any) -> Json:
        if not isinstance(value, SYMBOLIC):
            return encode_literal(value)
        expression, hint, shape_env = value.node.expr, value.node.hint, value.node.shape_env
        assert shape_env is not None
        if expression.is_Integer:
            return encode_literal(int(expression))
        if expression not in self._expressions:
            self._expressions[expression] = sympy.srepr(expression)
            for symbol in expression.free_symbols:
                if self.ranges is not None and symbol.is_integer and symbol.name not in self.ranges:
                    self.ranges[symbol.name] = _range(shape_env.bound_sympy(symbol))
        known = encode_literal(hint) if isinstance(hint, int | float) else None
        return {"as_expr": {"expr_str": self._expressions[expression], "hint": known}}


def _unnamed(arguments: Iterable[Json]) -> list[Json]:
    return [{"name": "", "arg": argument, "kind": POSITIONAL} for argument in arguments]


def _pack(items: list[Json], holds_tensors: bool) -> Json:
    """A list of arguments as one argument, whose key says what the items are."""
    pairs = [next(iter(item.items())) for item in items]
    keys = {key for key, _ in pairs}
    if holds_tensors and keys <= {"as_tensor"}:
        return {"as_tensors": [payload for _, payload in pairs]}
    if holds_tensors and keys <= {"as_tensor", "as_none"}:
        return {"as_optional_tensors": items}
    if keys == {"as_int", "as_float"}:
        return {"as_floats": [payload for _, payload in pairs]}
    for kind in ("int", "float", "bool", "string"):
        literal, symbolic = f"as_{kind}", f"as_sym_{kind}"
        if keys <= {literal}:
            return {f"{literal}s": [payload for _, payload in pairs]}
        if keys <= {literal, symbolic}:
            return {f"{symbolic}s": [item.get(symbolic, item) for item in items]}
    raise UnencodableError("list of mixed types")
