"""Makes a failing graph smaller, one change at a time, for as long as it fails in the same way."""

import re
from dataclasses import replace

from random_graphs.graph import DTYPE_NAMES, is_given, operands_of
from random_graphs.oracle import Oracle, is_write


def shrink(graph, still_fails):
    changes = [fewer_lines, plainer_options, cut_off_lines, plainer_inputs, smaller_sizes]
    tried = {str(graph)}
    while True:
        before = graph
        for change in changes:
            while smaller := first_failing(change(graph), still_fails, tried):
                graph = smaller
        if graph is before:
            return graph


def first_failing(candidates, still_fails, tried):
    for candidate in map(without_unused_inputs, candidates):
        if str(candidate) not in tried:
            tried.add(str(candidate))
            if still_fails(candidate):
                return candidate
    return None


def without_unused_inputs(graph):
    used = {*graph.outputs, *operands_of(" ".join(graph.lines.values()))}
    return replace(
        graph, lines={k: v for k, v in graph.lines.items() if k in used or not is_given(k)}
    )


def rewritten(graph, pattern, text):
    return replace(graph, lines={k: re.sub(pattern, text, v) for k, v in graph.lines.items()})


def without(graph, names):
    """Also without all that reads them."""
    lines, gone = {}, set(names)
    for name, expression in graph.lines.items():
        if name in gone or gone & set(operands_of(expression)):
            gone.add(name)
        else:
            lines[name] = expression
    return replace(graph, lines=lines, outputs=[x for x in graph.outputs if x not in gone])


def fewer_lines(graph):
    computed = [name for name in graph.lines if not is_given(name)]
    for name in computed:
        yield without(graph, [name])
    for position, name in enumerate(computed[:-1]):
        yield replace(without(graph, computed[position + 1 :]), outputs=[name])
    for name in graph.outputs:
        yield replace(graph, outputs=[x for x in graph.outputs if x != name])
    for name in computed:
        for operand in operands_of(graph.lines[name]):
            outputs = list(dict.fromkeys(operand if x == name else x for x in graph.outputs))
            yield replace(
                without(rewritten(graph, rf"\b{name}\b", operand), [name]), outputs=outputs
            )


def cut_off_lines(graph):
    """With an input in place of a computed tensor."""
    values = Oracle.run(graph, graph.sizes[0]).values
    for name, expression in reversed(graph.lines.items()):
        if not is_given(name) and not is_write(expression) and name not in graph.outputs:
            given = f"tensor({DTYPE_NAMES[values[name].dtype]}, {list(values[name].shape)})"
            # Names are numbered in one sequence, so this one is free.
            renamed = rewritten(graph, rf"\b{name}\b", f"x{name[1:]}")
            lines = dict(
                (f"x{k[1:]}", given) if k == name else (k, v) for k, v in renamed.lines.items()
            )
            yield replace(graph, lines=lines)


def plainer_options(graph):
    yield replace(graph, machine="host")
    yield replace(graph, bounded=False)
    yield replace(graph, composite=True)
    for sizes in graph.sizes:
        yield replace(graph, sizes=[sizes])
        for symbol, value in sizes.items():
            others = {name: size for name, size in sizes.items() if name != symbol}
            yield replace(rewritten(graph, rf"\b{symbol}\b", str(value)), sizes=[others])


def plainer_inputs(graph):
    for name in filter(is_given, graph.lines):
        expression = graph.lines[name]
        for option in re.findall(r", \w+=(?:\[.*?\]|[^,)]+)", expression):
            yield replace(graph, lines=graph.lines | {name: expression.replace(option, "")})


def smaller_sizes(graph):
    sizes = {int(x) for x in re.findall(r"\b\d+\b", " ".join(graph.lines.values()))}
    for size in sorted(sizes, reverse=True):
        for smaller in sorted({2, 3, 5, 9, 17, 33, size // 2}):
            if 2 <= smaller < size:
                yield rewritten(graph, rf"\b{size}\b", str(smaller))
