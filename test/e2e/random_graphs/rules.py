"""The ways in which a graph grows. A rule adds a few lines, and may fail, which undoes them."""

import random

from random_graphs.builder import FLOATS, MAX_ELEMENTS, Builder, volume
from random_graphs.graph import DTYPES, MACHINES, Graph

RULES = {}


def rule(weight):
    return lambda function: RULES.setdefault(function, weight) and function


def generate(seed):
    source = random.Random(seed)
    g = Builder(source, is_symbolic=source.random() < 0.2)
    g.tensor(g.dtype(), g.shape(), weight=0)
    # Each graph favours some rules, so that rare ones meet each other.
    weights = [weight * g.choose(0.2, 1, 1, 5) for weight in RULES.values()]
    length = source.randint(4, 24)
    while len(g.lines) < length or not g.unused():
        g.attempt(source.choices(list(RULES), weights)[0])
    *others, last = g.unused()
    outputs = [last, *(name for name in others if g.chance(0.9))]
    outputs += [name for name in g.lines if name not in outputs and g.chance(0.04)]
    machine = g.choose("host", *MACHINES)
    return Graph(
        g.lines, outputs, g.sizes, bool(g.sizes[0]) and g.chance(0.5), machine, g.chance(0.7)
    )


def pick_dim(g, test=lambda _: True):
    x = g.pick(lambda x: x.rank > 0 and test(x))
    return x, g.random.randrange(x.rank)


def some_dims(g, x):
    return sorted(g.random.sample(range(x.rank), min(x.rank, g.choose(1, 1, 1, 2, 2, 6))))


def with_size(shape, dim, size):
    return [*shape[:dim], size, *shape[dim + 1 :]]


def is_exact(x):
    return x.is_exact


def cast(g, x, dtype):
    if x.dtype == dtype:
        return x
    # What a float out of range becomes is undefined.
    if x.is_float and dtype not in [*FLOATS, "b8"]:
        x = g.compute(f"{x}.nan_to_num(0, 0, 0).clamp({0 if dtype == 'u8' else -100}, 100)")
    return g.compute(f"{x}.to({dtype})")


def as_float(g, x):
    return x if x.is_float else cast(g, x, g.choose("f32", *FLOATS))


def mask_for(g, shape):
    x = g.fitting(shape, "b8" if g.chance(0.6) else None)
    return x if x.dtype == "b8" else g.compute(f"{x}.gt({g.choose(-2, 0, 2)})")


def index_for(g, x, dim, shape, dtype="i64", wraps=False):
    """Indices into a dimension of `x`: an input, or computed from data or from a range."""
    bound = f"{x}.size({dim})"
    if x.shape[dim].text and g.chance(0.6):
        return g.indices(shape, x.shape[dim], dtype, wraps)
    if len(shape) == 1 and g.chance(0.6):
        start, step = g.choose(0, 0, 1, 5), g.choose(1, 1, 2, -1)
        index = g.compute(f"torch.arange({shape[0]}).mul({step}).add({start})")
    else:
        index = cast(g, g.fitting(shape, broadcasts=False), "i64")
    return g.compute(g.choose(f"{index}.remainder({bound})", f"{index}.clamp(0, {bound} - 1)"))


def distinct_index_for(g, x, dim):
    size = f"{x}.size({dim})"
    index = g.compute(f"torch.arange(0, {size}, {g.choose(1, 1, 2, 3)})")
    shift = g.choose(0, 1, 3, None)
    if shift is None:
        shift = g.tensor("i32", [])
    return g.compute(f"{index}{g.choose('', '.flip(0)')}.add({shift}).remainder({size})")


def update(g, x, op, *arguments):
    """In place, if `x` allows it, half of the time."""
    if g.may_write(x) and g.chance(0.5):
        op += "_"
        arguments = [
            g.apart_from(x, each) if hasattr(each, "dtype") else each for each in arguments
        ]
    return g.compute(f"{x}.{op}({', '.join(map(str, arguments))})")


@rule(2)
def new_tensor(g):
    x = g.pick()
    size = g.choose(g.size(), *x.shape)
    g.compute(
        g.choose(
            f"torch.arange({size}, dtype={g.choose('i64', 'i64', 'i32', 'f32')})",
            f"torch.full({g.shape()}, 2, dtype={g.dtype()})",
            f"torch.zeros_like({x})",
            f"{g.tensor(g.dtype(), g.shape())}.clone()",
        )
    )


