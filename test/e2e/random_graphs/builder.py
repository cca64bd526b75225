"""Grows a graph line by line, and runs each line in eager at every choice of the sizes."""

import itertools
import math
import re
from dataclasses import dataclass

from random_graphs.graph import DTYPE_NAMES, DTYPES, Graph, is_given, make_given, operands_of
from random_graphs.oracle import IllPosedError, Oracle, storage_of

MAX_ELEMENTS = 300_000
FLOATS = ["f16", "bf16", "f32", "f64"]

# Sizes, by how often they are drawn: around the vector widths, the matmul's tiles and blocks, and
# the lengths at which loops are cut into tasks.
SIZES = [
    (1, [0]),
    (30, [1, 2, 2, 3, 3, 4, 5, 6, 7]),
    (30, [8, 9, 11, 12, 13, 15, 16, 17, 18, 23, 24, 25]),
    (18, [31, 32, 33, 37, 47, 48, 63, 64, 65, 67, 96, 127, 129]),
    (6, [239, 240, 241, 257, 487, 1025]),
    (5, [4095, 4097, 8209, 32768, 32771, 40009, 65539]),
]


@dataclass(frozen=True)
class Size:
    """Has no text if no input can have this size."""

    text: str | None
    values: tuple

    def __repr__(self):
        if self.text is None:
            raise IllPosedError("the size has no name")
        return self.text

    @property
    def least(self):
        return min(self.values)

    @property
    def most(self):
        return max(self.values)


@dataclass(frozen=True)
class Value:
    name: str
    dtype: str
    shape: list
    is_exact: bool

    def __repr__(self):
        return self.name

    @property
    def rank(self):
        return len(self.shape)

    @property
    def is_float(self):
        return self.dtype in FLOATS


def volume(shape):
    return math.prod(max(size.most, 1) for size in shape)


