"""A graph as a few lines of Python, each of which gives one tensor a name."""

import math
import re
import zlib
from dataclasses import dataclass, field

import torch

DTYPES = {
    "b8": torch.bool,
    "u8": torch.uint8,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}

# The environment that the compiler sees. Any machine with AVX2 runs the code for all three.
MACHINES = {
    "host": {},
    "narrow": {"ATENC_CPU": "x86-64-v2"},
    "wide": {"ATENC_VECTOR_BYTES": "64"},
}
# What differs from the default machine of hpu-sim. On the small one, small graphs need many tiles.
HPUS = {
    "hpu": {},
    "small-hpu": {"sram": {"bytes": 4096}, "mme": {"shapes": [[2, 2]]}, "tpc": {"cores": 3}},
}


def operands_of(expression):
    return list(dict.fromkeys(re.findall(r"\b[xwv]\d+\b", expression)))


def is_given(name):
    """Inputs are named x0, x1..., weights w0, w1..., and what is computed v0, v1..."""
    return name[0] in "xw"


@dataclass(frozen=True)
class Graph:
    lines: dict
    outputs: list
    # For each run of the one compiled program, the values of the symbolic sizes.
    sizes: list = field(default_factory=lambda: [{}])
    # Whether the compiler is told that no symbol exceeds its largest value in `sizes`.
    bounded: bool = False
    machine: str = "host"
    # Whether composite ops reach the compiler whole, as they do from torch.export.
    composite: bool = True

    @staticmethod
    def parse(text, **options):
        *lines, last = (line.strip() for line in text.strip().splitlines())
        return Graph(dict(line.split(" = ", 1) for line in lines), operands_of(last), **options)

    def __str__(self):
        """A test that checks this graph."""
        lines = [f"{name} = {expression}" for name, expression in self.lines.items()]
        lines.append(f"return {', '.join(self.outputs)}".strip())
        default = Graph(self.lines, self.outputs)
        options = [f"{k}={v!r}," for k, v in vars(self).items() if v != getattr(default, k)]
        return "\n    ".join(["check(", '"""', *lines, '""",', *options]) + "\n)"

    def given(self, sizes, run=0, spoil=False):
        """The inputs and the weights for a run. With `spoil`, indices go out of range."""
        return {
            name: make_given(name, expression, sizes, run, spoil)
            for name, expression in self.lines.items()
            if is_given(name)
        }

    def call(self, values):
        values = dict(values)
        for name, expression in self.lines.items():
            if not is_given(name):
                values[name] = evaluate(expression, values)
        return [values[name] for name in self.outputs]


def evaluate(expression, values):
    return eval(
        expression, {"torch": torch, "F": torch.nn.functional, "inf": math.inf, **DTYPES}, values
    )


def make_given(name, expression, sizes, run=0, spoil=False):
    random = torch.Generator().manual_seed(zlib.crc32(name.encode()) + run * (name[0] == "x"))

    def uniform(shape):
        return torch.rand(shape, generator=random)

    def tensor(dtype, shape, share=0.5, values="small", **layout):
        """`share` of the bools are true. Numbers are whole, unless `values` is "real"."""
        if dtype == torch.bool:
            return laid_out(uniform(shape) < share, **layout)
        if values == "real":
            return laid_out(torch.randn(shape, generator=random).to(dtype), **layout)
        low, high = (-3, 3) if dtype.is_signed else (0, 5)
        if values == "extreme" and not dtype.is_floating_point:
            low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max - 1
        data = torch.randint(low, high + 1, shape, generator=random).to(dtype)
        if values == "extreme" and dtype.is_floating_point:
            for special in (math.nan, math.inf, -math.inf):
                data[uniform(shape) < min(0.1, 2 / max(data.numel(), 1))] = special
        return laid_out(data, **layout)

    def indices(dtype, shape, bound, wraps=False, **layout):
        data = torch.randint(-bound * wraps, max(bound, 1), shape, generator=random).to(dtype)
        if spoil and name[0] == "x" and data.numel():
            data.view(-1)[int(uniform(()) * data.numel())] = bound + 10**6 * (run % 2)
        return laid_out(data, **layout)

    return evaluate(expression, {"tensor": tensor, "indices": indices, **sizes})


def laid_out(data, order=None, gap=None, repeat=None):
    """`data` amid other memory, with dimensions in `order`, every other place along `gap` left
    out, and one slice repeated along `repeat`."""
    shape = data.shape
    if repeat is not None:
        data = data.narrow(repeat, 0, min(shape[repeat], 1))
    strides, span = strides_of(data.shape, order, gap)
    margin = 3
    memory = torch.full((span + 2 * margin,), 77, dtype=data.dtype)
    return memory.as_strided(data.shape, strides, margin).copy_(data).expand(shape)


def strides_of(shape, order=None, gap=None):
    strides, span = [0] * len(shape), 1
    for dim in reversed(order or range(len(shape))):
        strides[dim] = span * (2 if dim == gap else 1)
        # A symbolic size is at least 2.
        span = strides[dim] * (shape[dim] if shape[dim] != 0 else 1)
    return strides, span


def memory_of(tensor):
    """The whole storage under a tensor."""
    return tensor.new_empty(0).set_(tensor.untyped_storage())