@rule(6)
def unary(g):
    exact = ["neg()", "abs()", "relu()", "clamp(0, 2)", "clone()", "sign()", "square()", "mul(3)"]
    exact += ["add(1)", "mul(0.5).floor()", "mul(0.25).round()", "logical_not()", "bitwise_not()"]
    exact += [
        "remainder(3)",
        "fmod(2)",
        'div(2, rounding_mode="floor")',
        "isnan()",
        "ge(1)",
        "eq(0)",
    ]
    g.compute(f"{g.pick()}.{g.choose(*exact)}")


@rule(4)
def transcendental(g):
    x = as_float(g, g.pick())
    if g.chance(0.3):
        x = g.compute(f"{x}.clamp(1, 3)")
        g.compute(f"{x}.{g.choose('exp', 'log1p', 'sqrt', 'rsqrt')}()")
    else:
        op = g.choose("torch.tanh", "torch.sigmoid", "torch.sin", "torch.erf", "F.gelu", "F.silu")
        g.compute(f"{op}({x})")


@rule(12)
def binary(g):
    x = g.pick()
    shape = list(x.shape)
    for dim, size in enumerate(shape):
        if size == g.one and g.chance(0.3):
            shape[dim] = g.size(shape)
    y = g.fitting(shape)
    op = g.choose(
        *["add", "sub", "mul"] * 4,
        "maximum",
        "minimum",
        "lt",
        "eq",
        "ge",
        "logical_and",
        "bitwise_xor",
        "bitwise_or",
    )
    x, y = g.random.sample([x, y], 2)
    g.compute(f"{x}.{op}({y})")


@rule(1)
def division(g):
    x = g.pick(is_exact)
    y = g.compute(f"{g.fitting(x.shape)}.clamp(1, 7)")
    g.compute(f"{x}.{g.choose('true_divide', 'floor_divide', 'remainder', 'fmod')}({y})")


@rule(4)
def conversion(g):
    cast(g, g.pick(), g.choose(*DTYPES))


@rule(4)
def selection(g):
    x = g.pick()
    mask = mask_for(g, x.shape)
    if g.chance(0.5):
        g.compute(f"torch.where({mask}, {x}, {g.fitting(x.shape)})")
    else:
        update(g, x, "masked_fill", mask, g.choose(0, 1, 5, g.tensor(x.dtype, [])))


@rule(3)
def masked_scatter(g):
    x = g.pick()
    mask = mask_for(g, x.shape)
    if g.chance(0.5):
        source = g.fitting(x.shape, x.dtype, broadcasts=False)
    else:
        # Just enough elements, so that the last vector load would overrun.
        source = g.tensor(x.dtype, [g.constant(g.most_true(mask, x))])
    update(g, x, "masked_scatter", mask, source)


@rule(10)
def reduction(g):
    x = g.pick()
    dims, keeps = some_dims(g, x), g.chance(0.6)
    op = g.choose(
        *["sum"] * 5,
        "amax",
        "amin",
        "mean",
        "any",
        "all",
        "argmax",
        "argmin",
        "prod",
        "var",
        "logsumexp",
    )
    if op in ("mean", "var", "logsumexp"):
        x = as_float(g, x)
    if op == "var" and (not x.rank or min(size.least for size in x.shape) < 2):
        return
    if op == "prod" and x.is_float:
        x = g.compute(f"{x}.clamp(-1, 1)")
    if op in ("argmax", "argmin", "prod"):
        dims = g.choose(*dims)
    reduced = g.compute(f"{x}.{op}({dims}, keepdim={keeps})")
    if keeps and g.chance(0.6):
        whole = g.fitting(x.shape) if g.chance(0.3) else x
        g.compute(f"{whole}.{g.choose('add', 'sub', 'mul')}({reduced})")


@rule(5)
def scan(g):
    x, dim = pick_dim(g)
    if g.chance(0.3):
        x = g.compute(f"{x}.gt(0)")
    if x.dtype == "b8":
        g.compute(f"{x}.cumsum({dim})")
    elif g.chance(0.8):
        update(g, x, "cumsum", dim)
    else:
        x = g.compute(f"{x}.clamp(-1, 1)") if x.is_float else x
        g.compute(f"{x}.cumprod({dim})")


@rule(4)
def normalization(g):
    x, dim = pick_dim(g)
    x = as_float(g, x)
    shape = x.shape[-g.choose(1, 1, 2) :]
    # A large epsilon keeps a row of equal numbers from magnifying rounding errors.
    g.compute(
        g.choose(
            f"{x}.softmax({dim})",
            f"{x}.softmax(-1)",
            f"{x}.log_softmax({dim})",
            f"F.layer_norm({x}, {shape}, eps=1.0)",
            f"F.rms_norm({x}, {shape}, eps=1.0)",
            f"F.group_norm({x}, 1, eps=1.0)",
        )
    )


