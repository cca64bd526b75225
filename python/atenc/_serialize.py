"""Writes an FX graph of ATen ops as the `model.json` of a `.pt2` archive.

PyTorch's own serializer needs an `ExportedProgram`, which a graph from `torch.compile` is not.
"""

import json
import operator
import re
from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.fx import GraphModule, Node
from torch.utils._pytree import tree_leaves

from atenc._encoding import (
    DTYPES,
    LAYOUTS,
    UnencodableError,
    encode_device,
    encode_enum,
    encode_literal,
)
from atenc._native import UnsupportedError, has_op

Json = dict[str, Any]

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
POSITIONAL, KEYWORD = 1, 2
# The modules whose functions trace arithmetic on sizes.
SCALAR_MODULES = ("_operator", "math", "torch")
CONTROL_FLOW = (torch.ops.higher_order.cond, torch.ops.higher_order.while_loop)


def serialize(inputs: dict[Node, Any], calls: Sequence[Node], outputs: Sequence[Node]) -> str:
    """The JSON of a graph. `inputs` gives an example of each: a tensor or a symbolic number."""
    ranges: Json = {}
    graph = _Writer(ranges).graph(inputs, calls, outputs)
    signature = {
        "input_specs": [{"user_input": {"arg": value}} for value in graph["inputs"]],
        "output_specs": [{"user_output": {"arg": value}} for value in graph["outputs"]],
    }
    return json.dumps(
        {
            "schema_version": {"major": 8, "minor": 20},
            "opset_version": {"aten": 10},
            "torch_version": torch.__version__,
            "graph_module": {"graph": graph, "signature": signature, "module_call_graph": []},
            "range_constraints": ranges,
            "guards_code": [],
        }
    )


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


class _Writer:
    def __init__(self, ranges: Json) -> None:
        self.nodes: list[Json] = []
        self.types: dict[str, Json] = {
            f"{kind}_values": {} for kind in ("tensor", "sym_int", "sym_float", "sym_bool")
        }
        self.ranges = ranges
        # For each node, a reference to its value, or a list of what its `getitem`s refer to.
        self._values: dict[Node, Any] = {}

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
        if isinstance(example, Tensor) and example.device.type not in ("cpu", "cuda"):
            raise UnencodableError(f"device {example.device}")
        self._values[node] = self._declare(node.name, example)
        return self.argument(node)

    def add_call(self, node: Node) -> None:
        if node.target is operator.getitem:
            source, index = node.args
            assert isinstance(source, Node)
            self._values[node] = self._values[source][index]
            return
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
        if target in CONTROL_FLOW:
            return f"torch.ops.higher_order.{target.__name__}", [
                {"name": "", "arg": self._control_argument(arg), "kind": POSITIONAL} for arg in args
            ]
        if target is torch.ops.higher_order.with_effects and not has_op(str(args[1])):
            # The op inside is then listed with the others that atenc lacks.
            return f"torch.ops.{args[1]}", []
        if target is torch.ops.prims.convert_element_type.default:
            # Dynamo's own cast, of a Python float that it passes as a tensor.
            target, args, kwargs = torch.ops.aten._to_copy.default, args[:1], {"dtype": args[1]}
        if isinstance(target, OpOverload):
            name = f"torch.ops.{target}"
            types = {parameter.name: str(parameter.type) for parameter in target._schema.arguments}
        elif getattr(target, "__module__", None) in SCALAR_MODULES and callable(target):
            name = f"{target.__module__}.{target.__name__}"
            types = dict.fromkeys("abc", "number")
        else:
            raise UnencodableError(f"op {getattr(target, '__name__', target)}")
        given = [(key, value, POSITIONAL) for key, value in zip(types, args, strict=False)]
        given += [(key, value, KEYWORD) for key, value in kwargs.items()]
        return name, [
            {"name": key, "arg": self.argument(value, "Tensor" in types.get(key, "")), "kind": kind}
            for key, value, kind in given
        ]

    def _control_argument(self, value: Any) -> Json:
        if isinstance(value, list | tuple):
            # PyTorch's format has no list of both tensors and numbers.
            return {"as_operands": [self.argument(item) for item in value]}
        if not isinstance(value, Node) or value.op != "get_attr" or value in self._values:
            return self.argument(value)
        module: GraphModule = operator.attrgetter(str(value.target))(value.graph.owning_module)
        graph = module.graph
        inputs = {node: node.meta.get("val") for node in graph.find_nodes(op="placeholder")}
        calls = [node for node in graph.nodes if node.op.startswith("call_")]
        body = _Writer(self.ranges).graph(inputs, calls, tree_leaves(graph.output_node().args[0]))
        return {"as_graph": {"name": value.name, "graph": body}}

    def _results(self, node: Node) -> list[Json]:
        returns = node.target._schema.returns if isinstance(node.target, OpOverload) else [None]
        if not returns:
            return []
        self._values[node] = value = self._declare(node.name, node.meta.get("val"))
        if node.target in CONTROL_FLOW:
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
        for symbol in expression.free_symbols:
            if symbol.is_integer and symbol.name not in self.ranges:
                limits = shape_env.bound_sympy(symbol)
                self.ranges[symbol.name] = {
                    "min_val": _bound(limits.lower),
                    "max_val": _bound(limits.upper),
                }
        known = encode_literal(hint) if isinstance(hint, int | float) else None
        return {"as_expr": {"expr_str": sympy.srepr(expression), "hint": known}}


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
