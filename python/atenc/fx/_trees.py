"""How arguments and results nest, as text.

The format is that of PyTorch's `treespec_dumps`, which knows only the types that were registered
with a name. Any other node, such as a named tuple or the result of `topk`, gets a key "class", with
the module and the name by which its class is found again.
"""

import ast
import json
from collections import namedtuple
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from torch.utils import _pytree as pytree
from torch.utils._pytree import TreeSpec

Json = dict[str, Any]

PROTOCOL = 1
LEAF = pytree.tree_structure(0)
LEAF_JSON: Json = {"type": None, "context": None, "children_spec": []}


class StandIn(tuple[Any, ...]):
    """The base of a named tuple that replaces one whose class this process lacks."""

    __slots__ = ()


def dump_tree(spec: TreeSpec) -> str:
    return json.dumps([PROTOCOL, _dump(spec)])


def load_tree(text: str) -> TreeSpec:
    """Raises a `ValueError` if a class is missing, or if a node could not be written down."""
    try:
        return _load(json.loads(text)[1])
    except NotImplementedError as error:
        raise ValueError(
            f"expects the program's container types to be imported first: {error}"
        ) from None


def stand_ins_of(spec: TreeSpec) -> dict[tuple[str, ...], Any]:
    """The tree's `StandIn` classes, by their fields."""
    found = {fields: x for child in spec.children() for fields, x in stand_ins_of(child).items()}
    if spec.type is namedtuple and issubclass(spec.context, StandIn):
        found[spec.context._fields] = spec.context
    return found


def with_stand_ins(tree: Any, stand_ins: dict[tuple[str, ...], Any]) -> Any:
    """The tree with a stand-in for each named tuple that has the fields of one."""

    def is_replaced(node: Any) -> bool:
        return isinstance(node, tuple) and getattr(node, "_fields", None) in stand_ins

    def replace(node: Any) -> Any:
        if not is_replaced(node):
            return node
        return stand_ins[node._fields](*with_stand_ins(list(node), stand_ins))

    return pytree.tree_map(replace, tree, is_leaf=is_replaced)


def _dump(spec: TreeSpec) -> Json:
    if spec.is_leaf():
        return LEAF_JSON
    node = _dump_node(TreeSpec(spec.type, spec.context, [LEAF] * spec.num_children))
    return node | {"children_spec": [_dump(child) for child in spec.children()]}


def _dump_node(node: TreeSpec) -> Json:
    is_named_tuple = node.type is namedtuple
    cls, context = (
        (node.context, node.context._fields) if is_named_tuple else (node.type, node.context)
    )
    # The importer finds the inputs that guards name by the keys in "context".
    ours = {
        "type": "collections.namedtuple" if is_named_tuple else cls.__name__,
        "context": json.dumps(context, default=repr, skipkeys=True),
        "class": [cls.__module__, cls.__qualname__],
    }
    with suppress(ValueError, SyntaxError):
        if ast.literal_eval(repr(context)) == context:
            ours["literal"] = repr(context)
    with suppress(NotImplementedError, TypeError):
        text = pytree.treespec_dumps(node, PROTOCOL)
        # JSON turns a key that is a tuple into a list.
        if not is_named_tuple and ("literal" not in ours or pytree.treespec_loads(text) == node):
            return dict(json.loads(text)[1])
    return ours


def _load(node: Json) -> TreeSpec:
    if node["type"] is None:
        return LEAF
    children = [_load(child) for child in node["children_spec"]]
    if "class" not in node:
        shallow = node | {"children_spec": [LEAF_JSON] * len(children)}
        spec = pytree.treespec_loads(json.dumps([PROTOCOL, shallow]))
        return TreeSpec(spec.type, spec.context, children)

    module, name = node["class"]
    if "literal" not in node:
        raise ValueError(
            f"cannot rebuild a {module}.{name} from a file, since its keys or its context are not "
            "literals, and it was not registered with a serializer"
        )
    context = ast.literal_eval(node["literal"])
    if node["type"] == "collections.namedtuple":
        return TreeSpec(namedtuple, _named_tuple(module, name, context), children)
    for cls in reversed(pytree.SUPPORTED_NODES):
        if (cls.__module__, cls.__qualname__) == (module, name):
            return TreeSpec(cls, context, children)
    raise NotImplementedError(f"{module}.{name} is not registered")


def _named_tuple(module: str, name: str, fields: tuple[str, ...]) -> type:
    """The latest class so named, even one that is local to a function, or else a stand-in."""
    for cls in reversed([*_subclasses(tuple)]):
        found = getattr(cls, "__module__", None), cls.__qualname__, getattr(cls, "_fields", None)
        if found == (module, name, fields) and not issubclass(cls, StandIn):
            return cls
    short = name.rpartition(".")[2]
    base = namedtuple(short, fields, rename=True)  # type: ignore[misc]
    return type(short, (base, StandIn), {"__slots__": (), "__module__": module})


def _subclasses(cls: type) -> Iterator[type]:
    subclasses: list[type] = type.__subclasses__(cls)
    for subclass in subclasses:
        yield subclass
        yield from _subclasses(subclass)