@rule(8)
def matmul(g):
    x = g.pick(lambda x: x.rank > 0 and x.dtype != "b8")
    depth = x.shape[-1]
    columns = g.size(max(x.shape[:-1], [depth], key=volume))
    if volume([*x.shape, columns]) > 30 * MAX_ELEMENTS:
        return

    def operand(*shape):
        return g.fitting(list(shape), x.dtype, broadcasts=False, weight=0.4)

    match g.choose("linear", "linear", "matrix", "batch", "vector", "left", "gram"):
        case "linear":
            bias = operand(columns) if g.chance(0.5) else None
            y = g.compute(f"F.linear({x}, {operand(columns, depth)}, {bias})")
        case "matrix":
            y = g.compute(f"{x}.matmul({operand(depth, columns)})")
        case "batch":
            batch = [size if g.chance(0.7) else g.one for size in x.shape[:-2]]
            y = g.compute(f"{x}.matmul({operand(*batch, depth, columns)})")
        case "vector":
            y = g.compute(f"{x}.matmul({operand(depth)})")
        case "left":
            rows = x.shape[max(x.rank - 2, 0)]
            y = g.compute(f"{operand(g.size(x.shape), rows)}.matmul({x})")
        case _ if x.rank > 1 and volume([*x.shape, x.shape[-2]]) < 10 * MAX_ELEMENTS:
            y = g.compute(f"{x}.matmul({g.compute(f'{x}.mT')})")
        case _:
            return
    if g.chance(0.4):
        g.compute(f"{y}.add({g.fitting(y.shape)})")


