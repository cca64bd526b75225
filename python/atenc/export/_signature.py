"""Translates between a module's nested arguments and results and an executable's flat ones."""

import json
from collections.abc import Sequence
from typing import Any

from torch.utils._pytree import TreeSpec

from atenc.fx._trees import load_tree, stand_ins_of, with_stand_ins


class Signature:
    """Built from the JSON that the importer stores in an executable."""

    @staticmethod
    def parse(text: str, trees: tuple[TreeSpec, TreeSpec] | None = None) -> "Signature | None":
        """None if the program says nothing about nesting, and so is flat.

        The `trees` of the arguments and the results are taken over those in the text, since they
        hold the very classes.
        """
        fields = json.loads(text or "{}")
        if not fields.get("in_spec"):
            return None
        in_spec, out_spec = trees or (load_tree(fields["in_spec"]), load_tree(fields["out_spec"]))
        return Signature(fields, in_spec, out_spec)

    def __init__(self, fields: dict[str, Any], in_spec: TreeSpec, out_spec: TreeSpec) -> None:
        self._inputs: list[dict[str, Any]] = fields["inputs"]
        self._outputs: list[dict[str, Any]] = fields["outputs"]
        self._in_spec, self._out_spec = in_spec, out_spec
        self._stand_ins = stand_ins_of(in_spec)
        positional, keywords = self._in_spec.children()
        self._count: int = positional.num_children
        self._names: list[str] = (fields["arg_names"] or [])[: self._count]
        self._keywords: list[str] = keywords.context
        self._takes_leaves = not self._keywords and all(x.is_leaf() for x in positional.children())
        self._arguments = sum("argument" in slot for slot in self._inputs)

    def flatten(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """The executable's inputs for a call."""
        leaves: Sequence[Any] = args
        if kwargs or len(args) != self._count or not self._takes_leaves:
            call = self._bind(args, kwargs)
            if self._stand_ins:
                call = with_stand_ins(call, self._stand_ins)
            try:
                leaves = self._in_spec.flatten_up_to(call)
            except ValueError as error:
                raise TypeError(f"expects arguments nested as at export: {error}") from None
        inputs: list[Any] = [None] * self._arguments
        for slot, leaf in zip(self._inputs, leaves, strict=True):
            if "argument" in slot:
                inputs[slot["argument"]] = leaf
            # As text, since 1, 1.0 and True differ to an op, as 0.0 and -0.0 do, and NaN is NaN.
            elif repr(leaf) != repr(slot["constant"]):
                raise ValueError(
                    f"expects {slot['constant']!r}, which was fixed at export, but got {leaf!r}"
                )
        return inputs

    def unflatten(self, results: Sequence[Any]) -> Any:
        """What the module returns, given the executable's outputs."""
        leaves = [results[x["result"]] if "result" in x else x["constant"] for x in self._outputs]
        return self._out_spec.unflatten(leaves)

    def nest(self, inputs: Sequence[Any]) -> tuple[Any, Any]:
        """The module's positional and keyword arguments, given the executable's inputs."""
        leaves = [inputs[x["argument"]] if "argument" in x else x["constant"] for x in self._inputs]
        args, kwargs = self._in_spec.unflatten(leaves)
        return args, kwargs

    def results_among(self, leaves: Sequence[Any]) -> list[Any]:
        """The executable's outputs, given the leaves of what the module returns."""
        return [leaf for x, leaf in zip(self._outputs, leaves, strict=True) if "result" in x]

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
        """The call as it was exported. What was positional then may be a keyword now."""
        rest = dict(kwargs)
        positional = list(args)
        for name in self._names[len(args) :]:
            if name not in rest:
                break
            positional.append(rest.pop(name))
        if len(positional) != self._count or rest.keys() != set(self._keywords):
            names = self._names or ["_"] * self._count
            raise TypeError(
                f"expects the arguments {_describe(names, self._keywords)}, "
                f"but got {_describe(['_'] * len(args), list(kwargs))}"
            )
        return tuple(positional), {name: rest[name] for name in self._keywords}


def _describe(positional: list[str], keywords: list[str]) -> str:
    return f"({', '.join(positional + [f'{name}=' for name in keywords])})"