class Builder:
    def __init__(self, random, is_symbolic):
        self.random = random
        self.lines = {}
        self.sizes = [{}]
        self._named = {}
        if is_symbolic:
            self._draw_symbols()
        self._oracles = [Oracle(sizes) for sizes in self.sizes]
        self._usual_dtype = self.choose(*DTYPES, *["f32"] * 10)
        self.has_extremes = self.chance(0.15)
        self.one = self.constant(1)

    def chance(self, probability):
        return self.random.random() < probability

    def choose(self, *options):
        if not options:
            raise IllPosedError("there is nothing to choose from")
        return self.random.choice(options)

    def constant(self, size):
        return Size(str(size), (size,) * len(self.sizes))

    def size(self, beside=()):
        """One that keeps a tensor small enough, with the sizes `beside` it."""
        room = MAX_ELEMENTS // 2 // volume(beside)
        symbols = [x for x in self._named.values() if x.text in self.sizes[0] and x.most <= room]
        if symbols and self.chance(0.5):
            return self.choose(*symbols)
        return self.constant(self._draw_size(0, max(room, 1)))

    def shape(self, rank=None):
        shape = []
        for _ in range(
            self.choose(0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 5) if rank is None else rank
        ):
            shape.append(self.size(shape))
        return self.random.sample(shape, len(shape))

    def dtype(self):
        return self._usual_dtype if self.chance(0.7) else self.choose(*DTYPES)

    def tensor(self, dtype, shape, weight=0.1):
        options = ""
        if dtype == "b8":
            options = self.choose("", "", ", share=0.03", ", share=0.97", ", share=0", ", share=1")
        elif self.has_extremes and self.chance(0.5):
            options = ', values="extreme"'
        elif dtype in FLOATS and self.chance(0.05):
            options = ', values="real"'
        return self._give(f"tensor({dtype}, {shape}{options}", shape, weight)

    def indices(self, shape, bound, dtype="i64", wraps=False):
        return self._give(f"indices({dtype}, {shape}, {bound}{', wraps=True' * wraps}", shape, 0.1)

    def compute(self, expression):
        name = f"v{len(self.lines)}"
        self.lines[name] = expression
        for oracle in self._oracles:
            oracle.compute(name, expression)
            if oracle.values[name].numel() > MAX_ELEMENTS or oracle.values[name].dim() > 6:
                raise IllPosedError("the result is too large")
        return self.value(name)

    def attempt(self, rule):
        """Applies the rule, or leaves the graph as it was."""
        count = len(self.lines)
        try:
            rule(self)
        except IllPosedError:
            undone = list(self.lines.items())[count:]
            self.lines = dict(list(self.lines.items())[:count])
            if any("_(" in expression for _, expression in undone):
                self._replay()

    def value(self, name):
        tensors = [oracle.values[name] for oracle in self._oracles]
        if len({x.dim() for x in tensors}) > 1:
            raise IllPosedError("the rank depends on the sizes")
        shape = [self._size_with(x) for x in zip(*(x.shape for x in tensors), strict=True)]
        is_exact = not any(oracle.error_of(oracle.values[name]) for oracle in self._oracles)
        return Value(name, DTYPE_NAMES[tensors[0].dtype], shape, is_exact)

    def pick(self, test=lambda _: True):
        """Most often the latest value that passes, so that chains form and fuse."""
        values = [x for x in map(self.value, self.lines) if test(x)]
        computed = [x for x in values if not is_given(x.name)]
        return computed[-1] if computed and self.chance(0.7) else self.choose(*values)

    def fitting(self, shape, dtype=None, broadcasts=True, weight=0.1):
        """An old value or a new input, of that shape or one that broadcasts to it."""

        def fits(x):
            if dtype and x.dtype != dtype:
                return False
            pairs = zip(reversed(x.shape), reversed(shape), strict=False)
            broadcast = x.rank <= len(shape) and all(own in (size, self.one) for own, size in pairs)
            return broadcast if broadcasts else x.shape == shape

        old = [x for x in map(self.value, self.lines) if fits(x)]
        if old and self.chance(0.55):
            return self.choose(*old)
        if broadcasts:
            shape = shape[self.choose(0, 0, 0, self.random.randint(0, len(shape))) :]
            shape = [x if x.text and self.chance(0.8) else self.one for x in shape]
        return self.tensor(dtype or self.dtype(), shape, weight)

    def may_write(self, x):
        return all(oracle.may_write(oracle.values[x.name]) for oracle in self._oracles)

    def apart_from(self, target, x):
        """`x`, or a copy if it shares memory with `target`."""
        return self.compute(f"{x}.clone()") if x.name in self.aliases_of(target) else x

    def aliases_of(self, x):
        values = self._oracles[0].values
        return [y for y in self.lines if storage_of(values[y]) == storage_of(values[x.name])]

    def most_true(self, mask, x):
        """How many elements of `x` the mask selects, at most."""
        masks = (each.values[mask.name].expand_as(each.values[x.name]) for each in self._oracles)
        return max(int(mask.sum()) for mask in masks)

    def unused(self):
        used = operands_of(" ".join(self.lines.values()))
        return [name for name in self.lines if name not in used and not is_given(name)]

    def _give(self, start, shape, weight):
        if volume(shape) > MAX_ELEMENTS:
            raise IllPosedError("the input is too large")
        is_weight = self.chance(weight) and not re.search(r"\b[nmk]\b", start)
        name = f"{'w' if is_weight else 'x'}{len(self.lines)}"
        dims = range(len(shape))
        if len(shape) > 1 and self.chance(0.25):
            start += f", order={self.random.sample(dims, len(dims))}"
        if shape and self.chance(0.15):
            start += f", {self.choose('gap', 'gap', 'repeat')}={self.choose(*dims)}"
        self.lines[name] = start + ")"
        for run, (oracle, sizes) in enumerate(zip(self._oracles, self.sizes, strict=True)):
            oracle.give(name, make_given(name, self.lines[name], sizes, run))
        return self.value(name)

    def _replay(self):
        graph = Graph(self.lines, [])
        self._oracles = [Oracle.run(graph, sizes, run) for run, sizes in enumerate(self.sizes)]

    def _draw_size(self, least, most):
        groups = [(weight, [x for x in sizes if least <= x <= most]) for weight, sizes in SIZES]
        weights, sizes = zip(*(group for group in groups if group[1]), strict=True)
        return self.choose(*self.random.choices(sizes, weights)[0])

    def _draw_symbols(self):
        """PyTorch traces with sizes of at least 2, but the program must take 1 as well."""
        columns = {}
        while not columns or (len(columns) < 3 and self.chance(0.5)):
            most = 70_000 if not columns else 130
            values = tuple(self._draw_size(2, most) for _ in range(3))
            if self.chance(0.3):
                values = (*values[:2], 1)
            if len(set(values)) > 1:
                columns["nmk"[len(columns)]] = values
        self.sizes = [{name: values[run] for name, values in columns.items()} for run in range(3)]
        texts = [*columns]
        texts += [
            f"{a} {op} {b}"
            for a, b in itertools.product(columns, [*columns, 1, 2, 3])
            for op in "+*"
        ]
        for text in texts:
            values = tuple(eval(text, {}, sizes) for sizes in self.sizes)
            self._named.setdefault(values, Size(text, values))

    def _size_with(self, values):
        if len(set(values)) == 1:
            return self.constant(values[0])
        return self._named.get(values, Size(None, values))