def view_of(g, x):
    if not x.rank:
        return g.compute(f"{x}.unsqueeze(0)")
    dim, other = g.random.randrange(x.rank), g.random.randrange(x.rank)
    size = x.shape[dim]
    start = g.choose(0, 0, 1, 2, -3, size.least // 2)
    end = g.choose("", "", -1, size.least // 2 + 1, size.least)
    part = f"{x}[{':, ' * dim}{start}:{end}:{g.choose(1, 1, 1, 2, 3)}]"
    chunk = f"{x}.chunk({g.choose(2, 3)}, {dim})[{g.choose(0, 1)}]"
    factor = g.choose(*[k for k in (1, 2, 3, 4, 5, 8, 16) if all(n % k == 0 for n in size.values)])
    return g.compute(
        g.choose(
            *[part] * 4,
            *[f"{x}.transpose({dim}, {other})"] * 2,
            f"{x}.permute({g.random.sample(range(x.rank), x.rank)})",
            f"{x}.select({dim}, {g.choose(0, -1, size.least // 2)})",
            f"{x}.unsqueeze({g.random.randint(0, x.rank)})",
            f"{x}.squeeze({dim})",
            f"{x}.flatten({min(dim, other)}, {max(dim, other)})",
            f"{x}.reshape(-1)",
            f"{x}.reshape({x}.size({dim}), -1)",
            f"{x}.reshape(-1, {x}.size({dim}))",
            f"{x}.unflatten({dim}, {g.choose((factor, -1), (-1, factor))})",
            f"{x}.diagonal({g.choose(0, 1, -2)}, {dim}, {other})",
            f"{x}.unfold({dim}, {g.choose(1, 2, 3)}, {g.choose(1, 2, 3)})",
            # atenc lacks lists whose length depends on a symbol.
            chunk if size.least == size.most else part,
            f"{x}.contiguous()",
        )
    )


@rule(16)
def view(g):
    view_of(g, g.pick())


@rule(2)
def expand(g):
    x = g.pick()
    dim = g.random.randint(0, x.rank)
    y = g.compute(f"{x}.unsqueeze({dim})")
    g.compute(f"{y}.expand({with_size([-1] * y.rank, dim, g.size(x.shape))})")


@rule(8)
def write(g):
    x = g.pick(g.may_write)
    for _ in range(g.choose(0, 1, 1, 2, 3)):
        x = view_of(g, x)
    if g.chance(0.3):
        g.compute(
            f"{x}.{g.choose('fill_(2)', 'zero_()', 'neg_()', 'mul_(2)', 'add_(1)', 'relu_()')}"
        )
    else:
        y = g.apart_from(x, cast(g, g.fitting(x.shape), x.dtype))
        g.compute(f"{x}.{g.choose('copy_', 'copy_', 'add_', 'mul_', 'sub_')}({y})")
    # What follows often reads the written memory under an earlier name.
    if g.chance(0.6):
        g.compute(f"{g.choose(*g.aliases_of(x))}.{g.choose('clone()', 'mul(2)', 'sum()')}")


@rule(4)
def concatenation(g):
    x, dim = pick_dim(g)
    if g.chance(0.2):
        g.compute(f"torch.stack([{x}, {g.fitting(x.shape, broadcasts=False)}], {dim})")
        return
    parts = [x]
    for _ in range(g.choose(1, 1, 2, 4)):
        size = g.choose(x.shape[dim], g.size(with_size(x.shape, dim, g.one)))
        parts.append(g.fitting(with_size(x.shape, dim, size), g.choose(x.dtype, None), False))
    g.compute(f"torch.cat({g.random.sample(parts, len(parts))}, {dim})")


@rule(5)
def rearrangement(g):
    x, dim = pick_dim(g)
    mode = g.choose("reflect", "replicate", "circular")
    padding = [g.choose(0, 0, 1, 2, 9, -1) for _ in range(2 * g.random.randint(1, min(x.rank, 2)))]
    g.compute(
        g.choose(
            *[f"F.pad({x}, {padding}, value={g.choose(0, 1)})"] * 3,
            f'F.pad({x}, {[abs(p) for p in padding]}, "{mode}")',
            *[f"{x}.flip({some_dims(g, x)})"] * 2,
            f"{x}.roll({g.choose(1, -2, 9)}, {dim})",
            f"{x}.repeat({with_size([1] * x.rank, dim, g.choose(2, 3))})",
            f"{x}.repeat_interleave({g.choose(2, 3)}, {dim})",
            f"{x}.{g.choose('tril', 'triu')}({g.choose(0, 1, -2)})",
        )
    )


@rule(6)
def gather(g):
    x, dim = pick_dim(g)
    count = g.size(with_size(x.shape, dim, g.one))
    match g.choose("index_select", "gather", "index", "pair"):
        case "index_select":
            index = index_for(g, x, dim, [count], g.choose("i64", "i32"))
            g.compute(f"{x}.index_select({dim}, {index})")
        case "gather":
            g.compute(f"{x}.gather({dim}, {index_for(g, x, dim, with_size(x.shape, dim, count))})")
        case "index":
            shape = g.choose([count], [count, g.constant(2)])
            g.compute(f"{x}[{':, ' * dim}{index_for(g, x, dim, shape, wraps=True)}]")
        case "pair" if x.rank > 1:
            first, last = (index_for(g, x, d, [count], wraps=True) for d in (0, x.rank - 1))
            g.compute(f"{x}[{first}, ..., {last}]")


@rule(6)
def scatter(g):
    x, dim = pick_dim(g)
    count = g.size(with_size(x.shape, dim, g.one))
    shape = with_size(x.shape, dim, count)

    def source(shape):
        return g.fitting(shape, x.dtype, broadcasts=False)

    match g.choose("add", "reduce", "value", "index_add", "index_fill", "index_copy", "put"):
        case "add":
            update(g, x, "scatter_add", dim, index_for(g, x, dim, shape), source(shape))
        case "reduce":
            how = f'"{g.choose("amax", "amin")}", include_self={g.chance(0.5)}'
            update(g, x, "scatter_reduce", dim, index_for(g, x, dim, shape), source(shape), how)
        case "value":
            update(g, x, "scatter", dim, index_for(g, x, dim, shape), 1)
        case "index_add":
            update(g, x, "index_add", dim, index_for(g, x, dim, [count]), source(shape))
        case "index_fill":
            update(g, x, "index_fill", dim, index_for(g, x, dim, [count]), 1)
        case "index_copy":
            index = distinct_index_for(g, x, dim)
            update(g, x, "index_copy", dim, index, source(with_size(x.shape, dim, *index.shape)))
        case _ if g.chance(0.5):
            index = distinct_index_for(g, x, 0)
            update(g, x, "index_put", [index], g.fitting([*index.shape, *x.shape[1:]], x.dtype))
        case _:
            count = g.size(x.shape[1:])
            index = index_for(g, x, 0, [count], wraps=True)
            values = g.fitting([count, *x.shape[1:]], x.dtype)
            update(g, x, "index_put", [index], values, "accumulate=True")
